//! The HTTP client by which growler reaches another emulator, a running growler, or a topic's subscriber.

use std::error::Error as StdError;
use std::task::{Context, Poll};
use std::time::Duration;

use futures_util::future::BoxFuture;
use http::{Request, Uri};
use http_body_util::BodyExt;
use hyper_rustls::{HttpsConnector, HttpsConnectorBuilder, MaybeHttpsStream};
use hyper_util::client::legacy::Client;
use hyper_util::client::legacy::connect::HttpConnector;
use hyper_util::rt::{TokioExecutor, TokioIo, TokioTimer};
use rustls::crypto::CryptoProvider;
use tokio::net::TcpStream;
use tower::{BoxError, ServiceExt};

use crate::{Body, Error, Response};

/// For the name's lookup, the connection and its handshake together. A reply may take any time, as a Lambda's does.
const CONNECT_LIMIT: Duration = Duration::from_secs(3);
/// Below the five seconds after which several servers close an idle connection.
const POOL_IDLE: Duration = Duration::from_secs(4);

/// Streams bodies both ways, follows no redirect and uses no proxy.
pub struct HttpClient(Client<Connector, Body>);

/// Why a request got no reply.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Unanswered(String);

impl Default for HttpClient {
    fn default() -> Self {
        Self(
            Client::builder(TokioExecutor::new())
                .pool_timer(TokioTimer::new())
                .pool_idle_timeout(POOL_IDLE)
                .build(Connector::new()),
        )
    }
}

impl HttpClient {
    pub async fn send(&self, request: Request<Body>) -> Result<Response, Unanswered> {
        let reply = self.0.request(request).await.map_err(|error| Unanswered(root_cause(&error)))?;
        let cut_off =
            |error| Error::new(502, "IncompleteReply", format!("the reply broke off: {}", root_cause(&error)));
        Ok(reply.map(|body| Body::new(body.map_err(cut_off))))
    }
}

#[expect(deprecated, reason = "ring has no post-quantum key exchange, but builds far sooner than aws-lc")]
pub fn tls_provider() -> CryptoProvider {
    rustls::crypto::ring::default_provider()
}

fn root_cause(error: &(dyn StdError + 'static)) -> String {
    std::iter::successors(Some(error), |error| (*error).source()).last().unwrap_or(error).to_string()
}

#[derive(Clone)]
struct Connector(HttpsConnector<HttpConnector>);

impl Connector {
    fn new() -> Self {
        let mut tcp = HttpConnector::new();
        tcp.enforce_http(false);
        tcp.set_nodelay(true);
        let tls = HttpsConnectorBuilder::new().with_provider_and_webpki_roots(tls_provider());
        Self(tls.expect("ring has the default TLS versions").https_or_http().enable_http1().wrap_connector(tcp))
    }
}

impl tower::Service<Uri> for Connector {
    type Response = MaybeHttpsStream<TokioIo<TcpStream>>;
    type Error = BoxError;
    type Future = BoxFuture<'static, Result<Self::Response, BoxError>>;

    fn poll_ready(&mut self, _: &mut Context<'_>) -> Poll<Result<(), BoxError>> {
        Poll::Ready(Ok(()))
    }

    fn call(&mut self, address: Uri) -> Self::Future {
        let connecting = tokio::time::timeout(CONNECT_LIMIT, self.0.clone().oneshot(address));
        Box::pin(async { connecting.await.map_err(|_| format!("no connection within {CONNECT_LIMIT:?}"))? })
    }
}
