//! Ends every request the same way: an error becomes a reply, the reply gets its id, and the log gets a line.

use std::time::Instant;

use growler_protocol::{Call, Error, Response, Result, wire};

use crate::stage::{Exchange, Next, Stage};
use crate::{RequestLog, private, upstream};

pub(crate) struct Report(pub(crate) RequestLog);

impl Stage for Report {
    async fn run(&self, exchange: Exchange, next: impl Next) -> Result<Response> {
        let (call, started) = (exchange.call.clone(), Instant::now());
        let in_flight = self.0.begin(&call, started);
        let (mut response, error) = match next.run(exchange).await {
            Ok(mut response) => {
                *response.status_mut() = call.trace().status.unwrap_or(response.status());
                (response, None)
            }
            Err(error) => (wire::error_response(&call, &error), Some(error)),
        };
        let headers = response.headers_mut();
        headers.extend(std::mem::take(&mut call.trace().headers));
        // S3's clients read the first, and all others the second.
        let id = wire::header_value(call.id().to_owned());
        if call.trace().service != upstream::NAME || error.is_some() {
            headers.insert("x-amz-request-id", id.clone());
            headers.insert("x-amzn-requestid", id);
        }
        // An open console asks once a second.
        if error.is_some() || !private::is_console_read(&call) {
            log(&call, &response, error.as_ref(), started);
        }
        in_flight.finish(&response, error.as_ref());
        Ok(response)
    }
}

/// The path, the query and an error's message stay out: any of them can hold a signature or a user's secret.
fn log(call: &Call, response: &Response, error: Option<&Error>, started: Instant) {
    let (service, operation) = {
        let trace = call.trace();
        let known = |name: &'static str| if name.is_empty() { "-" } else { name };
        (known(trace.service), known(trace.operation))
    };
    let micros = started.elapsed().as_micros();
    tracing::info!(
        service,
        operation,
        status = response.status().as_u16(),
        error = error.map(Error::code),
        time = format_args!("{}.{:03}ms", micros / 1000, micros % 1000),
        id = call.id(),
        hint = error.and_then(Error::hint),
    );
}
