//! A metadata file in parts that the next one can share, so that a commit parses and renders only what it changes.

use std::collections::BTreeMap;
use std::io::Write;
use std::sync::Arc;

use bytes::Bytes;
use flate2::Compression;
use flate2::write::GzEncoder;
use uuid::Uuid;

use super::check_size;
use super::history::History;
use super::layout::Layout;
use crate::files::key_of;
use crate::{Error, Files, Result};

const GZIP_SUFFIX: &str = ".gz.metadata.json";

/// One valid metadata file and its location: enough to serve it and to commit on top of it.
#[derive(Debug)]
pub struct Revision {
    pub(super) location: String,
    pub(super) json: Bytes,
    pub(super) parts: Parts,
}

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Parts {
    pub layout: Arc<Layout>,
    pub properties: BTreeMap<String, String>,
    pub history: History,
}

impl Revision {
    /// A file not yet written, named as version number `version` in the warehouse at `root`.
    pub(super) fn numbered(root: &str, version: u64, parts: Parts) -> Result<Self> {
        let codec = parts.properties.get("write.metadata.compression-codec");
        let suffix =
            if codec.is_some_and(|codec| codec.eq_ignore_ascii_case("gzip")) { GZIP_SUFFIX } else { ".metadata.json" };
        let location = format!("{root}/metadata/{version:05}-{}{suffix}", Uuid::new_v4());
        let json = parts.render()?;
        check_size(&location, json.len() as u64)?;
        Ok(Self { location, json, parts })
    }

    /// Stores the file at its [`location`](Self::location).
    pub async fn write(&self, files: &dyn Files) -> Result<()> {
        files.write(key_of(files, &self.location)?, self.content()?).await
    }

    /// The bytes to store: the JSON, gzipped if the location says so.
    pub fn content(&self) -> Result<Bytes> {
        if !self.location.ends_with(GZIP_SUFFIX) {
            return Ok(self.json.clone());
        }
        let mut encoder = GzEncoder::new(Vec::new(), Compression::default());
        encoder.write_all(&self.json).and_then(|()| encoder.finish()).map(Bytes::from).map_err(Error::storage)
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
    pub fn json(&self) -> &Bytes {
        &self.json
    }

    /// Whether the default sort order has any field.
    pub fn has_sort_order(&self) -> bool {
        !self.parts.layout.table.default_sort_order().is_unsorted()
    }

    pub(crate) fn format_version(&self) -> u8 {
        self.parts.layout.format_version
    }

    /// The counter that the next file's name begins with. Names without one start it afresh.
    pub(super) fn next_version(&self) -> u64 {
        let name = self.location.rsplit('/').next().unwrap_or_default();
        let counter = name.split_once('-').and_then(|(counter, _)| counter.parse::<u32>().ok());
        counter.map_or(0, |counter| u64::from(counter) + 1)
    }
}

impl Parts {
    fn render(&self) -> Result<Bytes> {
        let properties = serde_json::to_string(&self.properties).map_err(Error::invalid)?;
        let scalars = self.history.scalars(self.layout.format_version)?;
        let mut pieces = vec!["{", self.layout.members(), r#","properties":"#, &properties, &scalars];
        self.history.add_lists(&mut pieces);
        pieces.push("}");
        Ok(pieces.concat().into())
    }
}
