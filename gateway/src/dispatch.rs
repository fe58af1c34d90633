//! Hands a request to its service, and contains what goes wrong there.

use std::panic::AssertUnwindSafe;

use futures_util::FutureExt;
use growler_protocol::{Error, Response, Result};

use crate::stage::{Exchange, Next, Stage, Target};

pub(crate) async fn dispatch(Exchange { call, body, target }: Exchange) -> Result<Response> {
    match target {
        Some(Target::Api(service)) => service.serve(&call, body).await,
        Some(Target::Admin(service) | Target::Server(service)) => service.admin(&call, body).await,
        None => Err(Error::internal("it was not routed")),
    }
}

/// Makes a panic a 500 for its own request. No state is left half changed: a transaction is applied only when it ends.
pub(crate) struct CatchPanic;

impl Stage for CatchPanic {
    async fn run(&self, exchange: Exchange, next: impl Next) -> Result<Response> {
        let outcome = AssertUnwindSafe(next.run(exchange)).catch_unwind().await;
        outcome.unwrap_or_else(|_| Err(Error::internal("a bug in growler, whose place is in the log")))
    }
}
