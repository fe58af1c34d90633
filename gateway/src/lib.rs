//! The listener of growler: who is calling, and which service answers. It names no service.

mod authenticate;
mod connection;
mod directory;
mod dispatch;
mod listener;
mod report;
mod request_body;
mod route;
mod stage;

use std::convert::Infallible;
use std::sync::Arc;

pub use directory::{Directory, Mounted};
use growler_protocol::{Response, World};
pub use listener::Listeners;
use stage::{Exchange, layer};
use tokio_util::sync::CancellationToken;
use tower::{ServiceBuilder, ServiceExt};

/// Answers requests until `stop` is cancelled, then lets those in flight finish.
pub async fn serve(listeners: Listeners, world: Arc<World>, directory: Directory, stop: CancellationToken) {
    let stack = ServiceBuilder::new()
        // Outermost, so that every outcome gets a request id and a log line.
        .layer(layer(report::Report))
        .layer(layer(dispatch::CatchPanic))
        // Before authentication, whose errors are written in the service's protocol.
        .layer(layer(route::Route::new(directory)))
        .layer(layer(authenticate::Authenticate))
        .service_fn(dispatch::dispatch);
    let answer = move |exchange: Exchange| {
        let reply = stack.clone().oneshot(exchange);
        // `Report` has turned every error into a reply.
        async move { Ok::<Response, Infallible>(reply.await.unwrap_or_default()) }
    };
    listeners.serve(world, answer, stop).await;
}
