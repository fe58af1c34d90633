//! Writing a blob piece by piece.

use std::fs::File;
use std::io::Write;
use std::mem;
use std::sync::Arc;

use super::files::{BlobFile, BlobFolder};
use super::{Blob, CHUNK, Content, INLINE, blocking, in_memory};
use crate::StorageError;

/// The most that is set aside on a client's word.
const MOST_RESERVED: u64 = 64 << 20;

/// A blob in the making. Dropping it leaves nothing behind.
pub struct BlobWriter {
    folder: Option<Arc<BlobFolder>>,
    file: Option<(Arc<BlobFile>, File)>,
    buffer: Vec<u8>,
    len: u64,
}

impl BlobWriter {
    pub(crate) fn new(folder: Option<Arc<BlobFolder>>, expected_len: Option<u64>) -> Self {
        let reserved = expected_len.unwrap_or(0).min(if folder.is_some() { CHUNK } else { MOST_RESERVED });
        Self { folder, file: None, buffer: Vec::with_capacity(in_memory(reserved)), len: 0 }
    }

    pub async fn write(&mut self, piece: &[u8]) -> Result<(), StorageError> {
        self.buffer.extend_from_slice(piece);
        self.len += piece.len() as u64;
        if self.buffer.len() as u64 >= CHUNK {
            self.spill().await?;
        }
        Ok(())
    }

    pub async fn finish(mut self) -> Result<Blob, StorageError> {
        if self.file.is_some() || self.len > INLINE {
            self.spill().await?;
        }
        Ok(Blob(match self.file {
            Some((file, _)) => {
                file.folder.signal.set_blob_fault(None);
                Content::File { file, len: self.len }
            }
            None => Content::Bytes(self.buffer.into_boxed_slice().into()),
        }))
    }

    /// Moves the buffer to the file, in the modes that have one.
    async fn spill(&mut self) -> Result<(), StorageError> {
        let Some(folder) = self.folder.clone() else { return Ok(()) };
        let (open, mut buffer) = (self.file.take(), mem::take(&mut self.buffer));
        let signal = folder.signal.clone();
        let written = blocking(buffer.len() as u64, move || {
            let (blob, mut file) = open.map_or_else(|| folder.create(), Ok)?;
            file.write_all(&buffer)?;
            buffer.clear();
            Ok(((blob, file), buffer))
        });
        let (open, buffer) = written.await.inspect_err(|error| signal.set_blob_fault(Some(error)))?;
        (self.file, self.buffer) = (Some(open), buffer);
        Ok(())
    }
}
