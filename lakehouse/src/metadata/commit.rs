//! A commit: requirements checked and updates applied, without I/O.

use std::borrow::Cow;
use std::collections::BTreeMap;

use iceberg::spec::{MAIN_BRANCH, TableProperties};
use iceberg::{TableRequirement, TableUpdate};
use serde::Deserialize;
use serde_json::Value;

use super::history::HistoryDraft;
use super::layout::{LayoutDraft, Past};
use super::revision::Parts;
use super::schema_rules::{admit_schema, admit_transforms};
use super::{Revision, document, requested_version, supported_version};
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
            TableRequirement::deserialize(requirement)
                .map_err(|cause| Error::invalid(format!("Invalid requirement: {cause}")))
        });
        Ok(Self { requirements: requirements.collect::<Result<_>>()?, updates: list("updates")?.clone() })
    }
}

impl Revision {
    /// The metadata file that follows this one in the warehouse at `root`, not yet written,
    /// or `None` if the commit changes nothing.
    ///
    /// # Errors
    /// `Conflict` if a requirement fails or a snapshot is stale; else `Invalid`, `Unsupported` or `TooLarge`.
    pub fn commit(&self, commit: &Commit, root: &str, now_ms: i64) -> Result<Option<Self>> {
        let base = &self.parts;
        for requirement in &commit.requirements {
            match requirement {
                TableRequirement::RefSnapshotIdMatch { r#ref, snapshot_id } => {
                    base.history.require_ref(r#ref, *snapshot_id)?;
                }
                other => other.check(Some(&base.layout.table)).map_err(Error::refused)?,
            }
        }
        let mut draft = Draft::new(base);
        commit.updates.iter().try_for_each(|update| draft.apply(update.clone()))?;

        let Draft { layout, properties, history, past } = draft;
        let layout = layout.finish(past)?;
        if properties == base.properties && history.is_unchanged() && layout == base.layout {
            return Ok(None);
        }
        let most_files = properties.get("write.metadata.previous-versions-max").and_then(|text| text.parse().ok());
        let history = history.finish(&self.location, most_files.unwrap_or(DEFAULT_PREVIOUS_VERSIONS), now_ms)?;
        Self::numbered(root, self.next_version(), Parts { layout, properties, history }).map(Some)
    }
}

/// What a commit has done so far.
struct Draft<'a> {
    layout: LayoutDraft<'a>,
    properties: BTreeMap<String, String>,
    history: HistoryDraft<'a>,
    past: Past,
}

impl<'a> Draft<'a> {
    fn new(base: &'a Parts) -> Self {
        Self {
            layout: LayoutDraft::new(&base.layout),
            properties: base.properties.clone(),
            history: HistoryDraft::new(&base.history),
            past: if base.history.current_snapshot().is_some() { Past::Data } else { Past::Schemas },
        }
    }

    fn apply(&mut self, mut json: Value) -> Result<()> {
        let action = json["action"].as_str().ok_or_else(|| Error::invalid("An update needs an action."))?.to_owned();
        let version = self.layout.format_version();
        match action.as_str() {
            "upgrade-format-version" => {
                let asked = json["format-version"].as_i64().ok_or_else(|| Error::invalid("Invalid format-version."))?;
                return self.layout.upgrade(supported_version(asked)?);
            }
            "set-properties" => {
                if let Some(asked) = json["updates"].as_object_mut().and_then(|all| all.remove("format-version")) {
                    self.layout.upgrade(requested_version(asked.as_str().unwrap_or_default())?)?;
                }
            }
            // Version 1 has no sequence numbers, whatever the writer sends.
            "add-snapshot" if version == 1 => {
                json["snapshot"].as_object_mut().map(|snapshot| snapshot.shift_remove("sequence-number"));
            }
            "add-schema" => admit_schema(&mut json["schema"], version)?,
            "add-spec" => admit_transforms(&mut json["spec"])?,
            "add-sort-order" => admit_transforms(&mut json["sort-order"])?,
            _ => {}
        }
        let mut legible = Cow::Borrowed(&json);
        match action.as_str() {
            "add-schema" | "add-spec" | "add-sort-order" => document::mask(legible.to_mut()),
            "add-snapshot" => document::complete_snapshot(&mut legible.to_mut()["snapshot"]),
            _ => {}
        }
        let update = TableUpdate::deserialize(&*legible)
            .map_err(|cause| Error::invalid(format!("Invalid {action} update: {cause}")))?;
        self.hand_out(update, json)
    }

    /// Gives an update to the part that it changes.
    fn hand_out(&mut self, update: TableUpdate, json: Value) -> Result<()> {
        let history = &mut self.history;
        match update {
            TableUpdate::SetProperties { updates } => {
                refuse_reserved(updates.keys())?;
                self.properties.extend(updates);
            }
            TableUpdate::RemoveProperties { removals } => {
                refuse_reserved(&removals)?;
                for name in &removals {
                    self.properties.remove(name);
                }
            }
            TableUpdate::AddSnapshot { snapshot } => {
                history.add_snapshot(&snapshot, &json["snapshot"], self.layout.format_version())?;
            }
            TableUpdate::RemoveSnapshots { snapshot_ids } => history.remove_snapshots(&snapshot_ids),
            TableUpdate::SetSnapshotRef { ref_name, reference } => history.set_ref(ref_name, &reference)?,
            TableUpdate::RemoveSnapshotRef { ref_name } => {
                history.remove_ref(&ref_name);
                if ref_name == MAIN_BRANCH {
                    self.past = Past::Discarded;
                }
            }
            TableUpdate::SetStatistics { statistics: file } => {
                history.statistics().set(file.snapshot_id, &file, &json["statistics"])?;
            }
            TableUpdate::SetPartitionStatistics { partition_statistics: file } => {
                history.partition_statistics().set(file.snapshot_id, &file, &json["partition-statistics"])?;
            }
            TableUpdate::RemoveStatistics { snapshot_id } => history.statistics().remove(snapshot_id),
            TableUpdate::RemovePartitionStatistics { snapshot_id } => {
                history.partition_statistics().remove(snapshot_id);
            }
            other => self.layout.apply(other, json)?,
        }
        Ok(())
    }
}

fn refuse_reserved<'a>(names: impl IntoIterator<Item = &'a String>) -> Result<()> {
    let reserved = names.into_iter().find(|name| TableProperties::RESERVED_PROPERTIES.contains(&name.as_str()));
    reserved.map_or(Ok(()), |name| Err(Error::invalid(format!("The table property {name} is reserved."))))
}
