//! One client's connection, in HTTP/1.1 or HTTP/2.

use std::convert::Infallible;
use std::io::{self, IoSlice};
use std::net::SocketAddr;
use std::pin::{Pin, pin};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::task::{Context, Poll, ready};
use std::time::Duration;

use growler_protocol::{Call, Response, World};
use http::{Request, Version};
use http_body::Body as _;
use hyper::body::Incoming;
use hyper_util::rt::{TokioExecutor, TokioIo, TokioTimer};
use hyper_util::server::conn::auto;
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio::net::TcpStream;
use tokio_rustls::TlsAcceptor;
use tokio_util::either::Either;
use tokio_util::sync::CancellationToken;
use tower::BoxError;

use crate::stage::Exchange;
use crate::{request_body, tls};

/// A connection that sends no whole request head for this long is closed. SDKs drop idle ones sooner.
const IDLE: Duration = Duration::from_mins(2);
const CONTINUE: &[u8] = b"HTTP/1.1 100 Continue\r\n\r\n";

/// The stack, as a function.
pub(crate) trait Answer: Fn(Exchange) -> Self::Reply + Send + Sync + 'static {
    type Reply: Future<Output = Result<Response, Infallible>> + Send + 'static;
}

impl<F, R> Answer for F
where
    F: Fn(Exchange) -> R + Send + Sync + 'static,
    R: Future<Output = Result<Response, Infallible>> + Send + 'static,
{
    type Reply = R;
}

/// What all connections share.
pub(crate) struct Endpoint<A> {
    pub(crate) world: Arc<World>,
    pub(crate) tls: Option<TlsAcceptor>,
    pub(crate) answer: A,
}

impl<A: Answer> Endpoint<A> {
    pub(crate) async fn serve(self: Arc<Self>, stream: TcpStream, peer: SocketAddr, stop: CancellationToken) {
        // This fails only on a socket that is already dead, which the first read will show.
        let _ = stream.set_nodelay(true);
        let outcome = match self.tls.clone() {
            // Boxed, so that a server without TLS does not keep the room for it in every connection.
            Some(acceptor) => Box::pin(self.speak_either(acceptor, stream, peer, &stop)).await,
            None => self.speak(stream, peer, false, &stop).await,
        };
        if let Err(error) = outcome {
            tracing::debug!("the connection from {peer} ended: {error}");
        }
    }

    async fn speak_either(
        self: Arc<Self>,
        acceptor: TlsAcceptor,
        stream: TcpStream,
        peer: SocketAddr,
        stop: &CancellationToken,
    ) -> Result<(), BoxError> {
        let Some(opened) = stop.run_until_cancelled(tokio::time::timeout(IDLE, tls::open(acceptor, stream))).await
        else {
            return Ok(());
        };
        let stream = opened??;
        let tls = matches!(stream, Either::Right(_));
        self.speak(stream, peer, tls, stop).await
    }

    async fn speak(
        self: Arc<Self>,
        stream: impl AsyncRead + AsyncWrite + Unpin + Send + 'static,
        peer: SocketAddr,
        tls: bool,
        stop: &CancellationToken,
    ) -> Result<(), BoxError> {
        let owes_continue = Arc::new(AtomicBool::new(false));
        let stream = Continuing { stream, owed: owes_continue.clone(), unsent: &[] };
        let service = hyper::service::service_fn(move |request: Request<Incoming>| {
            let (head, body) = request.into_parts();
            let expects =
                head.headers.get("expect").is_some_and(|value| value.as_bytes().eq_ignore_ascii_case(b"100-continue"));
            if expects && body.is_end_stream() && head.version == Version::HTTP_11 {
                owes_continue.store(true, Ordering::Relaxed);
            }
            let call = Arc::new(Call::new(self.world.clone(), head, Some(peer)).with_tls(tls));
            (self.answer)(Exchange { call, body: request_body::wrap(body, expects), target: None })
        });

        let mut builder = auto::Builder::new(TokioExecutor::new());
        builder.http1().timer(TokioTimer::new()).header_read_timeout(IDLE);
        let mut connection = pin!(builder.serve_connection(TokioIo::new(stream), service));
        if let Some(outcome) = stop.run_until_cancelled(connection.as_mut()).await {
            return outcome;
        }
        connection.as_mut().graceful_shutdown();
        connection.await
    }
}

/// Sends the `100 Continue` that hyper leaves out for an empty body. AWS sends it, and without it boto3 misreads the
/// next reply on the connection.
struct Continuing<S> {
    stream: S,
    owed: Arc<AtomicBool>,
    unsent: &'static [u8],
}

impl<S: AsyncWrite + Unpin> Continuing<S> {
    /// `next` is what hyper is about to write.
    fn poll_settle(&mut self, context: &mut Context<'_>, next: &[u8]) -> Poll<io::Result<()>> {
        if next.starts_with(b"HTTP/1.1 ") && self.owed.swap(false, Ordering::Relaxed) {
            self.unsent = CONTINUE;
        }
        while !self.unsent.is_empty() {
            match ready!(Pin::new(&mut self.stream).poll_write(context, self.unsent))? {
                0 => return Poll::Ready(Err(io::ErrorKind::WriteZero.into())),
                sent => self.unsent = &self.unsent[sent..],
            }
        }
        Poll::Ready(Ok(()))
    }
}

impl<S: AsyncRead + Unpin> AsyncRead for Continuing<S> {
    fn poll_read(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_read(context, buffer)
    }
}

impl<S: AsyncWrite + Unpin> AsyncWrite for Continuing<S> {
    fn poll_write(self: Pin<&mut Self>, context: &mut Context<'_>, bytes: &[u8]) -> Poll<io::Result<usize>> {
        self.poll_write_vectored(context, &[IoSlice::new(bytes)])
    }

    fn poll_write_vectored(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        slices: &[IoSlice<'_>],
    ) -> Poll<io::Result<usize>> {
        ready!(self.poll_settle(context, slices.first().map_or(&[], |slice| slice)))?;
        Pin::new(&mut self.stream).poll_write_vectored(context, slices)
    }

    fn is_write_vectored(&self) -> bool {
        self.stream.is_write_vectored()
    }

    fn poll_flush(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_flush(context)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_shutdown(context)
    }
}
