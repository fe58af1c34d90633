//! The part of a metadata file that seldom changes: its identity, schemas, specs, sort orders and keys.

use std::collections::HashSet;
use std::sync::Arc;

use iceberg::TableUpdate;
use iceberg::spec::{FormatVersion, Schema, TableMetadata, TableMetadataBuilder};
use serde_json::Value;

use super::document::{self, Supplied};
use super::schema_rules::{check_evolution, check_version_1_specs};
use crate::{Error, Result};

#[derive(Debug)]
pub(super) struct Layout {
    pub format_version: u8,
    /// The crate's view: a table without snapshots or properties.
    pub table: TableMetadata,
    /// With the members that no specification has.
    document: Value,
    text: String,
}

impl PartialEq for Layout {
    fn eq(&self, other: &Self) -> bool {
        self.text == other.text
    }
}

impl Layout {
    /// Takes its own members from a metadata document.
    pub fn of(whole: &Value, format_version: u8) -> Result<Arc<Self>> {
        let members = whole.as_object().into_iter().flatten().filter(|(key, _)| document::is_layout(key));
        let own: Value = members.map(|(key, member)| (key.clone(), member.clone())).collect();
        let mut legible = document::legible(&own);
        for required in ["last-sequence-number", "last-updated-ms", "next-row-id"] {
            legible[required] = 0.into();
        }
        let table = document::parse(legible)
            .map_err(|cause| Error::invalid(format!("The request would leave invalid table metadata: {cause}")))?;
        let document = document::render(&table, format_version, &own, &[])?;
        Ok(Arc::new(Self { format_version, table, text: document.to_string(), document }))
    }

    /// As JSON, without the braces around them.
    pub fn members(&self) -> &str {
        &self.text[1..self.text.len() - 1]
    }
}

/// The layout that a commit is making.
pub(super) struct LayoutDraft<'a> {
    base: &'a Arc<Layout>,
    /// `None` until an update needs it.
    builder: Option<TableMetadataBuilder>,
    format_version: u8,
    applied: Vec<(TableUpdate, Value)>,
}

impl<'a> LayoutDraft<'a> {
    pub fn new(base: &'a Arc<Layout>) -> Self {
        Self { base, builder: None, format_version: base.format_version, applied: Vec::new() }
    }

    pub fn format_version(&self) -> u8 {
        self.format_version
    }

    fn build(
        &mut self,
        step: impl FnOnce(TableMetadataBuilder) -> iceberg::Result<TableMetadataBuilder>,
    ) -> Result<()> {
        let builder = self.builder.take().unwrap_or_else(|| self.base.table.clone().into_builder(None));
        self.builder = Some(step(builder).map_err(Error::refused)?);
        Ok(())
    }

    pub fn upgrade(&mut self, version: u8) -> Result<()> {
        let before = std::mem::replace(&mut self.format_version, version);
        if version < before {
            return Err(Error::invalid(format!("Cannot downgrade format version {before} to {version}.")));
        }
        let shown = if version == 3 { FormatVersion::V3 } else { FormatVersion::V2 };
        self.build(|builder| builder.upgrade_format_version(shown))
    }

    /// `original` is the update as its writer worded it.
    pub fn apply(&mut self, mut update: TableUpdate, original: Value) -> Result<()> {
        let table = &self.base.table;
        match &mut update {
            TableUpdate::AssignUuid { uuid } if *uuid != table.uuid() && !table.uuid().is_nil() => {
                return Err(Error::invalid("A table's UUID cannot be changed."));
            }
            TableUpdate::SetLocation { location } if location.trim_end_matches('/') != table.location() => {
                return Err(Error::invalid("A table's location cannot be changed."));
            }
            // The crate compares identifier fields in hash order, which only a clone is sure to share.
            TableUpdate::AddSchema { schema } => {
                if let Some(existing) = table.schemas_iter().find(|existing| same_schema(existing, schema)) {
                    *schema = Schema::clone(existing);
                }
            }
            _ => {}
        }
        self.applied.push((update.clone(), original));
        self.build(|builder| update.apply(builder))
    }

    pub fn finish(self, past: Past) -> Result<Arc<Layout>> {
        let Some(builder) = self.builder else { return Ok(self.base.clone()) };
        let (before, table) = (&self.base.table, builder.build().map_err(Error::refused)?.metadata);
        let newly_current = |id| id == table.current_schema_id() && id != before.current_schema_id();
        table
            .schemas_iter()
            .filter(|schema| newly_current(schema.schema_id()) || before.schema_by_id(schema.schema_id()).is_none())
            .filter(|_| past != Past::Discarded)
            .try_for_each(|schema| check_evolution(before, schema, past == Past::Data))?;

        let supplied: Vec<_> =
            self.applied.iter().filter_map(|(update, json)| supplied(update, json, &table)).collect();
        let next = document::render(&table, self.format_version, &self.base.document, &supplied)?;
        if next == self.base.document {
            return Ok(self.base.clone());
        }
        if self.format_version == 1 {
            check_version_1_specs(&next)?;
        }
        Layout::of(&next, self.format_version)
    }
}

/// What a new schema has to stay compatible with.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Past {
    Schemas,
    Data,
    /// `main` was removed, which is how REPLACE TABLE starts afresh.
    Discarded,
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
        TableUpdate::AddEncryptionKey { encryption_key } => {
            ("encryption-keys", "encryption-key", encryption_key.key_id().into())
        }
        _ => return None,
    };
    Some(Supplied { list, id, entry: &json[member] })
}
