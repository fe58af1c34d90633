//! Writes one manifest, and sums it up for the manifest list.

use iceberg::spec::NestedFieldRef;
use serde_json::Value;
use uuid::Uuid;

use super::Manifest;
use super::layout::{self, entry, file, list};
use crate::avro::{Fault, Schema, Writer};
use crate::cell::{Cell, Record};
use crate::data::Bounds;
use crate::metadata::entries;
use crate::session::{Scratch, Session};
use crate::{Error, Metadata, Result};

/// Version 1 requires a block size, which nothing reads. This is what Iceberg's Java writes.
const LEGACY_BLOCK_BYTES: i64 = 64 * 1024 * 1024;

pub(super) struct ManifestWriter {
    avro: Writer,
    spec_id: i32,
    partition: Vec<(NestedFieldRef, PartitionSummary)>,
    /// The manifest list's entry, as far as it is known.
    listed: Record,
}

#[derive(Default)]
struct PartitionSummary {
    contains_null: bool,
    contains_nan: bool,
    bounds: Bounds,
}

pub(super) fn unwritable(fault: Fault) -> Error {
    Error::unsupported(format!("A manifest cannot be written: {fault}."))
}

impl ManifestWriter {
    pub fn new(base: &Metadata, spec_id: i32, holds_data: bool) -> Result<Self> {
        let (schema_id, partition) = base.partition_fields(spec_id)?;
        let stored =
            |list: &str, key: &str, id: i32| entries(&base.document()[list]).iter().find(|stored| stored[key] == id);
        let legacy = |key: &str| &base.document()[key];
        let schema = stored("schemas", "schema-id", schema_id).unwrap_or(legacy("schema"));
        let spec =
            stored("partition-specs", "spec-id", spec_id).map_or(legacy("partition-spec"), |spec| &spec["fields"]);
        let metadata = [
            ("schema", schema.to_string()),
            ("schema-id", schema_id.to_string()),
            ("partition-spec", Value::from(entries(spec)).to_string()),
            ("partition-spec-id", spec_id.to_string()),
            ("format-version", base.format_version().to_string()),
            ("content", if holds_data { "data" } else { "deletes" }.to_owned()),
        ];
        let fields = layout::entry_fields(base.format_version(), &partition);
        let mut listed = Record::default().with(list::SPEC_ID, spec_id).with(list::CONTENT, i32::from(!holds_data));
        for (files, rows) in [entry::ADDED, entry::EXISTING, entry::DELETED].map(counters) {
            listed = listed.with(files, 0).with(rows, 0);
        }
        Ok(Self {
            avro: Writer::new(&Schema::json_for("manifest_entry", &fields), &metadata).map_err(unwritable)?,
            spec_id,
            partition: partition.into_iter().map(|field| (field, PartitionSummary::default())).collect(),
            listed,
        })
    }

    pub fn append(&mut self, status: i64, mut record: Record) -> Result<()> {
        record.set(entry::STATUS, status);
        if let Cell::Record(described) = record.get_mut(entry::FILE) {
            described.set_if_null(file::BLOCK_BYTES, LEGACY_BLOCK_BYTES);
            described.set_if_null(file::PARTITION, Record::default());
        }
        let described = record.get(entry::FILE);
        let (files, rows) = counters(status);
        for (id, amount) in [(files, 1), (rows, described.field(file::ROWS).as_count().unwrap_or(0))] {
            self.listed.set(id, self.listed.get(id).as_count().unwrap_or(0) + amount);
        }
        if status != entry::DELETED {
            let numbers = [self.listed.get(list::MIN_SEQUENCE_NUMBER), record.get(entry::SEQUENCE_NUMBER)];
            self.listed.set(list::MIN_SEQUENCE_NUMBER, numbers.into_iter().filter_map(Cell::as_long).min());
        }
        for (field, summary) in &mut self.partition {
            match described.field(file::PARTITION).field(field.id) {
                Cell::Null => summary.contains_null = true,
                value if value.as_double().is_some_and(f64::is_nan) => summary.contains_nan = true,
                value => summary.bounds.include(value),
            }
        }
        self.avro.append(&record).map_err(unwritable)
    }

    pub fn finish(
        self,
        session: &Session,
        scratch: &Scratch,
        snapshot_id: i64,
        sequence_number: i64,
    ) -> Result<Manifest> {
        let path = scratch.name(&format!("metadata/{}-m0.avro", Uuid::new_v4()));
        let content = self.avro.finish().map_err(unwritable)?;
        let summaries = self.partition.iter().map(|(field, summary)| {
            let (lower, upper) = summary.bounds.serialized(&field.field_type).unzip();
            let summary = Record::default()
                .with(list::CONTAINS_NULL, Cell::Boolean(summary.contains_null))
                .with(list::CONTAINS_NAN, Cell::Boolean(summary.contains_nan));
            summary.with(list::LOWER_BOUND, lower).with(list::UPPER_BOUND, upper).into()
        });
        let mut record = (self.listed.with(list::PATH, path.as_str()).with(list::LENGTH, content.len() as u64))
            .with(list::SNAPSHOT_ID, snapshot_id)
            .with(list::SEQUENCE_NUMBER, sequence_number)
            .with(list::PARTITIONS, Cell::List(summaries.collect()));
        record.set_if_null(list::MIN_SEQUENCE_NUMBER, sequence_number);
        session.write(&path, content)?;
        Ok(Manifest { path, spec_id: self.spec_id, record })
    }
}

/// The manifest list's counts of files and of rows with a status.
fn counters(status: i64) -> (i32, i32) {
    match status {
        entry::ADDED => (list::ADDED_FILES, list::ADDED_ROWS),
        entry::EXISTING => (list::EXISTING_FILES, list::EXISTING_ROWS),
        _ => (list::DELETED_FILES, list::DELETED_ROWS),
    }
}
