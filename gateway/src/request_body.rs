//! A request's body as it comes off the socket.

use std::pin::Pin;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use bytes::Bytes;
use growler_protocol::{Body, Error, Result};
use http_body::{Body as _, Frame, SizeHint};
use http_body_util::BodyExt;
use hyper::body::Incoming;
use tokio::time::Sleep;

/// How long the rest of a refused body is read and thrown away.
const LINGER: Duration = Duration::from_secs(5);

/// `patience` is how long the client may send nothing in the middle of the body.
pub(crate) fn wrap(incoming: Incoming, awaits_continue: bool, patience: Duration) -> Body {
    Body::new(RequestBody { incoming: Some(incoming), awaits_continue, patience, stalled: None })
}

struct RequestBody {
    /// `None` once it has ended.
    incoming: Option<Incoming>,
    /// The client sends nothing until the body is first asked for.
    awaits_continue: bool,
    patience: Duration,
    stalled: Option<Pin<Box<Sleep>>>,
}

impl http_body::Body for RequestBody {
    type Data = Bytes;
    type Error = Error;

    fn poll_frame(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Option<Result<Frame<Bytes>>>> {
        let body = self.get_mut();
        let Some(incoming) = &mut body.incoming else { return Poll::Ready(None) };
        body.awaits_continue = false;
        let frame = if let Poll::Ready(frame) = Pin::new(incoming).poll_frame(context) {
            let cut_off = "You did not provide the number of bytes specified by the Content-Length HTTP header.";
            frame.map(|frame| frame.map_err(|_| Error::new(400, "IncompleteBody", cut_off)))
        } else {
            ready!(
                body.stalled.get_or_insert_with(|| Box::pin(tokio::time::sleep(body.patience))).as_mut().poll(context)
            );
            let idle =
                "Your socket connection to the server was not read from or written to within the timeout period.";
            Some(Err(Error::new(400, "RequestTimeout", idle)))
        };
        body.stalled = None;
        if !matches!(frame, Some(Ok(_))) {
            body.incoming = None;
        }
        Poll::Ready(frame)
    }

    fn is_end_stream(&self) -> bool {
        self.incoming.as_ref().is_none_or(Incoming::is_end_stream)
    }

    fn size_hint(&self) -> SizeHint {
        self.incoming.as_ref().map_or(SizeHint::with_exact(0), Incoming::size_hint)
    }
}

impl Drop for RequestBody {
    /// Closing a socket with unread data resets it, and a client that is still sending would lose our refusal.
    fn drop(&mut self) {
        let unread = self.incoming.take().filter(|incoming| !incoming.is_end_stream() && !self.awaits_continue);
        if let (Some(mut incoming), Ok(runtime)) = (unread, tokio::runtime::Handle::try_current()) {
            let discard = async move { while let Some(Ok(_)) = incoming.frame().await {} };
            runtime.spawn(async { tokio::time::timeout(LINGER, discard).await });
        }
    }
}
