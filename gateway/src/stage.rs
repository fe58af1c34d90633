//! The layers of the tower stack, written as plain `async fn`.

use std::sync::Arc;
use std::task::{Context, Poll};

use futures_util::future::BoxFuture;
use growler_protocol::{Body, Call, Error, Response, Result, Service};
use tower::ServiceExt;

/// A request on its way through the stack.
pub(crate) struct Exchange {
    pub(crate) call: Arc<Call>,
    pub(crate) body: Body,
    /// Known from the routing stage on.
    pub(crate) target: Option<Target>,
}

#[derive(Clone)]
pub(crate) enum Target {
    Api(Arc<dyn Service>),
    /// An admin route of an AWS service.
    Admin(Arc<dyn Service>),
    /// An admin route of the server itself.
    Server(Arc<dyn Service>),
}

/// The rest of the stack.
pub(crate) trait Next: Send {
    fn run(self, exchange: Exchange) -> impl Future<Output = Result<Response>> + Send;
}

impl<S: tower::Service<Exchange, Response = Response, Error = Error, Future: Send> + Send> Next for S {
    fn run(self, exchange: Exchange) -> impl Future<Output = Result<Response>> + Send {
        self.oneshot(exchange)
    }
}

pub(crate) trait Stage: Send + Sync + 'static {
    fn run(&self, exchange: Exchange, next: impl Next) -> impl Future<Output = Result<Response>> + Send;
}

pub(crate) fn layer<T: Stage, S>(stage: T) -> impl tower::Layer<S, Service = Staged<T, S>> {
    let stage = Arc::new(stage);
    tower::layer::layer_fn(move |next| Staged(Arc::new((stage.clone(), next))))
}

/// A stage and what follows it, behind one pointer so that a request clones one thing.
pub(crate) struct Staged<T, S>(Arc<(Arc<T>, S)>);

impl<T, S> Clone for Staged<T, S> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<T: Stage, S: Next + Clone + Sync + 'static> tower::Service<Exchange> for Staged<T, S> {
    type Response = Response;
    type Error = Error;
    type Future = BoxFuture<'static, Result<Response>>;

    fn poll_ready(&mut self, _: &mut Context<'_>) -> Poll<Result<()>> {
        Poll::Ready(Ok(()))
    }

    fn call(&mut self, exchange: Exchange) -> Self::Future {
        let shared = self.0.clone();
        Box::pin(async move { shared.0.run(exchange, shared.1.clone()).await })
    }
}
