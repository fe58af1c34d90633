//! A table's metadata file: reading it, writing it, and deriving the next one.

mod columns;
mod commit;
mod create;
mod document;
mod history;
mod layout;
mod revision;
mod schema_rules;
#[cfg(test)]
mod tests;

use std::io::Read;
use std::ops::Deref;

use bytes::Bytes;
use flate2::read::MultiGzDecoder;
use iceberg::spec::TableMetadata;
use serde_json::Value;
use tokio::sync::Semaphore;

pub use self::commit::Commit;
pub use self::create::TableDefinition;
pub(crate) use self::document::entries;
use self::history::History;
use self::layout::Layout;
use self::revision::Parts;
pub use self::revision::Revision;
pub(crate) use self::schema_rules::children;
use crate::files::key_of;
use crate::{Error, ErrorKind, Files, Result};

/// The largest metadata file that S3 Tables reads, both as stored and after decompression.
pub const MAX_METADATA_BYTES: u64 = 50 * 1024 * 1024;

/// More than a real file of the largest size has.
const MAX_METADATA_VALUES: usize = 5_000_000;
/// A small file can unpack to a large one, so the process parses only a few at a time.
static PARSE_TURNS: Semaphore = Semaphore::const_new(4);
/// Parsing a file larger than this would hold up the other tasks of its thread.
const MAX_INLINE_PARSE_BYTES: usize = 256 * 1024;
const GZIP_MAGIC: [u8; 2] = [0x1f, 0x8b];

/// A [`Revision`] that is parsed in full, for the jobs that read its snapshots.
#[derive(Debug)]
pub struct Metadata {
    revision: Revision,
    /// Everything in the file, including what the `iceberg` crate would drop.
    document: Value,
    /// The `iceberg` crate's view, in which version 1 appears as version 2.
    table: TableMetadata,
}

impl Metadata {
    /// Reads the metadata file at `location`, which may be gzipped.
    ///
    /// # Errors
    /// `Missing`, `Corrupt`, `TooLarge`, or `Unsupported` for an unknown format version.
    pub async fn read(files: &dyn Files, location: &str) -> Result<Self> {
        let key = key_of(files, location)?;
        check_size(location, files.size(key).await?)?;
        let content = files.read(key).await?;
        if content.len() <= MAX_INLINE_PARSE_BYTES && !content.starts_with(&GZIP_MAGIC) {
            return Self::parse(location, content);
        }
        let (location, turn) = (location.to_owned(), PARSE_TURNS.acquire().await);
        let parse = move || {
            let _turn = turn;
            Self::parse(&location, content)
        };
        tokio::task::spawn_blocking(parse).await.map_err(Error::storage)?
    }

    /// Keeps only what a load or a commit needs.
    pub fn into_revision(self) -> Revision {
        self.revision
    }

    pub(crate) fn iceberg(&self) -> &TableMetadata {
        &self.table
    }

    pub(crate) fn document(&self) -> &Value {
        &self.document
    }

    /// The earlier metadata files that the log still names.
    pub(crate) fn previous_locations(&self) -> impl Iterator<Item = &str> {
        entries(&self.document["metadata-log"]).iter().filter_map(|entry| entry["metadata-file"].as_str())
    }

    pub(crate) fn statistics_locations(&self) -> impl Iterator<Item = &str> {
        let lists = ["statistics", "partition-statistics"].map(|list| entries(&self.document[list]));
        lists.into_iter().flatten().filter_map(|entry| entry["statistics-path"].as_str())
    }

    pub(crate) fn parse(location: &str, content: Bytes) -> Result<Self> {
        let json = if content.starts_with(&GZIP_MAGIC) { gunzip(location, &content)?.into() } else { content };
        growler_json::check(&json, MAX_METADATA_VALUES).map_err(|cause| Error::corrupt(location, cause))?;
        let document = serde_json::from_slice(&json).map_err(|cause| Error::corrupt(location, cause))?;
        Self::assemble(location.to_owned(), json, document)
    }

    pub(crate) fn from_document(location: String, document: Value) -> Result<Self> {
        let json = document.to_string();
        check_size(&location, json.len() as u64)?;
        Self::assemble(location, json.into(), document)
    }

    fn assemble(location: String, json: Bytes, document: Value) -> Result<Self> {
        let version = document["format-version"].as_i64();
        let version = supported_version(version.ok_or_else(|| Error::corrupt(&location, "it has no format-version"))?)?;
        let table = document::parse(document::legible(&document)).map_err(|cause| Error::corrupt(&location, cause))?;
        let parts = Parts {
            layout: Layout::of(&document, version)?,
            properties: table.properties().clone().into_iter().collect(),
            history: History::of(&document, &table),
        };
        Ok(Self { revision: Revision { location, json, parts }, document, table })
    }
}

impl Deref for Metadata {
    type Target = Revision;

    fn deref(&self) -> &Revision {
        &self.revision
    }
}

fn supported_version(version: i64) -> Result<u8> {
    u8::try_from(version)
        .ok()
        .filter(|version| (1..=3).contains(version))
        .ok_or_else(|| Error::unsupported(format!("The table is using version that is not supported: {version}")))
}

/// The format version that the `format-version` property asks for.
fn requested_version(property: &str) -> Result<u8> {
    let version = property.trim().parse();
    supported_version(version.map_err(|_| Error::invalid(format!("Invalid format-version: {property}")))?)
}

fn check_size(location: &str, size: u64) -> Result<()> {
    if size > MAX_METADATA_BYTES {
        return Err(Error::new(ErrorKind::TooLarge, format!("The metadata file {location} is larger than 50 MB.")));
    }
    Ok(())
}

fn gunzip(location: &str, content: &[u8]) -> Result<Vec<u8>> {
    let mut plain = Vec::new();
    let mut decoder = MultiGzDecoder::new(content).take(MAX_METADATA_BYTES + 1);
    decoder.read_to_end(&mut plain).map_err(|cause| Error::corrupt(location, cause))?;
    check_size(location, plain.len() as u64)?;
    Ok(plain)
}
