//! Lets a request be served from its start again, after its handler has read some of its body.

use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};

use bytes::Bytes;
use futures_util::{StreamExt, stream};
use growler_protocol::{Body, Error, Result};
use http_body::{Frame, SizeHint};
use http_body_util::BodyExt;
use parking_lot::Mutex;

#[derive(Clone)]
pub(super) struct Tape(Arc<Mutex<Reel>>);

struct Reel {
    recording: bool,
    heard: Vec<Bytes>,
    rest: Body,
}

impl Tape {
    /// The body that is returned reads as `body` does.
    pub(super) fn record(body: Body) -> (Self, Body) {
        let tape = Self(Arc::new(Mutex::new(Reel { recording: true, heard: Vec::new(), rest: body })));
        (tape.clone(), Body::new(tape))
    }

    /// Keeps no more, so that an upload is not held in memory.
    pub(super) fn stop(&self) {
        self.0.lock().recording = false;
    }

    /// The whole body, provided that nothing was read after [`Self::stop`].
    pub(super) fn replay(&self) -> Body {
        let mut reel = self.0.lock();
        let (heard, rest) = (std::mem::take(&mut reel.heard), std::mem::take(&mut reel.rest));
        let len = rest.remaining().map(|left| left + heard.iter().map(|piece| piece.len() as u64).sum::<u64>());
        Body::from_stream(stream::iter(heard).map(Ok).chain(rest.into_data_stream()), len)
    }
}

impl http_body::Body for Tape {
    type Data = Bytes;
    type Error = Error;

    fn poll_frame(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Option<Result<Frame<Bytes>>>> {
        let mut reel = self.0.lock();
        let frame = ready!(Pin::new(&mut reel.rest).poll_frame(context));
        if reel.recording
            && let Some(Ok(frame)) = &frame
        {
            reel.heard.extend(frame.data_ref().cloned());
        }
        Poll::Ready(frame)
    }

    fn is_end_stream(&self) -> bool {
        self.0.lock().rest.is_end_stream()
    }

    fn size_hint(&self) -> SizeHint {
        self.0.lock().rest.size_hint()
    }
}
