//! A connection's byte stream, watched for signs of life.

use std::io::{self, IoSlice};
use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::task::{Context, Poll, ready};
use std::time::Duration;

use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};

const CONTINUE: &[u8] = b"HTTP/1.1 100 Continue\r\n\r\n";
/// How often within the idle limit a connection is looked at. A timer for every request would cost more.
const LOOKS: u32 = 4;

/// What a connection's requests and its socket tell each other.
#[derive(Default)]
pub(crate) struct Activity {
    /// hyper leaves out `100 Continue` for an empty body. AWS sends it, and without it boto3 misreads the next reply.
    owes_continue: AtomicBool,
    working: AtomicUsize,
    /// Bytes that arrive do not count, or a client could hold a connection by sending a head one letter at a time.
    has_written: AtomicBool,
    is_blocked: AtomicBool,
    is_severed: AtomicBool,
}

/// While one exists, the client is waiting for us, and not we for the client.
pub(crate) struct Working(Arc<Activity>);

impl Working {
    /// Makes the next write fail. An error alone would end only its own stream of an HTTP/2 connection.
    pub(crate) fn sever(&self) {
        self.0.is_severed.store(true, Relaxed);
    }
}

impl Drop for Working {
    fn drop(&mut self) {
        self.0.working.fetch_sub(1, Relaxed);
    }
}

impl Activity {
    pub(crate) fn owe_continue(&self) {
        self.owes_continue.store(true, Relaxed);
    }

    pub(crate) fn work(self: &Arc<Self>) -> Working {
        self.working.fetch_add(1, Relaxed);
        Working(self.clone())
    }

    /// Returns once the client has for `limit` neither completed a request's head nor taken any of a reply.
    pub(crate) async fn idle_for(&self, limit: Duration) {
        let mut quiet_looks = 0;
        while quiet_looks < LOOKS {
            tokio::time::sleep(limit / LOOKS).await;
            let is_our_turn = self.working.load(Relaxed) > 0 && !self.is_blocked.load(Relaxed);
            quiet_looks = if self.has_written.swap(false, Relaxed) || is_our_turn { 0 } else { quiet_looks + 1 };
        }
    }
}

pub(crate) struct Socket<S> {
    stream: S,
    activity: Arc<Activity>,
    unsent: &'static [u8],
}

impl<S: AsyncWrite + Unpin> Socket<S> {
    pub(crate) fn new(stream: S, activity: Arc<Activity>) -> Self {
        Self { stream, activity, unsent: &[] }
    }

    fn poll_send(&mut self, context: &mut Context<'_>, slices: &[IoSlice<'_>]) -> Poll<io::Result<usize>> {
        if self.activity.is_severed.load(Relaxed) {
            return Poll::Ready(Err(io::ErrorKind::ConnectionAborted.into()));
        }
        let begins_reply = slices.first().is_some_and(|slice| slice.starts_with(b"HTTP/1.1 "));
        if begins_reply && self.activity.owes_continue.swap(false, Relaxed) {
            self.unsent = CONTINUE;
        }
        while !self.unsent.is_empty() {
            match ready!(Pin::new(&mut self.stream).poll_write(context, self.unsent))? {
                0 => return Poll::Ready(Err(io::ErrorKind::WriteZero.into())),
                sent => self.unsent = &self.unsent[sent..],
            }
        }
        match slices {
            // The kernel takes a shorter path for `send` than for `writev`.
            [only] => Pin::new(&mut self.stream).poll_write(context, only),
            _ => Pin::new(&mut self.stream).poll_write_vectored(context, slices),
        }
    }
}

impl<S: AsyncRead + Unpin> AsyncRead for Socket<S> {
    fn poll_read(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_read(context, buffer)
    }
}

impl<S: AsyncWrite + Unpin> AsyncWrite for Socket<S> {
    fn poll_write(self: Pin<&mut Self>, context: &mut Context<'_>, bytes: &[u8]) -> Poll<io::Result<usize>> {
        self.poll_write_vectored(context, &[IoSlice::new(bytes)])
    }

    fn poll_write_vectored(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        slices: &[IoSlice<'_>],
    ) -> Poll<io::Result<usize>> {
        let sent = self.poll_send(context, slices);
        self.activity.is_blocked.store(sent.is_pending(), Relaxed);
        if sent.is_ready() {
            self.activity.has_written.store(true, Relaxed);
        }
        sent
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
