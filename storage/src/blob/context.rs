//! How a blob is written into a record and read back. That depends on where the record is going, and serde has no way
//! to say, so a thread-local does.

use std::cell::RefCell;
use std::collections::HashMap;
use std::mem;
use std::sync::Arc;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde::de::Error as _;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::{Blob, BlobFolder, Content, INLINE};

thread_local! {
    static LOADING: RefCell<Option<Arc<BlobFolder>>> = const { RefCell::new(None) };
    static ARCHIVING: RefCell<Option<Numbering>> = const { RefCell::new(None) };
    static RESTORING: RefCell<Vec<Blob>> = const { RefCell::new(Vec::new()) };
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Saved {
    Base64(String),
    /// In a data folder.
    File {
        name: String,
        len: u64,
    },
    /// In an archive.
    Number(usize),
}

/// Runs `read`, in which a record's blobs are files of `folder`.
pub(crate) fn loading<T>(folder: &Arc<BlobFolder>, read: impl FnOnce() -> T) -> T {
    LOADING.set(Some(folder.clone()));
    let result = read();
    LOADING.set(None);
    result
}

/// Runs `read`, in which a record's blobs are places in `blobs`.
pub(crate) fn restoring<T>(blobs: &mut Vec<Blob>, read: impl FnOnce() -> T) -> T {
    RESTORING.set(mem::take(blobs));
    let result = read();
    *blobs = RESTORING.take();
    result
}

/// Gives a number to each blob that goes into an archive, the same one to a blob that records share.
#[derive(Default)]
pub(crate) struct Numbering {
    blobs: Vec<Blob>,
    /// By the address and length of the content, which `blobs` keeps alive.
    numbers: HashMap<(usize, u64), usize>,
}

impl Numbering {
    pub(crate) fn during<T>(&mut self, write: impl FnOnce() -> T) -> T {
        ARCHIVING.set(Some(mem::take(self)));
        let result = write();
        *self = ARCHIVING.take().unwrap_or_default();
        result
    }

    pub(crate) fn blobs(&self) -> &[Blob] {
        &self.blobs
    }

    fn number(&mut self, blob: &Blob) -> usize {
        let address = match &blob.0 {
            Content::Bytes(bytes) => bytes.as_ptr().addr(),
            Content::File { file, .. } => Arc::as_ptr(file).addr(),
        };
        *self.numbers.entry((address, blob.len())).or_insert_with(|| {
            self.blobs.push(blob.clone());
            self.blobs.len() - 1
        })
    }
}

impl Serialize for Blob {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let saved = ARCHIVING.with_borrow_mut(|archiving| match (archiving, &self.0) {
            (Some(numbering), _) if self.len() > INLINE => Saved::Number(numbering.number(self)),
            (_, Content::Bytes(bytes)) => Saved::Base64(BASE64_STANDARD.encode(bytes)),
            (_, Content::File { file, len }) => Saved::File { name: file.name(), len: *len },
        });
        saved.serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Blob {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let found = match Saved::deserialize(deserializer)? {
            Saved::Base64(text) => BASE64_STANDARD
                .decode(text)
                .map(|bytes| Self(Content::Bytes(bytes.into())))
                .map_err(|error| error.to_string()),
            Saved::File { name, len } => LOADING.with_borrow(|folder| {
                let file = folder.as_ref().ok_or("it names a file outside a data folder")?.adopt(&name, len)?;
                Ok(Self(Content::File { file, len }))
            }),
            Saved::Number(number) => RESTORING
                .with_borrow(|blobs| blobs.get(number).cloned().ok_or_else(|| format!("blob {number} is missing"))),
        };
        found.map_err(D::Error::custom)
    }
}
