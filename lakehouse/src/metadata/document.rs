//! Carries metadata JSON into the `iceberg` crate and back without loss.
//!
//! The crate refuses types and transforms that it does not know, drops unknown keys, forgets a
//! version 1 table's tags and branches, and writes lists in random order. So it is given a
//! [`legible`] copy, and what it returns is completed from the original by [`render`].

use std::collections::HashMap;

use iceberg::spec::{TableMetadata, Transform};
use serde_json::{Map, Value, json};

use super::history;
use crate::{Error, Result};

/// What the crate is shown in place of the `unknown` type. No real column can have it.
pub(super) const UNKNOWN_TYPE: &str = "fixed[0]";
/// What it is shown in place of `geometry` and `geography`.
pub(super) const SPATIAL_TYPE: &str = "fixed[4294967296]";
const UNKNOWN_TRANSFORM: &str = "unknown";

/// The lists whose entries are told apart by an id, each with the key of that id.
const LISTS: [(&str, &str); 4] = [
    ("schemas", "schema-id"),
    ("partition-specs", "spec-id"),
    ("sort-orders", "order-id"),
    ("encryption-keys", "key-id"),
];
/// Keys that only version 1 has.
const LEGACY_KEYS: [&str; 2] = ["schema", "partition-spec"];

/// An entry of one of [`LISTS`] as a request worded it, with the id that it ended up with.
pub(super) struct Supplied<'a> {
    pub list: &'static str,
    pub id: Value,
    pub entry: &'a Value,
}

/// A copy of a metadata document that the crate can parse. It has no logs to speak of: the crate
/// would check them against the system clock, so commits keep them themselves.
pub(super) fn legible(document: &Value) -> Value {
    let mut copy = document.clone();
    let Some(top) = copy.as_object_mut() else { return copy };
    if document["format-version"] == 1 {
        present_as_version_2(top);
    }
    top.remove("metadata-log");
    let current = document["current-snapshot-id"].as_i64().filter(|id| *id != -1);
    let log = current.iter().map(|id| json!({"snapshot-id": id, "timestamp-ms": 0})).collect();
    top.insert("snapshot-log".into(), Value::Array(log));
    for list in ["schemas", "partition-specs", "sort-orders"] {
        top.get_mut(list).into_iter().for_each(mask);
    }
    let snapshots = top.get_mut("snapshots").and_then(Value::as_array_mut).into_iter().flatten();
    snapshots.for_each(complete_snapshot);
    copy
}

/// The crate's view of a [`legible`] document.
pub(super) fn parse(legible: Value) -> Result<TableMetadata, String> {
    serde_json::from_value(legible).map_err(|cause| {
        // The crate tries each version's layout in turn, and cannot say what failed to fit.
        let cause = cause.to_string();
        if cause.contains("untagged enum") { "it is not Iceberg table metadata".to_owned() } else { cause }
    })
}

/// Adds what a snapshot written under version 1 may lack.
pub(super) fn complete_snapshot(snapshot: &mut Value) {
    if let Some(snapshot) = snapshot.as_object_mut() {
        snapshot.retain(|_, member| !member.is_null());
        snapshot.entry("sequence-number").or_insert(json!(0));
        snapshot.entry("summary").or_insert(json!({"operation": "append"}));
        if snapshot.contains_key("manifests") {
            snapshot.entry("manifest-list").or_insert(json!(""));
        }
    }
}

fn present_as_version_2(top: &mut Map<String, Value>) {
    top.insert("format-version".into(), json!(2));
    if !top.contains_key("schemas")
        && let Some(Value::Object(mut schema)) = top.get("schema").cloned()
    {
        top.insert("current-schema-id".into(), schema.entry("schema-id").or_insert(json!(0)).clone());
        top.insert("schemas".into(), json!([schema]));
    }
    let mut fields = top.get("partition-spec").and_then(Value::as_array).cloned().unwrap_or_default();
    for (field, id) in fields.iter_mut().filter_map(Value::as_object_mut).zip(1000..) {
        field.entry("field-id").or_insert(json!(id));
    }
    let defaults = [
        ("table-uuid", json!(uuid::Uuid::nil().to_string())),
        ("last-sequence-number", json!(0)),
        ("last-partition-id", json!(999 + fields.len())),
        ("partition-specs", json!([{"spec-id": 0, "fields": fields}])),
        ("default-spec-id", json!(0)),
        ("sort-orders", json!([])),
        ("default-sort-order-id", json!(0)),
    ];
    for (key, default) in defaults {
        top.entry(key).or_insert(default);
    }
}

/// Replaces the types and transforms that the crate cannot parse, in a schema, spec or sort order.
pub(super) fn mask(value: &mut Value) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(mask),
        Value::Object(members) => {
            for (key, member) in members {
                match member.as_str().and_then(|name| stand_in(key, name)) {
                    Some(stand_in) => *member = stand_in.into(),
                    None => mask(member),
                }
            }
        }
        _ => {}
    }
}

fn stand_in(key: &str, name: &str) -> Option<&'static str> {
    match key {
        "transform" => name.parse::<Transform>().is_err().then_some(UNKNOWN_TRANSFORM),
        _ if !names_a_type(key) => None,
        _ if name == "unknown" => Some(UNKNOWN_TYPE),
        _ => (name.starts_with("geometry") || name.starts_with("geography")).then_some(SPATIAL_TYPE),
    }
}

/// Whether a key within a schema holds a type.
pub(super) fn names_a_type(key: &str) -> bool {
    matches!(key, "type" | "element" | "key" | "value")
}

/// Gives `rendered` back the keys and masked names that it lost on its way through the crate.
pub(super) fn restore(rendered: &mut Value, original: &Value) {
    match (rendered, original) {
        (Value::Object(rendered), Value::Object(original)) => {
            for (key, member) in original.iter().filter(|(_, member)| !member.is_null()) {
                match (rendered.get_mut(key), member.as_str()) {
                    (Some(kept), Some(name)) if stand_in(key, name).is_some() => *kept = member.clone(),
                    (Some(kept), _) => restore(kept, member),
                    (None, _) => _ = rendered.insert(key.clone(), member.clone()),
                }
            }
        }
        (Value::Array(rendered), Value::Array(original)) => {
            rendered.iter_mut().zip(original).for_each(|(kept, item)| restore(kept, item));
        }
        _ => {}
    }
}

/// Whether a top-level member belongs to the [layout](super::layout).
pub(super) fn is_layout(key: &str) -> bool {
    key != "properties" && !history::MEMBERS.contains(&key)
}

/// The layout's members for `table`, keeping whatever of `previous` and `supplied` the crate dropped.
pub(super) fn render(table: &TableMetadata, version: u8, previous: &Value, supplied: &[Supplied]) -> Result<Value> {
    let mut rendered = serde_json::to_value(table).map_err(Error::invalid)?;
    for (list, id_key) in LISTS {
        let entries = rendered[list].take();
        rendered[list] = merge_list(entries, (list, id_key), &previous[list], supplied);
    }
    rendered["format-version"] = version.into();
    if version == 1 {
        rendered["schema"] = entry(&rendered["schemas"], "schema-id", table.current_schema_id()).clone();
        let spec = entry(&rendered["partition-specs"], "spec-id", table.default_partition_spec_id());
        rendered["partition-spec"] = spec["fields"].clone();
    }

    let Value::Object(mut top) = rendered else { return Err(Error::invalid("Table metadata must be an object.")) };
    for (key, member) in previous.as_object().into_iter().flatten() {
        if !top.contains_key(key) && !LEGACY_KEYS.contains(&key.as_str()) {
            top.insert(key.clone(), member.clone());
        }
    }
    top.retain(|key, member| is_layout(key) && (key != "encryption-keys" || *member != json!([])));
    Ok(Value::Object(top))
}

/// The entries of a JSON list, or none if it is absent.
pub(crate) fn entries(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}

fn entry<'a>(list: &'a Value, id_key: &str, id: i32) -> &'a Value {
    entries(list).iter().find(|entry| entry[id_key] == id).unwrap_or(&Value::Null)
}

/// Entries that were there before keep their text and order. New ones follow, in request order.
fn merge_list(rendered: Value, (list, id_key): (&str, &str), previous: &Value, supplied: &[Supplied]) -> Value {
    let Value::Array(rendered) = rendered else { return json!([]) };
    let mut remaining: HashMap<Value, Value> =
        rendered.into_iter().map(|entry| (entry[id_key].clone(), entry)).collect();
    let kept = entries(previous).iter().filter(|entry| remaining.remove(&entry[id_key]).is_some());
    let mut merged: Vec<_> = kept.cloned().collect();
    for Supplied { id, entry: original, .. } in supplied.iter().filter(|supplied| supplied.list == list) {
        let Some(mut entry) = remaining.remove(id) else { continue };
        restore(&mut entry, original);
        if let Some(ids) = entry.get_mut("identifier-field-ids").and_then(Value::as_array_mut) {
            ids.sort_by_key(Value::as_i64);
        }
        merged.push(entry);
    }
    let mut implied: Vec<_> = remaining.into_values().collect();
    implied.sort_by_key(|entry| entry[id_key].as_i64());
    merged.extend(implied);
    Value::Array(merged)
}
