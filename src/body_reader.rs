//! A streamed body, for code that blocks.

use std::io::{self, Read};

use bytes::{Buf, Bytes};
use growler_protocol::Body;
use tokio::runtime::Handle;

/// Reading fails if the body is cut short.
pub(crate) struct BodyReader {
    /// Must have threads of its own to drive the body's connection.
    runtime: Handle,
    body: Body,
    unread: Bytes,
}

impl BodyReader {
    pub(crate) fn new(runtime: Handle, body: Body) -> Self {
        Self { runtime, body, unread: Bytes::new() }
    }
}

impl Read for BodyReader {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.unread.is_empty() {
            match self.runtime.block_on(self.body.next_piece()) {
                Ok(Some(piece)) => self.unread = piece,
                Ok(None) => return Ok(0),
                Err(error) => return Err(io::Error::other(error.message().to_owned())),
            }
        }
        (&mut self.unread).reader().read(buffer)
    }
}
