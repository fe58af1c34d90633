//! Manifest lists and manifests: which files make up a snapshot.
//!
//! Entries are handled as records by field id, so that statistics pass through a rewrite untouched
//! and are never held for more than one entry at a time.

pub(crate) mod layout;
mod snapshot;
mod write;

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

use iceberg::spec::{DataContentType, DataFileFormat, Snapshot};

use self::layout::{entry, file, list};
pub(crate) use self::snapshot::{Change, NewFile};
use crate::avro::Reader;
use crate::cell::{Cell, Record};
use crate::session::Session;
use crate::{Error, Metadata, Result};

/// An entry of a manifest list.
#[derive(Clone)]
pub(crate) struct Manifest {
    pub path: String,
    pub spec_id: i32,
    record: Record,
}

/// A partition: a spec, and the values that are not null, in the order of their field ids.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Partition {
    pub spec_id: i32,
    pub values: Record,
}

/// Tells files apart. One Puffin file can hold many deletion vectors, each at its own offset.
pub(crate) type FileId = (String, Option<u64>);

/// A data or delete file, without its statistics.
#[derive(Clone, Debug)]
pub(crate) struct LiveFile {
    pub path: String,
    pub content: DataContentType,
    pub format: DataFileFormat,
    pub partition: Partition,
    pub rows: u64,
    /// For a deletion vector, the size of its blob.
    pub bytes: u64,
    pub sequence_number: i64,
    pub first_row_id: Option<i64>,
    pub equality_ids: Vec<i32>,
    /// For a deletion vector: the data file that it applies to, and where its blob lies.
    pub vector: Option<(String, Range<u64>)>,
}

/// The manifests of one snapshot, each with its live files.
#[derive(Default)]
pub(crate) struct Contents(Vec<(Manifest, Arc<[LiveFile]>)>);

/// Calls `visit` on each record of an Avro file in the warehouse.
pub(crate) fn each_record(
    session: &Session,
    location: &str,
    mut visit: impl FnMut(Record) -> Result<()>,
) -> Result<()> {
    let corrupt = |fault| Error::corrupt(location, fault);
    let mut reader = Reader::new(session.read(location)?).map_err(corrupt)?;
    while let Some(record) = reader.next_record().map_err(corrupt)? {
        visit(record)?;
    }
    Ok(())
}

impl Manifest {
    pub fn of(session: &Session, snapshot: &Snapshot) -> Result<Vec<Self>> {
        let location = snapshot.manifest_list();
        if location.is_empty() {
            return Err(Error::unsupported(format!("Snapshot {} has no manifest list.", snapshot.snapshot_id())));
        }
        let mut manifests = Vec::new();
        each_record(session, location, |mut record| {
            let (Some(path), Some(spec_id)) = (record.get(list::PATH).as_text(), record.get(list::SPEC_ID).as_int())
            else {
                return Err(Error::corrupt(location, "it is not a manifest list"));
            };
            let path = path.to_owned();
            // Version 1 has none of these.
            for id in [list::CONTENT, list::SEQUENCE_NUMBER, list::MIN_SEQUENCE_NUMBER] {
                record.set_if_null(id, 0);
            }
            manifests.push(Self { path, spec_id, record });
            Ok(())
        })?;
        // A file cut off after its header is valid Avro, and would hide files that are in use.
        let promised = snapshot.summary().additional_properties.get("total-data-files");
        if manifests.is_empty() && promised.is_some_and(|count| count != "0") {
            return Err(Error::corrupt(location, "it lacks the files that its snapshot counts"));
        }
        Ok(manifests)
    }

    /// Calls `visit` on each entry that is not deleted, with what it inherits filled in.
    pub fn each_live_entry(
        &self,
        session: &Session,
        mut visit: impl FnMut(LiveFile, Record) -> Result<()>,
    ) -> Result<()> {
        let mut next_row_id = self.record.get(list::FIRST_ROW_ID).as_long();
        let mut live_entries = 0;
        each_record(session, &self.path, |mut record| {
            if record.get(entry::STATUS).as_long() == Some(entry::DELETED) {
                return Ok(());
            }
            record.set_if_null(entry::SNAPSHOT_ID, self.record.get(list::SNAPSHOT_ID).clone());
            for id in [entry::SEQUENCE_NUMBER, entry::FILE_SEQUENCE_NUMBER] {
                record.set_if_null(id, self.record.get(list::SEQUENCE_NUMBER).clone());
            }
            let sequence_number = record.get(entry::SEQUENCE_NUMBER).as_long().unwrap_or(0);
            let malformed = || Error::corrupt(&self.path, "an entry lacks a required field");
            let Cell::Record(described) = record.get_mut(entry::FILE) else { return Err(malformed()) };
            described.set_if_null(file::CONTENT, 0);
            let mut live = LiveFile::parse(described, self.spec_id, sequence_number).ok_or_else(malformed)?;
            if live.is_data() && live.first_row_id.is_none() {
                live.first_row_id = next_row_id;
                described.set(file::FIRST_ROW_ID, next_row_id);
                next_row_id = next_row_id.map(|id| id.saturating_add_unsigned(live.rows));
            }
            live_entries += 1;
            visit(live, record)
        })?;
        let promised =
            self.record.get(list::ADDED_FILES).as_count().zip(self.record.get(list::EXISTING_FILES).as_count());
        if live_entries == 0 && promised.is_some_and(|counts| counts != (0, 0)) {
            return Err(Error::corrupt(&self.path, "it lacks the entries that its manifest list counts"));
        }
        Ok(())
    }

    fn holds_data(&self) -> bool {
        self.record.get(list::CONTENT).as_long() == Some(0)
    }
}

impl Partition {
    pub fn new(spec_id: i32, values: impl IntoIterator<Item = (i32, Cell)>) -> Self {
        let mut values: Vec<_> = values.into_iter().filter(|(_, cell)| !cell.is_null()).collect();
        values.sort_by_key(|(id, _)| *id);
        Self { spec_id, values: Record(values) }
    }
}

impl LiveFile {
    pub fn parse(described: &Record, spec_id: i32, sequence_number: i64) -> Option<Self> {
        let format = described.get(file::FORMAT).as_text()?.parse().ok()?;
        let mut bytes = described.get(file::BYTES).as_count()?;
        let mut vector = None;
        if format == DataFileFormat::Puffin {
            let offset = described.get(file::CONTENT_OFFSET).as_count()?;
            bytes = described.get(file::CONTENT_BYTES).as_count()?;
            vector = Some((described.get(file::REFERENCED_FILE).as_text()?.to_owned(), offset..offset + bytes));
        }
        let values = described.get(file::PARTITION).as_record().map(|values| values.0.clone());
        Some(Self {
            path: described.get(file::PATH).as_text()?.to_owned(),
            content: described.get(file::CONTENT).as_int()?.try_into().ok()?,
            format,
            partition: Partition::new(spec_id, values.unwrap_or_default()),
            rows: described.get(file::ROWS).as_count()?,
            bytes,
            sequence_number,
            first_row_id: described.get(file::FIRST_ROW_ID).as_long(),
            equality_ids: described.get(file::EQUALITY_IDS).items().iter().map(Cell::as_int).collect::<Option<_>>()?,
            vector,
        })
    }

    pub fn id(&self) -> FileId {
        (self.path.clone(), self.vector.as_ref().map(|(_, blob)| blob.start))
    }

    pub fn is_data(&self) -> bool {
        self.content == DataContentType::Data
    }
}

impl Contents {
    /// The contents of the current snapshot; empty if there is none.
    pub fn current(session: &Session, metadata: &Metadata) -> Result<Self> {
        Self::default().refreshed(session, metadata)
    }

    /// As [`Contents::current`], but reads only the manifests that `self` lacks.
    pub fn refreshed(&self, session: &Session, metadata: &Metadata) -> Result<Self> {
        let Some(snapshot) = metadata.iceberg().current_snapshot() else { return Ok(Self::default()) };
        let known: HashMap<_, _> = self.0.iter().map(|(manifest, files)| (&manifest.path, (manifest, files))).collect();
        let mut contents = Vec::new();
        for manifest in Manifest::of(session, snapshot)? {
            // What its entries inherit can differ between lists, as after an upgrade to version 3.
            let same = |earlier: &Manifest| {
                [list::SEQUENCE_NUMBER, list::FIRST_ROW_ID]
                    .iter()
                    .all(|id| earlier.record.get(*id) == manifest.record.get(*id))
            };
            let files = if let Some((_, files)) = known.get(&manifest.path).filter(|(earlier, _)| same(earlier)) {
                Arc::clone(files)
            } else {
                let mut files = Vec::new();
                manifest.each_live_entry(session, |file, _| {
                    files.push(file);
                    Ok(())
                })?;
                files.into()
            };
            contents.push((manifest, files));
        }
        Ok(Self(contents))
    }

    pub fn files(&self) -> impl Iterator<Item = &LiveFile> + Clone {
        self.0.iter().flat_map(|(_, files)| files.iter())
    }

    /// The data files, oldest first.
    pub fn data_files(&self) -> Vec<&LiveFile> {
        let mut files: Vec<_> = self.files().filter(|file| file.is_data()).collect();
        files.sort_by_key(|file| file.sequence_number);
        files
    }
}
