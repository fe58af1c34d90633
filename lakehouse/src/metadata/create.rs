//! A new table's first metadata file.

use std::collections::{BTreeMap, HashMap, HashSet};

use iceberg::spec::{
    FormatVersion, SortOrder, TableMetadata, TableMetadataBuilder, TableProperties, UnboundPartitionSpec,
};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::document::{self, Supplied, entries};
use super::history::History;
use super::layout::Layout;
use super::revision::Parts;
use super::schema_rules::{admit_schema, admit_transforms};
use super::{Revision, requested_version};
use crate::{Error, Result};

const DEFAULT_FORMAT_VERSION: u8 = 2;

/// The checked schema, partition spec, sort order and properties of a table to be created.
#[derive(Debug)]
pub struct TableDefinition {
    /// The first metadata file's layout, but for its location.
    layout: Value,
    format_version: u8,
    properties: BTreeMap<String, String>,
}

impl TableDefinition {
    /// From `metadata.iceberg` of S3 Tables' CreateTable, spelled as on the wire.
    ///
    /// # Errors
    /// `Invalid`, with AWS's own message. That says little, so the cause is logged.
    pub fn from_s3tables(iceberg: &Value) -> Result<Self> {
        let schema = match (&iceberg["schema"], &iceberg["schemaV2"]) {
            (Value::Null, full) => Ok(full.clone()),
            (flat, Value::Null) => schema_from_flat(flat),
            _ => return Err(Error::invalid("Both 'schema' and 'schemaV2' were specified. Specify only one of them.")),
        };
        schema
            .and_then(|schema| {
                Self::new(schema, &iceberg["partitionSpec"], &iceberg["writeOrder"], &iceberg["properties"])
            })
            .map_err(|cause| {
                tracing::info!(cause = ?cause.to_string(), "CreateTable's metadata is not valid");
                Error::invalid("The specified metadata is not valid")
            })
    }

    /// From the REST catalog's CreateTableRequest.
    /// Its `name`, `location` and `stage-create` are the caller's to judge.
    ///
    /// # Errors
    /// `Invalid` or `Unsupported`.
    pub fn from_rest(request: &Value) -> Result<Self> {
        Self::new(
            request["schema"].clone(),
            &request["partition-spec"],
            &request["write-order"],
            &request["properties"],
        )
    }

    /// The table's first metadata file, for the warehouse at `root`. It is not yet written.
    pub fn first_metadata(mut self, root: &str, now_ms: i64) -> Result<Revision> {
        self.layout["location"] = root.into();
        let (layout, history) = (Layout::of(&self.layout, self.format_version)?, History::beginning_at(now_ms));
        Revision::numbered(root, 0, Parts { layout, properties: self.properties, history })
    }

    fn new(mut schema: Value, spec: &Value, order: &Value, properties: &Value) -> Result<Self> {
        if !schema["fields"].is_array() {
            return Err(Error::invalid("A table needs a schema with a list of fields."));
        }
        let (version, properties) = version_and_properties(properties)?;
        admit_schema(&mut schema, version)?;
        let mut spec = json!({"fields": fields_of(spec, "partition spec")?});
        let mut order =
            json!({"order-id": order["order-id"].as_i64().unwrap_or(1), "fields": fields_of(order, "write order")?});
        admit_transforms(&mut spec)?;
        admit_transforms(&mut order)?;
        if order["order-id"] == 0 && !entries(&order["fields"]).is_empty() {
            return Err(Error::invalid("Sort order id 0 is reserved for the unsorted order."));
        }

        let table = build(&schema, &spec, &order, version)?;
        let supplied = [
            Supplied { list: "schemas", id: table.current_schema_id().into(), entry: &schema },
            Supplied { list: "partition-specs", id: table.default_partition_spec_id().into(), entry: &spec },
            Supplied { list: "sort-orders", id: table.default_sort_order_id().into(), entry: &order },
        ];
        let layout = document::render(&table, version, &Value::Null, &supplied)?;
        Ok(Self { layout, format_version: version, properties })
    }
}

/// Renumbers the fields and checks that the spec and the order fit the schema.
fn build(schema: &Value, spec: &Value, order: &Value, version: u8) -> Result<TableMetadata> {
    let builder = TableMetadataBuilder::new(
        parse(schema, "schema")?,
        parse::<UnboundPartitionSpec>(spec, "partition spec")?,
        parse::<SortOrder>(order, "write order")?,
        String::new(),
        if version == 3 { FormatVersion::V3 } else { FormatVersion::V2 },
        HashMap::new(),
    );
    let built = builder.and_then(|builder| builder.assign_uuid(uuid::Uuid::new_v4()).build());
    Ok(built.map_err(Error::refused)?.metadata)
}

fn parse<T: DeserializeOwned>(value: &Value, what: &str) -> Result<T> {
    let mut masked = value.clone();
    document::mask(&mut masked);
    serde_json::from_value(masked).map_err(|cause| Error::invalid(format!("The {what} is not valid: {cause}")))
}

fn fields_of<'a>(spec_or_order: &'a Value, what: &str) -> Result<&'a [Value]> {
    if spec_or_order.is_null() || spec_or_order["fields"].is_array() {
        return Ok(entries(&spec_or_order["fields"]));
    }
    Err(Error::invalid(format!("The {what} needs a list of fields.")))
}

/// As in Iceberg's Java, `format-version` takes effect and no reserved property is stored.
fn version_and_properties(given: &Value) -> Result<(u8, BTreeMap<String, String>)> {
    let properties: Option<BTreeMap<String, String>> = serde_json::from_value(given.clone())
        .map_err(|cause| Error::invalid(format!("The properties are not valid: {cause}")))?;
    let mut properties = properties.unwrap_or_default();
    let version =
        properties.get("format-version").map_or(Ok(DEFAULT_FORMAT_VERSION), |text| requested_version(text))?;
    properties.retain(|key, _| !TableProperties::RESERVED_PROPERTIES.contains(&key.as_str()));
    properties.entry("write.parquet.compression-codec".into()).or_insert_with(|| "zstd".into());
    Ok((version, properties))
}

/// Turns CreateTable's `schema`, whose ids and `required` are optional, into an Iceberg schema.
/// A field without an id takes its position, or the next number that no other field has.
fn schema_from_flat(flat: &Value) -> Result<Value> {
    let fields = flat["fields"].as_array().ok_or_else(|| Error::invalid("The schema has no fields."))?;
    let mut taken: HashSet<i64> = fields.iter().filter_map(|field| field["id"].as_i64()).collect();
    let mut next_free = 0;
    let mut full = Vec::with_capacity(fields.len());
    for (field, position) in fields.iter().zip(1..) {
        if !field["type"].is_string() {
            return Err(Error::invalid("Only schemaV2 can hold nested types."));
        }
        let id = field["id"].as_i64().unwrap_or_else(|| {
            next_free = next_free.max(position);
            while !taken.insert(next_free) {
                next_free += 1;
            }
            next_free
        });
        let required = field["required"].as_bool().unwrap_or(false);
        full.push(json!({"id": id, "name": field["name"], "required": required, "type": field["type"]}));
    }
    Ok(json!({"type": "struct", "fields": full}))
}
