//! Reads one Parquet or Avro file as batches of the wanted columns.

use std::io::{self, BufReader, Cursor, Read};

use arrow_array::{RecordBatch, StructArray};
use bytes::Bytes;
use iceberg::spec::DataFileFormat;
use parquet::arrow::ProjectionMask;
use parquet::arrow::arrow_reader::{ArrowReaderOptions, ParquetRecordBatchReaderBuilder};
use parquet::basic::Compression;
use parquet::errors::ParquetError;
use parquet::file::metadata::{ParquetMetaData, RowGroupMetaData};
use parquet::file::reader::{ChunkReader, Length};
use serde_json::Value;

use super::Columns;
use super::cells::column;
use super::conform::{Mapping, conform_fields};
use crate::avro::{Kind, Reader};
use crate::cell::{Cell, Record};
use crate::manifest::LiveFile;
use crate::session::Session;
use crate::{Error, Result};

/// A larger file is read a page at a time.
const MAX_WHOLE_FILE_BYTES: u64 = 8 * 1024 * 1024;
const BATCH_BYTES: i64 = 4 * 1024 * 1024;
const MAX_BATCH_ROWS: usize = 8192;
const AVRO_BATCH_ROWS: usize = 1024;

pub(crate) type Batches<'a> = Box<dyn Iterator<Item = Result<RecordBatch>> + 'a>;

/// A file to read.
pub(crate) struct Source<'a> {
    pub path: &'a str,
    pub format: DataFileFormat,
    /// The table's name mapping, for a file without field ids.
    pub mapping: &'a Value,
    /// Values for columns that the file leaves to its identity partition.
    pub constants: Record,
    /// Whether to refuse the codecs that S3 Tables cannot compact.
    pub strict_codecs: bool,
}

impl<'a> Source<'a> {
    pub fn at(path: &'a str, format: DataFileFormat) -> Self {
        Self { path, format, mapping: &Value::Null, constants: Record::default(), strict_codecs: false }
    }

    pub fn of(file: &'a LiveFile) -> Self {
        Self::at(&file.path, file.format)
    }

    pub fn read(self, session: &Session, columns: &'a Columns) -> Result<Batches<'a>> {
        match self.format {
            DataFileFormat::Parquet => self.parquet_batches(session, columns),
            DataFileFormat::Avro => avro_batches(self.path, session.read(self.path)?, columns),
            other => {
                Err(Error::unsupported(format!("The file {} is in {other} format, which is not supported.", self.path)))
            }
        }
    }

    fn parquet_batches(self, session: &Session, columns: &'a Columns) -> Result<Batches<'a>> {
        let path = self.path;
        // Only Parquet's own schema counts: the one that Arrow embeds may name any type it likes.
        let options = ArrowReaderOptions::new().with_skip_arrow_metadata(true);
        let builder = ParquetRecordBatchReaderBuilder::try_new_with_options(Chunks::open(session, path)?, options);
        let builder = builder.map_err(|cause| Error::corrupt(path, cause))?;
        if self.strict_codecs {
            check_codecs(path, builder.metadata())?;
        }
        let mapping = Mapping(self.mapping);
        let ids: Vec<_> = builder.schema().fields().iter().map(|field| mapping.id_of(field)).collect();
        if !ids.is_empty() && ids.iter().all(Option::is_none) {
            return Err(Error::unsupported(format!(
                "The file {path} has no field ids, and the table has no name mapping for it."
            )));
        }
        let wanted = (0..ids.len()).filter(|index| columns.fields.iter().any(|field| Some(field.id) == ids[*index]));
        let projection = ProjectionMask::roots(builder.parquet_schema(), wanted);
        let batch_rows = builder.metadata().row_groups().iter().map(rows_per_batch).min().unwrap_or(MAX_BATCH_ROWS);
        let reader = builder.with_projection(projection).with_batch_size(batch_rows).build();
        let conform = move |stored: RecordBatch| {
            let rows = stored.num_rows();
            columns.batch(
                conform_fields(&StructArray::from(stored), columns.arrow.fields(), mapping, &self.constants)?,
                rows,
            )
        };
        let batches = reader.map_err(|cause| Error::corrupt(path, cause))?;
        Ok(Box::new(batches.map(move |stored| {
            stored.map_err(Error::from).and_then(&conform).map_err(|cause| Error::corrupt(path, cause))
        })))
    }
}

/// Sized by bytes, so that wide rows cannot take much memory.
fn rows_per_batch(group: &RowGroupMetaData) -> usize {
    let sizes = group
        .columns()
        .iter()
        .map(|chunk| chunk.uncompressed_size().max(chunk.unencoded_byte_array_data_bytes().unwrap_or(0)));
    let row_bytes = sizes.fold(0, i64::saturating_add) / group.num_rows().max(1);
    usize::try_from(BATCH_BYTES / row_bytes.max(1)).unwrap_or(1).clamp(1, MAX_BATCH_ROWS)
}

/// A codec's name, if it is one that S3 Tables cannot compact.
pub(super) fn refused_codec(codec: Compression) -> Option<&'static str> {
    match codec {
        Compression::BROTLI(_) => Some("brotli"),
        Compression::LZ4 | Compression::LZ4_RAW => Some("lz4"),
        _ => None,
    }
}

fn check_codecs(path: &str, metadata: &ParquetMetaData) -> Result<()> {
    let mut chunks = metadata.row_groups().iter().flat_map(RowGroupMetaData::columns);
    match chunks.find_map(|chunk| refused_codec(chunk.compression())) {
        Some(codec) => Err(Error::unsupported(format!(
            "The file {path} is compressed with {codec}, which compaction does not support."
        ))),
        None => Ok(()),
    }
}

/// The rows of an Avro file whose fields carry ids. `name` is what errors call it.
pub(crate) fn avro_batches<'a>(name: &'a str, content: Bytes, columns: &'a Columns) -> Result<Batches<'a>> {
    let mut reader = Reader::new(content).map_err(|fault| Error::corrupt(name, fault))?;
    if matches!(&reader.schema.kind, Kind::Record(fields) if fields.iter().any(|field| field.id < 0)) {
        return Err(Error::unsupported(format!("The Avro file {name} has no field ids.")));
    }
    let mut next_batch = move || {
        let records = std::iter::from_fn(|| reader.next_record().transpose()).take(AVRO_BATCH_ROWS);
        let records: Vec<Cell> =
            records.map(|record| record.map(Cell::Record)).collect::<Result<_, _>>().map_err(Error::invalid)?;
        let records: Vec<_> = records.iter().collect();
        let arrays = columns.arrow.fields().iter().map(|field| column(&records, field)).collect::<Result<_>>()?;
        Ok(Some(columns.batch(arrays, records.len())?).filter(|batch| batch.num_rows() > 0))
    };
    Ok(Box::new(std::iter::from_fn(move || {
        next_batch().map_err(|cause: Error| Error::corrupt(name, cause)).transpose()
    })))
}

/// A warehouse file as the Parquet reader wants it.
#[derive(Clone)]
enum Chunks {
    Whole(Bytes),
    Ranged { session: Session, path: String, size: u64 },
}

impl Chunks {
    fn open(session: &Session, path: &str) -> Result<Self> {
        Ok(match session.size(path)? {
            ..=MAX_WHOLE_FILE_BYTES => Self::Whole(session.read(path)?),
            size => Self::Ranged { session: session.clone(), path: path.to_owned(), size },
        })
    }
}

impl Length for Chunks {
    fn len(&self) -> u64 {
        match self {
            Self::Whole(content) => content.len() as u64,
            Self::Ranged { size, .. } => *size,
        }
    }
}

impl ChunkReader for Chunks {
    type T = Box<dyn Read>;

    fn get_read(&self, start: u64) -> Result<Self::T, ParquetError> {
        Ok(match self {
            Self::Whole(content) => {
                let mut cursor = Cursor::new(content.clone());
                cursor.set_position(start);
                Box::new(cursor)
            }
            Self::Ranged { .. } => Box::new(BufReader::new(Tail { file: self.clone(), position: start })),
        })
    }

    fn get_bytes(&self, start: u64, length: usize) -> Result<Bytes, ParquetError> {
        let end = start.checked_add(length as u64).filter(|end| *end <= self.len());
        let end = end.ok_or_else(|| ParquetError::EOF("the file is shorter than its footer says".into()))?;
        match self {
            Self::Whole(content) => content.get_bytes(start, length),
            Self::Ranged { session, path, .. } => {
                session.read_range(path, start..end).map_err(|error| ParquetError::External(error.into()))
            }
        }
    }
}

/// A file from some position on.
struct Tail {
    file: Chunks,
    position: u64,
}

impl Read for Tail {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let left = usize::try_from(self.file.len().saturating_sub(self.position)).unwrap_or(usize::MAX);
        if left == 0 {
            return Ok(0);
        }
        let chunk = self.file.get_bytes(self.position, left.min(buffer.len()))?;
        let length = (&chunk[..]).read(buffer)?;
        self.position += length as u64;
        Ok(length)
    }
}
