//! Data and delete files: read by field id into Arrow, and written as Parquet.

mod cells;
mod conform;
mod deletes;
mod read;
mod scan;
mod statistics;
mod write;

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef, RecordBatch, RecordBatchOptions};
use arrow_schema::{DataType, Schema, SchemaRef};
use iceberg::arrow::type_to_arrow_type;
use iceberg::spec::{NestedFieldRef, PrimitiveType, StructType, Transform, Type};
use iceberg::transform::create_transform_function;

pub(crate) use self::cells::cell_at;
pub(crate) use self::deletes::{Deletes, PATH_COLUMN, position_columns};
pub(crate) use self::read::{Batches, Source, avro_batches};
pub(crate) use self::scan::Scan;
pub(crate) use self::statistics::Bounds;
pub(crate) use self::write::{DataWriter, Layout, RollingWriter};
use crate::{Error, Result};

/// The columns of a batch, as Iceberg and as Arrow see them.
#[derive(Clone)]
pub(crate) struct Columns {
    pub fields: Vec<NestedFieldRef>,
    pub arrow: SchemaRef,
}

impl Columns {
    pub fn new(fields: Vec<NestedFieldRef>) -> Result<Self> {
        match type_to_arrow_type(&StructType::new(fields.clone()).into()).map_err(Error::refused)? {
            DataType::Struct(arrow) => Ok(Self { fields, arrow: Arc::new(Schema::new(arrow)) }),
            other => Err(Error::unsupported(format!("A schema cannot be {other}."))),
        }
    }

    pub fn batch(&self, arrays: Vec<ArrayRef>, rows: usize) -> Result<RecordBatch> {
        let options = RecordBatchOptions::new().with_row_count(Some(rows));
        Ok(RecordBatch::try_new_with_options(self.arrow.clone(), arrays, &options)?)
    }

    /// A partition or sort field's values: `transform` applied to the field `id`.
    pub fn transformed(&self, batch: &RecordBatch, id: i32, transform: Transform) -> Result<ArrayRef> {
        let source = descend(&self.fields, batch.columns(), id)?;
        let mut source = source
            .ok_or_else(|| Error::unsupported(format!("The schema has no field {id} to sort or partition by.")))?;
        // The crate maps binary columns to a type that its own `truncate` refuses.
        if *source.data_type() == DataType::LargeBinary {
            source = arrow_cast::cast(&source, &DataType::Binary)?;
        }
        create_transform_function(&transform).and_then(|function| function.transform(source)).map_err(Error::refused)
    }
}

/// The values of field `id`, looked for through structs. They are null wherever a parent is.
fn descend(fields: &[NestedFieldRef], arrays: &[ArrayRef], id: i32) -> Result<Option<ArrayRef>> {
    for (field, array) in fields.iter().zip(arrays) {
        if field.id == id {
            return Ok(Some(array.clone()));
        }
        if let (Type::Struct(inner), Some(parent)) = (&*field.field_type, array.as_struct_opt())
            && let Some(found) = descend(inner.fields(), parent.columns(), id)?
        {
            let absent = (0..parent.len()).map(|row| Some(parent.is_null(row))).collect();
            return Ok(Some(arrow_select::nullif::nullif(&found, &absent)?));
        }
    }
    Ok(None)
}

/// The primitive fields that are not inside a list or a map, with their dotted names.
fn scalar_fields(fields: &[NestedFieldRef]) -> Vec<(i32, String, PrimitiveType)> {
    let within = |field: &NestedFieldRef| match &*field.field_type {
        Type::Primitive(kind) => vec![(field.id, field.name.clone(), kind.clone())],
        Type::Struct(inner) => scalar_fields(inner.fields())
            .into_iter()
            .map(|(id, name, kind)| (id, format!("{}.{name}", field.name), kind))
            .collect(),
        _ => Vec::new(),
    };
    fields.iter().flat_map(within).collect()
}
