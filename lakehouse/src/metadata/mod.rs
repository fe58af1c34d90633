//! A table's metadata file: reading it, writing it, and deriving the next one.

mod columns;
mod commit;
mod create;
mod document;
mod schema_rules;
#[cfg(test)]
mod tests;

use std::io::{Read, Write};

use bytes::Bytes;
use flate2::Compression;
use flate2::read::MultiGzDecoder;
use flate2::write::GzEncoder;
use iceberg::spec::TableMetadata;
use serde_json::Value;
use serde_json::value::RawValue;
use uuid::Uuid;

pub use self::commit::Commit;
pub use self::create::TableDefinition;
pub(crate) use self::document::entries;
pub(crate) use self::schema_rules::children;
use crate::files::key_of;
use crate::{Error, ErrorKind, Files, Result};

/// The largest metadata file that S3 Tables reads, both as stored and after decompression.
pub const MAX_METADATA_BYTES: u64 = 50 * 1024 * 1024;

/// Parsing a file larger than this would hold up the other tasks of its thread.
const MAX_INLINE_PARSE_BYTES: usize = 256 * 1024;
const GZIP_MAGIC: [u8; 2] = [0x1f, 0x8b];
const GZIP_SUFFIX: &str = ".gz.metadata.json";

/// One valid metadata file and its location.
#[derive(Debug)]
pub struct Metadata {
    location: String,
    text: Box<RawValue>,
    /// Everything in the file, including what the `iceberg` crate would drop.
    document: Value,
    /// The `iceberg` crate's view, in which version 1 appears as version 2.
    table: TableMetadata,
    format_version: u8,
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
            return Self::parse(location, &content);
        }
        let location = location.to_owned();
        tokio::task::spawn_blocking(move || Self::parse(&location, &content)).await.map_err(Error::storage)?
    }

    /// Stores the file at its [`location`](Self::location).
    pub async fn write(&self, files: &dyn Files) -> Result<()> {
        files.write(key_of(files, &self.location)?, self.content()?).await
    }

    /// The bytes to store: the JSON, gzipped if the location says so.
    pub fn content(&self) -> Result<Bytes> {
        let json = self.text.get().as_bytes();
        if !self.location.ends_with(GZIP_SUFFIX) {
            return Ok(Bytes::copy_from_slice(json));
        }
        let mut encoder = GzEncoder::new(Vec::new(), Compression::default());
        encoder.write_all(json).and_then(|()| encoder.finish()).map(Bytes::from).map_err(Error::storage)
    }

    /// Removes the file, as the writer of a commit does when it loses the race.
    pub async fn discard(&self, files: &dyn Files) -> Result<()> {
        files.remove(key_of(files, &self.location)?).await
    }

    /// Where the file is, or is to be written.
    pub fn location(&self) -> &str {
        &self.location
    }

    /// The file's JSON exactly as stored.
    pub fn json(&self) -> &RawValue {
        &self.text
    }

    /// Whether the default sort order has any field.
    pub fn has_sort_order(&self) -> bool {
        !self.table.default_sort_order().is_unsorted()
    }

    pub(crate) fn iceberg(&self) -> &TableMetadata {
        &self.table
    }

    pub(crate) fn document(&self) -> &Value {
        &self.document
    }

    pub(crate) fn format_version(&self) -> u8 {
        self.format_version
    }

    /// The earlier metadata files that the log still names.
    pub(crate) fn previous_locations(&self) -> impl Iterator<Item = &str> {
        entries(&self.document["metadata-log"]).iter().filter_map(|entry| entry["metadata-file"].as_str())
    }

    pub(crate) fn statistics_locations(&self) -> impl Iterator<Item = &str> {
        let lists = ["statistics", "partition-statistics"].map(|list| entries(&self.document[list]));
        lists.into_iter().flatten().filter_map(|entry| entry["statistics-path"].as_str())
    }

    fn parse(location: &str, content: &[u8]) -> Result<Self> {
        let text: Box<RawValue> = if content.starts_with(&GZIP_MAGIC) {
            serde_json::from_slice(&gunzip(location, content)?)
        } else {
            serde_json::from_slice(content)
        }
        .map_err(|cause| Error::corrupt(location, cause))?;
        let document = serde_json::from_str(text.get()).map_err(|cause| Error::corrupt(location, cause))?;
        Self::assemble(location.to_owned(), text, document)
    }

    /// A file not yet written, named as version number `version` in the warehouse at `root`.
    fn numbered(root: &str, version: u64, document: Value) -> Result<Self> {
        let codec = document["properties"]["write.metadata.compression-codec"].as_str();
        let gzip = codec.is_some_and(|codec| codec.eq_ignore_ascii_case("gzip"));
        let suffix = if gzip { GZIP_SUFFIX } else { ".metadata.json" };
        let location = format!("{root}/metadata/{version:05}-{}{suffix}", Uuid::new_v4());
        Self::from_document(location, document).map_err(|error| match error.kind() {
            ErrorKind::Corrupt => Error::invalid(format!("The request would leave invalid table metadata. {error}")),
            _ => error,
        })
    }

    pub(crate) fn from_document(location: String, document: Value) -> Result<Self> {
        let text = serde_json::value::to_raw_value(&document).map_err(Error::invalid)?;
        check_size(&location, text.get().len() as u64)?;
        Self::assemble(location, text, document)
    }

    fn assemble(location: String, text: Box<RawValue>, document: Value) -> Result<Self> {
        let version = document["format-version"].as_i64();
        let version = version.ok_or_else(|| Error::corrupt(&location, "it has no format-version"))?;
        let format_version = supported_version(version)?;
        let table = serde_json::from_value(document::legible(&document)).map_err(|cause| {
            // The crate tries each version's layout in turn, and cannot say what failed to fit.
            let cause = cause.to_string();
            let vague = cause.contains("untagged enum");
            Error::corrupt(&location, if vague { "it is not Iceberg table metadata" } else { &cause })
        })?;
        Ok(Self { location, text, document, table, format_version })
    }

    /// The counter that the next file's name begins with. Names without one start it afresh.
    fn next_version(&self) -> u64 {
        let name = self.location.rsplit('/').next().unwrap_or_default();
        let counter = name.split_once('-').and_then(|(counter, _)| counter.parse::<u32>().ok());
        counter.map_or(0, |counter| u64::from(counter) + 1)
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
