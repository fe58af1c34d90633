//! Bytes, and what is known of them.

use std::sync::OnceLock;

use futures_util::FutureExt;
use serde::{Deserialize, Serialize};

use super::{Content, Encryption};
use crate::body::checksum::{Algorithm, Checksum};
use crate::body::digests::{Digester, Digests};
use crate::encryption;

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(from = "Saved", into = "Saved")]
pub struct Data {
    content: Content,
    /// Empty only for content that is in memory.
    digests: OnceLock<Digests>,
    pub assembly: Option<Box<Assembly>>,
}

/// How a multipart upload made an object.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Assembly {
    pub upload_id: String,
    pub parts: Vec<AssembledPart>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct AssembledPart {
    pub size: u64,
    /// Only if the upload named an algorithm.
    pub checksum: Option<Checksum>,
}

impl Data {
    pub fn new(content: Content, digests: Digests, assembly: Option<Box<Assembly>>) -> Self {
        Self { content, digests: digests.into(), assembly }
    }

    /// For bytes in memory whose digests nobody has stated or waits for. They are hashed when somebody asks.
    pub fn unhashed(content: Content) -> Self {
        Self { content, digests: OnceLock::new(), assembly: None }
    }

    /// The same bytes, with the ETag that they have under `encryption`.
    pub fn under(self, encryption: &Encryption) -> Self {
        let (content, Digests { etag, checksum }, assembly) = self.into_parts();
        Self::new(content, Digests { etag: encryption::etag(etag, encryption), checksum }, assembly)
    }

    pub fn content(&self) -> &Content {
        &self.content
    }

    /// With its quotes.
    pub fn etag(&self) -> &str {
        &self.digests().etag
    }

    pub fn checksum(&self) -> &Checksum {
        &self.digests().checksum
    }

    fn digests(&self) -> &Digests {
        self.digests.get_or_init(|| hash(&self.content))
    }

    fn into_parts(self) -> (Content, Digests, Option<Box<Assembly>>) {
        let digests = self.digests.into_inner().unwrap_or_else(|| hash(&self.content));
        (self.content, digests, self.assembly)
    }
}

fn hash(content: &Content) -> Digests {
    let bytes = content.read(0..content.size()).now_or_never().and_then(Result::ok);
    let mut digester = Digester::new(Algorithm::DEFAULT);
    digester.update_at_once(&bytes.expect("a read of memory neither waits nor fails"));
    digester.finish()
}

#[derive(Serialize, Deserialize)]
struct Saved {
    content: Content,
    etag: String,
    checksum: Checksum,
    assembly: Option<Box<Assembly>>,
}

impl From<Saved> for Data {
    fn from(Saved { content, etag, checksum, assembly }: Saved) -> Self {
        Self::new(content, Digests { etag, checksum }, assembly)
    }
}

impl From<Data> for Saved {
    fn from(data: Data) -> Self {
        let (content, Digests { etag, checksum }, assembly) = data.into_parts();
        Self { content, etag, checksum, assembly }
    }
}
