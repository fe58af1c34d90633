//! A commit: requirements checked and updates applied, without I/O.

use std::collections::{HashMap, HashSet};

use iceberg::spec::{MAIN_BRANCH, Schema, TableMetadata, TableMetadataBuilder};
use iceberg::{TableRequirement, TableUpdate};
use serde_json::{Value, json};

use super::document::{self, Supplied, entries};
use super::schema_rules::{admit_schema, admit_transforms, check_evolution, check_version_1_specs};
use super::{Metadata, requested_version, supported_version};
use crate::{Error, Result};

const DEFAULT_PREVIOUS_VERSIONS: usize = 100;

/// The requirements and updates of the REST catalog's CommitTableRequest.
#[derive(Debug)]
pub struct Commit {
    requirements: Vec<TableRequirement>,
    updates: Vec<Value>,
}

impl Commit {
    /// Reads a CommitTableRequest.
    ///
    /// # Errors
    /// `Invalid` if either list is absent or a requirement is unknown.
    pub fn from_rest(request: &Value) -> Result<Self> {
        let list = |name: &str| {
            request[name].as_array().ok_or_else(|| Error::invalid(format!("A commit needs a list of {name}.")))
        };
        let requirements = list("requirements")?.iter().map(|requirement| {
            serde_json::from_value(requirement.clone())
                .map_err(|cause| Error::invalid(format!("Invalid requirement: {cause}")))
        });
        Ok(Self { requirements: requirements.collect::<Result<_>>()?, updates: list("updates")?.clone() })
    }
}

impl Metadata {
    /// The metadata file that follows this one in the warehouse at `root`, not yet written,
    /// or `None` if the commit changes nothing.
    ///
    /// # Errors
    /// `Conflict` if a requirement fails or a snapshot is stale; else `Invalid`, `Unsupported` or `TooLarge`.
    pub fn commit(&self, commit: &Commit, root: &str, now_ms: i64) -> Result<Option<Self>> {
        for requirement in &commit.requirements {
            requirement.check(Some(&self.table)).map_err(Error::refused)?;
        }
        let mut draft = Draft::new(self);
        let mut builder = self.table.clone().into_builder(None);
        for update in &commit.updates {
            builder = draft.apply(builder, update.clone())?;
        }
        let table = builder.build().map_err(Error::refused)?.metadata;
        draft.check_schemas(&table)?;

        let supplied: Vec<_> =
            draft.applied.iter().filter_map(|(update, json)| supplied(update, json, &table)).collect();
        let mut next = document::render(&table, draft.format_version, &self.document, &supplied)?;
        if draft.added_snapshots.is_empty()
            && next == document::render(&self.table, self.format_version, &self.document, &[])?
        {
            return Ok(None);
        }
        if draft.format_version == 1 {
            check_version_1_specs(&next)?;
        } else {
            next["last-sequence-number"] = draft.last_sequence_number.into();
        }
        draft.keep_logs(&mut next, &table, now_ms);
        Self::numbered(root, self.next_version(), next).map(Some)
    }
}

/// What a commit has done so far, as far as the crate's builder does not tell.
struct Draft<'a> {
    base: &'a Metadata,
    format_version: u8,
    last_sequence_number: i64,
    next_row_id: u64,
    /// The sequence number of each snapshot added.
    added_snapshots: HashMap<i64, i64>,
    /// Whether `main` was removed, which is how REPLACE TABLE starts afresh.
    replaces_table: bool,
    applied: Vec<(TableUpdate, Value)>,
}

impl<'a> Draft<'a> {
    fn new(base: &'a Metadata) -> Self {
        Self {
            base,
            format_version: base.format_version,
            last_sequence_number: base.table.last_sequence_number(),
            next_row_id: base.table.next_row_id(),
            added_snapshots: HashMap::new(),
            replaces_table: false,
            applied: Vec::new(),
        }
    }

    fn apply(&mut self, mut builder: TableMetadataBuilder, mut json: Value) -> Result<TableMetadataBuilder> {
        let action = json["action"].as_str().ok_or_else(|| Error::invalid("An update needs an action."))?.to_owned();
        match action.as_str() {
            "upgrade-format-version" => {
                let version =
                    json["format-version"].as_i64().ok_or_else(|| Error::invalid("Invalid format-version."))?;
                return self.upgrade(builder, supported_version(version)?);
            }
            "set-properties" => {
                let updates = json["updates"].as_object_mut();
                if let Some(version) = updates.and_then(|updates| updates.remove("format-version")) {
                    builder = self.upgrade(builder, requested_version(version.as_str().unwrap_or_default())?)?;
                }
            }
            // Version 1 has no sequence numbers, whatever the writer sends.
            "add-snapshot" if self.format_version == 1 => {
                json["snapshot"].as_object_mut().map(|snapshot| snapshot.shift_remove("sequence-number"));
            }
            "add-schema" => admit_schema(&mut json["schema"], self.format_version)?,
            "add-spec" => admit_transforms(&mut json["spec"])?,
            "add-sort-order" => admit_transforms(&mut json["sort-order"])?,
            _ => {}
        }
        let mut legible = json.clone();
        match action.as_str() {
            "add-schema" | "add-spec" | "add-sort-order" => document::mask(&mut legible),
            "add-snapshot" => self.admit_snapshot(&mut legible["snapshot"])?,
            _ => {}
        }
        let mut update = serde_json::from_value(legible)
            .map_err(|cause| Error::invalid(format!("Invalid {action} update: {cause}")))?;
        builder = self.guard(builder, &mut update)?;
        self.applied.push((update.clone(), json));
        update.apply(builder).map_err(Error::refused)
    }

    fn upgrade(&mut self, builder: TableMetadataBuilder, version: u8) -> Result<TableMetadataBuilder> {
        if version < self.format_version {
            return Err(Error::invalid(format!(
                "Cannot downgrade format version {} to {version}.",
                self.format_version
            )));
        }
        self.format_version = version;
        match version {
            3 => builder.upgrade_format_version(iceberg::spec::FormatVersion::V3).map_err(Error::refused),
            _ => Ok(builder),
        }
    }

    /// Appends that race on different branches choose the same sequence number, and both must land.
    /// Only the order along one line of ancestors decides which deletes apply, so that is what is
    /// checked. The crate wants numbers that always rise, and is shown one.
    fn admit_snapshot(&mut self, snapshot: &mut Value) -> Result<()> {
        document::complete_snapshot(snapshot);
        let (Some(id), Some(number)) = (snapshot["snapshot-id"].as_i64(), snapshot["sequence-number"].as_i64()) else {
            return Err(Error::invalid("A snapshot needs a snapshot-id and a sequence-number."));
        };
        let plausible = |value: Option<i64>| value.is_some_and(|value| (0..i64::MAX / 2).contains(&value));
        if id == -1 || !plausible(Some(number)) || !plausible(snapshot["timestamp-ms"].as_i64()) {
            return Err(Error::invalid("A snapshot's id, sequence-number or timestamp-ms is out of range."));
        }
        if self.base.table.snapshot_by_id(id).is_some() {
            return Err(Error::invalid(format!("Snapshot {id} already exists.")));
        }
        if self.format_version > 1 {
            if let Some(parent) = snapshot["parent-snapshot-id"].as_i64()
                && number <= self.sequence_number_of(parent)
            {
                let last = self.last_sequence_number;
                return Err(Error::conflict(format!(
                    "Cannot add snapshot with sequence number {number} older than last sequence number {last}"
                )));
            }
            self.last_sequence_number = self.last_sequence_number.max(number);
        }
        if let (3, Some(first)) = (self.format_version, snapshot["first-row-id"].as_u64()) {
            if first < self.next_row_id {
                let next = self.next_row_id;
                return Err(Error::conflict(format!(
                    "Cannot add a snapshot, first-row-id is behind table next-row-id: {first} < {next}"
                )));
            }
            self.next_row_id = self.next_row_id.saturating_add(snapshot["added-rows"].as_u64().unwrap_or(0));
        }
        self.added_snapshots.insert(id, number);
        let rising = self.base.table.last_sequence_number().saturating_add_unsigned(self.applied.len() as u64 + 1);
        snapshot["sequence-number"] = rising.into();
        Ok(())
    }

    /// Of a snapshot that the table no longer has, the highest that it could have been.
    fn sequence_number_of(&self, id: i64) -> i64 {
        let stored = self.base.table.snapshot_by_id(id).map(|snapshot| snapshot.sequence_number());
        stored.or_else(|| self.added_snapshots.get(&id).copied()).unwrap_or(self.last_sequence_number)
    }

    /// Refuses what the crate would allow, and does what it would leave undone.
    fn guard(&mut self, builder: TableMetadataBuilder, update: &mut TableUpdate) -> Result<TableMetadataBuilder> {
        let table = &self.base.table;
        match update {
            TableUpdate::AssignUuid { uuid } if *uuid != table.uuid() && !table.uuid().is_nil() => {
                return Err(Error::invalid("A table's UUID cannot be changed."));
            }
            TableUpdate::SetLocation { location } if location.trim_end_matches('/') != table.location() => {
                return Err(Error::invalid("A table's location cannot be changed."));
            }
            TableUpdate::SetSnapshotRef { ref_name, reference }
                if ref_name == MAIN_BRANCH && !reference.is_branch() =>
            {
                return Err(Error::invalid("The reference main must be a branch."));
            }
            TableUpdate::RemoveSnapshotRef { ref_name } if ref_name == MAIN_BRANCH => self.replaces_table = true,
            // The crate compares identifier fields in hash order, which only a clone is sure to share.
            TableUpdate::AddSchema { schema } => {
                if let Some(existing) = table.schemas_iter().find(|existing| same_schema(existing, schema)) {
                    *schema = Schema::clone(existing);
                }
            }
            TableUpdate::RemoveSnapshots { snapshot_ids } => {
                let forget = |builder: TableMetadataBuilder, id: &i64| {
                    builder.remove_statistics(*id).remove_partition_statistics(*id)
                };
                return Ok(snapshot_ids.iter().fold(builder, forget));
            }
            _ => {}
        }
        Ok(builder)
    }

    fn check_schemas(&self, next: &TableMetadata) -> Result<()> {
        let table = &self.base.table;
        let newly_current = |id| id == next.current_schema_id() && id != table.current_schema_id();
        next.schemas_iter()
            .filter(|schema| newly_current(schema.schema_id()) || table.schema_by_id(schema.schema_id()).is_none())
            .filter(|_| !self.replaces_table)
            .try_for_each(|schema| check_evolution(table, schema))
    }

    fn keep_logs(&self, next: &mut Value, table: &TableMetadata, now_ms: i64) {
        // Readers refuse logs that run backwards, whatever the writers' clocks said.
        let added = self.added_snapshots.keys().filter_map(|id| table.snapshot_by_id(*id));
        let earliest = now_ms.max(self.base.table.last_updated_ms());
        let updated_ms = added.map(|snapshot| snapshot.timestamp_ms()).fold(earliest, i64::max);
        next["last-updated-ms"] = updated_ms.into();

        // History before a removed snapshot has a gap, which would mislead time travel.
        let log = entries(&next["snapshot-log"]);
        let is_gone = |entry: &Value| entry["snapshot-id"].as_i64().is_none_or(|id| table.snapshot_by_id(id).is_none());
        let mut log = log[log.iter().rposition(is_gone).map_or(0, |gap| gap + 1)..].to_vec();
        if let Some(current) = table.current_snapshot()
            && table.current_snapshot_id() != self.base.table.current_snapshot_id()
        {
            let is_new = self.added_snapshots.contains_key(&current.snapshot_id());
            let timestamp_ms = if is_new { current.timestamp_ms() } else { updated_ms };
            log.push(json!({"timestamp-ms": timestamp_ms, "snapshot-id": current.snapshot_id()}));
        }
        next["snapshot-log"] = log.into();

        let mut log = entries(&next["metadata-log"]).to_vec();
        log.push(json!({"timestamp-ms": self.base.table.last_updated_ms(), "metadata-file": self.base.location}));
        let limit = table.properties().get("write.metadata.previous-versions-max").and_then(|text| text.parse().ok());
        log.drain(..log.len().saturating_sub(limit.unwrap_or(DEFAULT_PREVIOUS_VERSIONS).max(1)));
        next["metadata-log"] = log.into();
    }
}

fn same_schema(a: &Schema, b: &Schema) -> bool {
    let identifiers = |schema: &Schema| schema.identifier_field_ids().collect::<HashSet<_>>();
    a.as_struct() == b.as_struct() && identifiers(a) == identifiers(b)
}

/// The list entry that an update supplied, and the id under which `table` now holds it.
fn supplied<'a>(update: &TableUpdate, json: &'a Value, table: &TableMetadata) -> Option<Supplied<'a>> {
    let (list, member, id) = match update {
        TableUpdate::AddSchema { schema } => {
            let stored = table.schemas_iter().find(|stored| same_schema(stored, schema))?;
            ("schemas", "schema", stored.schema_id().into())
        }
        TableUpdate::AddSpec { spec } => {
            let wanted = || spec.fields().iter().map(|field| (field.source_id, &field.name, field.transform));
            let stored = table.partition_specs_iter().find(|stored| {
                stored.fields().iter().map(|field| (field.source_id, &field.name, field.transform)).eq(wanted())
            })?;
            ("partition-specs", "spec", stored.spec_id().into())
        }
        TableUpdate::AddSortOrder { sort_order } => {
            let stored = table.sort_orders_iter().find(|stored| stored.fields == sort_order.fields)?;
            ("sort-orders", "sort-order", stored.order_id.into())
        }
        TableUpdate::AddSnapshot { snapshot } => ("snapshots", "snapshot", snapshot.snapshot_id().into()),
        TableUpdate::SetStatistics { statistics } => ("statistics", "statistics", statistics.snapshot_id.into()),
        TableUpdate::SetPartitionStatistics { partition_statistics } => {
            ("partition-statistics", "partition-statistics", partition_statistics.snapshot_id.into())
        }
        TableUpdate::AddEncryptionKey { encryption_key } => {
            ("encryption-keys", "encryption-key", encryption_key.key_id().into())
        }
        _ => return None,
    };
    Some(Supplied { list, id, entry: &json[member] })
}
