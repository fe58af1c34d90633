//! Fits what a Parquet file holds to the table's schema as it is now: columns are matched by
//! field id at every depth, widened, and filled in where the file is older than they are.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef, ListArray, MapArray, StructArray, new_null_array};
use arrow_cast::CastOptions;
use arrow_schema::{DataType, Field, Fields};
use serde_json::Value;

use super::cells::{field_id, to_array};
use crate::cell::Record;
use crate::metadata::entries;
use crate::{Error, Result};

/// The part of `schema.name-mapping.default` for one level of a file without field ids.
#[derive(Clone, Copy)]
pub(super) struct Mapping<'a>(pub &'a Value);

impl Mapping<'_> {
    pub fn id_of(self, field: &Field) -> Option<i32> {
        field_id(field).or_else(|| self.entry(field.name())["field-id"].as_i64()?.try_into().ok())
    }

    fn inside(self, name: &str) -> Self {
        Self(&self.entry(name)["fields"])
    }
}

impl<'a> Mapping<'a> {
    fn entry(self, name: &str) -> &'a Value {
        let named = |entry: &&Value| entries(&entry["names"]).iter().any(|known| known == name);
        entries(self.0).iter().find(named).unwrap_or(&Value::Null)
    }
}

/// The arrays for `wanted`. A field that the file lacks takes its value in `constants`, or null.
pub(super) fn conform_fields(
    stored: &StructArray,
    wanted: &Fields,
    mapping: Mapping,
    constants: &Record,
) -> Result<Vec<ArrayRef>> {
    let ids: Vec<_> = stored.fields().iter().map(|field| mapping.id_of(field)).collect();
    let conformed = wanted.iter().map(|field| {
        let id = field_id(field);
        if let Some(index) = ids.iter().position(|stored_id| *stored_id == id) {
            let mapping = mapping.inside(stored.fields()[index].name());
            return conform(stored.column(index), field.data_type(), mapping, constants);
        }
        match id.map(|id| constants.get(id)).filter(|constant| !constant.is_null()) {
            Some(constant) => to_array(&vec![constant; stored.len()], field.data_type()),
            None => Ok(new_null_array(field.data_type(), stored.len())),
        }
    });
    conformed.collect()
}

fn conform(stored: &ArrayRef, wanted: &DataType, mapping: Mapping, constants: &Record) -> Result<ArrayRef> {
    let nulls = stored.nulls().cloned();
    Ok(match (stored.data_type(), wanted) {
        (same, _) if same == wanted => stored.clone(),
        (DataType::Struct(_), DataType::Struct(fields)) => {
            let children = conform_fields(stored.as_struct(), fields, mapping, constants)?;
            Arc::new(StructArray::try_new_with_length(fields.clone(), children, nulls, stored.len())?)
        }
        (DataType::List(_), DataType::List(element)) => {
            let list = stored.as_list::<i32>();
            let values = conform(list.values(), element.data_type(), mapping.inside("element"), constants)?;
            Arc::new(ListArray::try_new(element.clone(), list.offsets().clone(), values, nulls)?)
        }
        (DataType::Map(..), DataType::Map(entry, sorted)) if let DataType::Struct(parts) = entry.data_type() => {
            let map = stored.as_map();
            let children = map.entries().columns().iter().zip(parts);
            let children =
                children.map(|(child, part)| conform(child, part.data_type(), mapping.inside(part.name()), constants));
            let entries = StructArray::try_new(parts.clone(), children.collect::<Result<_>>()?, None)?;
            Arc::new(MapArray::try_new(entry.clone(), map.offsets().clone(), entries, nulls, *sorted)?)
        }
        (from, to) if widens(from, to) => {
            arrow_cast::cast_with_options(stored, to, &CastOptions { safe: false, ..CastOptions::default() })?
        }
        (from, to) => return Err(Error::unsupported(format!("a column of type {from} cannot be read as {to}"))),
    })
}

/// Arrow would cast far more than this, and change values that engines refuse to read.
fn widens(from: &DataType, to: &DataType) -> bool {
    use DataType::{
        Binary, Decimal128, FixedSizeBinary, Float32, Float64, Int32, Int64, LargeBinary, Null, Time32, Time64,
        Timestamp, Utf8,
    };
    match (from, to) {
        (Decimal128(_, scale), Decimal128(_, same)) => scale == same,
        (_, Int32 | Int64) => from.is_integer() || *from == Null,
        (Null, _)
        | (Float32, Float64)
        | (Time32(_) | Time64(_), Time64(_))
        | (Timestamp(..), Timestamp(..))
        | (Binary | Utf8 | FixedSizeBinary(_), LargeBinary | Utf8 | FixedSizeBinary(_)) => true,
        _ => false,
    }
}
