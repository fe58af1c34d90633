//! Streamed rows: checked when they arrive, and committed later as partitioned Parquet.
//!
//! In between they are an Avro file with field ids, so that they outlast changes to the schema.

mod avro;
mod json;
mod scalar;
#[cfg(test)]
mod tests;

use std::collections::{HashMap, HashSet};
use std::io::Read;

use arrow_array::RecordBatch;
use bytes::Bytes;
use flate2::read::MultiGzDecoder;
use iceberg::spec::{NestedField, NestedFieldRef, Operation, PartitionSpec};

pub(crate) use self::json::record_to_json;
use crate::avro::{Reader, Schema, Writer};
use crate::cell::{Cell, Record};
use crate::data::{Columns, Layout, RollingWriter, avro_batches, cell_at};
use crate::manifest::{Change, Contents, NewFile, Partition};
use crate::session::{Scratch, Session};
use crate::{Error, Metadata, Result};

/// The most that one payload may hold: as sent, decompressed, and decoded.
pub const MAX_PAYLOAD_BYTES: usize = 50 * 1024 * 1024;
const MAX_ROWS: u64 = 100_000;
const TARGET_FILE_BYTES: u64 = 512 * 1024 * 1024;
const BATCH_ROWS: usize = 8192;

/// How a payload is encoded.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RowFormat {
    /// One JSON object on each line.
    Json,
    /// One Avro container file.
    Avro,
}

/// Rows that fit the table.
#[derive(Clone, Debug)]
pub struct Rows {
    /// How many.
    pub count: u64,
    /// Their size without compression, as a guide to the memory that appending them takes.
    pub bytes: u64,
    /// What to keep until they are appended.
    pub encoded: Bytes,
}

/// Why a row does not fit.
type Misfit = String;

pub(crate) fn accept(session: &Session, format: RowFormat, gzipped: bool, payload: Bytes) -> Result<Rows> {
    let payload = unpack(payload, gzipped)?;
    let metadata = session.load()?.ok_or_else(|| Error::invalid("The table has no schema yet."))?;
    let fields = metadata.stored_columns()?;
    // Rows that could never be committed must not be accepted.
    metadata.partition_fields(metadata.iceberg().default_partition_spec_id())?;
    Layout::new(Columns::new(fields.clone())?, metadata.iceberg().properties())?;

    let records: Box<dyn Iterator<Item = Result<Record, Misfit>>> = match format {
        RowFormat::Json => {
            if payload.starts_with("\u{feff}".as_bytes()) {
                return Err(Error::invalid("The payload begins with a byte-order mark, which JSON does not allow."));
            }
            let lines = payload.split(|byte| *byte == b'\n').filter(|line| !line.trim_ascii().is_empty());
            Box::new(lines.map(|line| json::parse_row(line, &fields)))
        }
        RowFormat::Avro => {
            let invalid = |fault| Error::invalid(format!("The Avro payload is not valid: {fault}."));
            let mut reader = Reader::new(payload.clone()).map_err(invalid)?.limited_to(MAX_PAYLOAD_BYTES);
            let adapter = avro::Adapter::for_rows(&reader.schema, &fields).map_err(invalid)?;
            Box::new(
                std::iter::from_fn(move || reader.next_record().transpose()).map(move |record| adapter.row(record?)),
            )
        }
    };
    encode(records, &fields)
}

fn unpack(mut payload: Bytes, gzipped: bool) -> Result<Bytes> {
    if gzipped && payload.len() <= MAX_PAYLOAD_BYTES {
        let mut plain = Vec::new();
        let read = MultiGzDecoder::new(&payload[..]).take(MAX_PAYLOAD_BYTES as u64 + 1).read_to_end(&mut plain);
        read.map_err(|cause| Error::invalid(format!("The payload is not valid gzip: {cause}.")))?;
        payload = plain.into();
    }
    if payload.len() > MAX_PAYLOAD_BYTES {
        return Err(Error::invalid(format!("The payload is larger than the maximum of {MAX_PAYLOAD_BYTES} bytes.")));
    }
    Ok(payload)
}

fn encode(records: impl Iterator<Item = Result<Record, Misfit>>, fields: &[NestedFieldRef]) -> Result<Rows> {
    let mut writer = Writer::new(&Schema::json_for("row", fields), &[]).map_err(Error::unsupported)?;
    let mut count = 0;
    for record in records {
        count += 1;
        if count > MAX_ROWS {
            return Err(Error::invalid(format!("The payload has more than the maximum of {MAX_ROWS} rows.")));
        }
        let appended = record.and_then(|record| writer.append(&record));
        appended.map_err(|misfit| Error::invalid(format!("Row {count} is not valid: {misfit}.")))?;
    }
    if count == 0 {
        return Err(Error::invalid("The payload has no rows."));
    }
    Ok(Rows { count, bytes: writer.plain_bytes() as u64, encoded: writer.finish().map_err(Error::storage)? })
}

/// The column that a row's field goes to.
fn column_named<'a>(fields: &'a [NestedFieldRef], name: &str) -> Result<&'a NestedField, Misfit> {
    let column = fields.iter().find(|field| field.name == name);
    column.map(AsRef::as_ref).ok_or_else(|| format!("{name}: the table has no such column"))
}

/// A map's entries, unless a key repeats: engines refuse to read such a map.
fn map_of(entries: Vec<Cell>) -> Result<Cell, Misfit> {
    let keys: HashSet<_> = entries.iter().filter_map(Cell::as_entry).map(|(key, _)| key).collect();
    if keys.len() == entries.len() { Ok(Cell::List(entries)) } else { Err("a map has the same key twice".into()) }
}

pub(crate) fn append(session: &Session, accepted: Vec<Bytes>) -> Result<()> {
    let base = session.load()?.ok_or_else(|| Error::invalid("The table has no metadata."))?;
    let scratch = Scratch::new(session);
    let added = write_partitioned(session, &scratch, &base, accepted)?;
    let change = Change { operation: Operation::Append, added, removed: HashSet::new(), data_sequence_number: None };
    let mut contents = Contents::default();
    session.retry(|current| {
        contents = contents.refreshed(session, current)?;
        Ok(change.commit(session, current, &contents, &scratch)?.then_some(()))
    })
}

fn write_partitioned(
    session: &Session,
    scratch: &Scratch,
    base: &Metadata,
    accepted: Vec<Bytes>,
) -> Result<Vec<NewFile>> {
    let layout = Layout::new(Columns::new(base.stored_columns()?)?, base.iceberg().properties())?;
    let mut batches = Vec::new();
    let mut partitions = HashMap::<_, Vec<_>>::new();
    for encoded in accepted {
        for batch in avro_batches("of buffered rows", encoded, &layout.columns)? {
            let batch = batch?;
            for (row, partition) in
                partitions_of(&batch, &layout.columns, base.iceberg().default_partition_spec())?.into_iter().enumerate()
            {
                partitions.entry(partition).or_default().push((batches.len(), row));
            }
            batches.push(batch);
        }
    }
    let batches: Vec<_> = batches.iter().collect();
    let mut added = Vec::new();
    for (partition, rows) in &partitions {
        let mut writer = RollingWriter::new(session, scratch, &layout, partition, TARGET_FILE_BYTES);
        for rows in rows.chunks(BATCH_ROWS) {
            writer.write(&arrow_select::interleave::interleave_record_batch(&batches, rows)?)?;
        }
        added.extend(writer.finish()?);
    }
    Ok(added)
}

fn partitions_of(batch: &RecordBatch, columns: &Columns, spec: &PartitionSpec) -> Result<Vec<Partition>> {
    // A void field is always null, and its source may be gone.
    let fields = spec.fields().iter().filter(|field| field.transform != iceberg::spec::Transform::Void);
    let values =
        fields.map(|field| Ok((field.field_id, columns.transformed(batch, field.source_id, field.transform)?)));
    let values: Vec<_> = values.collect::<Result<_>>()?;
    let partition = |row| {
        let cells = values.iter().map(|(id, array)| Ok((*id, cell_at(array, row)?)));
        Ok(Partition::new(spec.spec_id(), cells.collect::<Result<Vec<_>>>()?))
    };
    (0..batch.num_rows()).map(partition).collect()
}
