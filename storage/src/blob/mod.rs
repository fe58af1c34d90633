//! Immutable bodies that records can hold: bytes in memory, or files with generated names.
//!
//! A file lives as long as any [`Blob`] names it. The store keeps the last saved state, so a file outlives the record
//! on disk that names it, and any reader.

pub(crate) mod context;
mod files;
mod writer;

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::ops::Range;
use std::sync::Arc;

use bytes::Bytes;
use futures_util::stream::{self, Stream};

use crate::StorageError;
use files::BlobFile;
pub(crate) use files::BlobFolder;
pub use writer::BlobWriter;

/// A blob up to this size sits in its record, in the disk modes too.
const INLINE: u64 = 1 << 10;
/// How much of a file is read at a time.
const CHUNK: u64 = 512 << 10;
/// Up to this size, a file's I/O takes less time than handing it to another thread.
const QUICK: u64 = 64 << 10;

/// A body. Clones share it. It belongs in records of the store that made it: to move one, write it again.
#[derive(Clone)]
pub struct Blob(Content);

#[derive(Clone)]
enum Content {
    Bytes(Bytes),
    File { file: Arc<BlobFile>, len: u64 },
}

impl Blob {
    pub(crate) fn in_memory(content: Bytes) -> Self {
        Self(Content::Bytes(content))
    }

    pub fn len(&self) -> u64 {
        match &self.0 {
            Content::Bytes(bytes) => bytes.len() as u64,
            Content::File { len, .. } => *len,
        }
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The part of `range` that the blob has, in one piece.
    pub async fn read(&self, range: Range<u64>) -> Result<Bytes, StorageError> {
        let Range { start, end } = self.clamp(range);
        match &self.0 {
            Content::Bytes(bytes) => Ok(bytes.slice(in_memory(start)..in_memory(end))),
            Content::File { file, .. } => {
                let file = file.clone();
                blocking(end - start, move || read_file(&file, start..end)).await
            }
        }
    }

    /// The part of `range` that the blob has, in pieces that keep memory flat.
    pub fn stream(&self, range: Range<u64>) -> impl Stream<Item = Result<Bytes, StorageError>> + Send + use<> {
        let Range { start, end } = self.clamp(range);
        let piece = if matches!(self.0, Content::Bytes(_)) { end } else { CHUNK };
        stream::try_unfold((self.clone(), start), move |(blob, start)| async move {
            let stop = end.min(start + piece);
            if start == stop {
                return Ok(None);
            }
            Ok(Some((blob.read(start..stop).await?, (blob, stop))))
        })
    }

    /// The whole content, for a thread that may block.
    pub(crate) fn reader(&self) -> io::Result<Box<dyn Read + '_>> {
        Ok(match &self.0 {
            Content::Bytes(bytes) => Box::new(&bytes[..]),
            Content::File { file, len } => Box::new(File::open(file.path())?.take(*len)),
        })
    }

    fn clamp(&self, range: Range<u64>) -> Range<u64> {
        let end = range.end.min(self.len());
        range.start.min(end)..end
    }
}

impl std::fmt::Debug for Blob {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(out, "Blob({} bytes)", self.len())
    }
}

fn in_memory(len: u64) -> usize {
    usize::try_from(len).unwrap_or(usize::MAX)
}

fn read_file(blob: &BlobFile, range: Range<u64>) -> io::Result<Bytes> {
    let len = range.end - range.start;
    let mut file = File::open(blob.path())?;
    if range.start > 0 {
        file.seek(SeekFrom::Start(range.start))?;
    }
    let mut content = Vec::with_capacity(in_memory(len));
    if file.take(len).read_to_end(&mut content)? < in_memory(len) {
        return Err(io::Error::other(format!("{} is shorter than its record says", blob.path().display())));
    }
    Ok(content.into())
}

/// Runs file I/O of `size` bytes without holding up other requests.
async fn blocking<T: Send + 'static>(
    size: u64,
    work: impl FnOnce() -> io::Result<T> + Send + 'static,
) -> Result<T, StorageError> {
    let done =
        if size <= QUICK { work() } else { tokio::task::spawn_blocking(work).await.map_err(StorageError::new)? };
    done.map_err(StorageError::new)
}
