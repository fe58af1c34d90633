//! The rules on schemas and transforms that the `iceberg` crate does not enforce.

use std::collections::HashMap;

use iceberg::spec::{NestedField, NestedFieldRef, PrimitiveType, Schema, TableMetadata, Type};
use serde_json::Value;

use super::columns::stands_for;
use super::document::{UNKNOWN_TYPE, entries, names_a_type};
use crate::{Error, Result};

/// Checks a schema that a request supplies, and lower-cases its type names as Iceberg's Java does.
pub(super) fn admit_schema(schema: &mut Value, format_version: u8) -> Result<()> {
    match schema {
        Value::Array(items) => items.iter_mut().try_for_each(|item| admit_schema(item, format_version)),
        Value::Object(members) => {
            let has = |key| members.get(key).is_some_and(|default: &Value| !default.is_null());
            if has("initial-default") || has("write-default") {
                return Err(Error::unsupported("S3 Tables does not support default values for columns."));
            }
            if members.get("type").is_some_and(|name| name == "unknown")
                && members.get("required") == Some(&true.into())
            {
                return Err(Error::invalid("A column of type unknown must be optional."));
            }
            let is_nested = ["fields", "element", "key"].iter().any(|key| members.contains_key(*key));
            for (key, member) in members {
                match member {
                    Value::String(name) if key == "type" && is_nested => admit_nested(name)?,
                    Value::String(name) if names_a_type(key) => admit_primitive(name, format_version)?,
                    _ => admit_schema(member, format_version)?,
                }
            }
            Ok(())
        }
        _ => Ok(()),
    }
}

fn admit_nested(name: &str) -> Result<()> {
    match name {
        "struct" | "list" | "map" => Ok(()),
        _ => Err(Error::invalid(format!("{name} is not a nested Iceberg type."))),
    }
}

fn admit_primitive(name: &mut String, format_version: u8) -> Result<()> {
    name.make_ascii_lowercase();
    let lacking = ["variant", "timestamp_ns", "timestamptz_ns", "geometry", "geography"];
    if lacking.iter().any(|lacking| name.starts_with(lacking)) {
        return Err(Error::unsupported(format!("S3 Tables does not support the type {name}.")));
    }
    let valid = match serde_json::from_value(name.as_str().into()) {
        Ok(PrimitiveType::Decimal { precision, scale }) => {
            (1..=38).contains(&precision) && name.replace(' ', "") == format!("decimal({precision},{scale})")
        }
        Ok(PrimitiveType::Fixed(length)) => {
            i32::try_from(length).is_ok_and(|n| n > 0 && *name == format!("fixed[{n}]"))
        }
        Ok(_) => true,
        Err(_) => name == "unknown" && format_version >= 3,
    };
    if valid {
        return Ok(());
    }
    Err(Error::invalid(format!("{name} is not a type of Iceberg format version {format_version}.")))
}

/// Checks the transforms of a partition spec or sort order that a request supplies.
/// Names that Iceberg does not know are accepted, and kept as given.
pub(super) fn admit_transforms(spec_or_order: &mut Value) -> Result<()> {
    let fields = spec_or_order.get_mut("fields").and_then(Value::as_array_mut).into_iter().flatten();
    for field in fields {
        let Some(Value::String(name)) = field.get_mut("transform") else { continue };
        let lower = name.to_ascii_lowercase();
        match lower.parse() {
            Ok(iceberg::spec::Transform::Bucket(n) | iceberg::spec::Transform::Truncate(n))
                if n == 0 || i32::try_from(n).is_err() =>
            {
                return Err(Error::invalid(format!("The transform {name} needs a positive number.")));
            }
            Ok(_) => *name = lower,
            Err(_) => {}
        }
    }
    Ok(())
}

/// A version 1 manifest finds a partition field by its position, so ids must count up from 1000.
pub(super) fn check_version_1_specs(document: &Value) -> Result<()> {
    let in_order =
        |spec: &Value| entries(&spec["fields"]).iter().zip(1000..).all(|(field, id)| field["field-id"] == id);
    if entries(&document["partition-specs"]).iter().all(in_order) {
        return Ok(());
    }
    Err(Error::invalid("Partition field ids must be sequential in format version 1."))
}

/// Refuses a schema under which the table's existing files could not be read.
pub(super) fn check_evolution(table: &TableMetadata, next: &Schema, has_data: bool) -> Result<()> {
    // A field id means what it last meant, even if its column has since been dropped.
    let mut history: Vec<_> = table.schemas_iter().collect();
    history.sort_by_key(|schema| (schema.schema_id() == table.current_schema_id(), schema.schema_id()));
    let known: HashMap<_, _> = history.into_iter().flat_map(|schema| placed_fields(schema)).collect();

    for (id, (parent, field)) in placed_fields(next) {
        let refuse = |why: String| {
            let name = next.name_by_field_id(id).unwrap_or(&field.name);
            Err(Error::invalid(format!("Invalid schema change for column {name}: {why}.")))
        };
        match known.get(&id) {
            Some((was_in, _)) if *was_in != parent => return refuse("it cannot move to another parent".into()),
            Some((_, was)) if !can_become(&was.field_type, &field.field_type) => {
                return refuse(format!("cannot change its type from {} to {}", was.field_type, field.field_type));
            }
            Some((_, was)) if has_data && field.required && !was.required => {
                return refuse("an optional column cannot become required in a table with data".into());
            }
            None if has_data && field.required && parent.is_none_or(|parent| known.contains_key(&parent)) => {
                return refuse("a required column cannot be added to a table with data".into());
            }
            _ => {}
        }
    }
    Ok(())
}

/// Every field of a schema, outermost first, by id and with the id of its parent.
fn placed_fields(schema: &Schema) -> Vec<(i32, (Option<i32>, &NestedField))> {
    let mut placed: Vec<_> = schema.as_struct().fields().iter().map(|field| (field.id, (None, &**field))).collect();
    let mut next = 0;
    while let Some(&(id, (_, field))) = placed.get(next) {
        placed.extend(children(&field.field_type).into_iter().map(|child| (child.id, (Some(id), &**child))));
        next += 1;
    }
    placed
}

pub(crate) fn children(kind: &Type) -> Vec<&NestedFieldRef> {
    match kind {
        Type::Struct(fields) => fields.fields().iter().collect(),
        Type::List(list) => vec![&list.element_field],
        Type::Map(map) => vec![&map.key_field, &map.value_field],
        Type::Primitive(_) | Type::Variant(_) => Vec::new(),
    }
}

/// The promotions that Iceberg's Java allows.
fn can_become(from: &Type, to: &Type) -> bool {
    use PrimitiveType::{Decimal, Double, Float, Int, Long};
    match (from, to) {
        _ if stands_for(from, UNKNOWN_TYPE) => true,
        (Type::Primitive(from), Type::Primitive(to)) => match (from, to) {
            (Int, Long) | (Float, Double) => true,
            (Decimal { precision, scale }, Decimal { precision: wider, scale: same }) => {
                wider >= precision && scale == same
            }
            _ => from == to,
        },
        (Type::List(from), Type::List(to)) => from.element_field.id == to.element_field.id,
        (Type::Map(from), Type::Map(to)) => {
            (from.key_field.id, from.value_field.id) == (to.key_field.id, to.value_field.id)
        }
        (Type::Struct(_), Type::Struct(_)) | (Type::Variant(_), Type::Variant(_)) => true,
        _ => false,
    }
}
