//! Finds out who is calling.

use growler_protocol::{Credential, Response, Result, signature};

use crate::stage::{Exchange, Next, Stage};

pub(crate) struct Authenticate;

impl Stage for Authenticate {
    async fn run(&self, mut exchange: Exchange, next: impl Next) -> Result<Response> {
        let call = &exchange.call;
        if let Some(fault) = call.credential_fault() {
            return Err(Credential::malformed(call, fault));
        }
        exchange.body = signature::authenticate(call, std::mem::take(&mut exchange.body)).await?;
        next.run(exchange).await
    }
}
