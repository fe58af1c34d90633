//! The part of a metadata file that grows with every write: snapshots, references, statistics and logs.
//!
//! The `iceberg` crate parses the updates, but does not apply them. It wants sequence numbers that always rise, judges
//! times by the system's clock, and can give its result only as a whole document.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Arc;

use iceberg::spec::{MAIN_BRANCH, Snapshot, SnapshotReference, TableMetadata};
use indexmap::IndexMap;
use serde::Serialize;
use serde_json::{Value, json};

use super::document::{entries, restore};
use crate::{Error, Result};

/// The members of a metadata file that are kept here.
pub(super) const MEMBERS: [&str; 10] = [
    "last-sequence-number",
    "last-updated-ms",
    "next-row-id",
    "current-snapshot-id",
    "refs",
    "snapshots",
    "statistics",
    "partition-statistics",
    "snapshot-log",
    "metadata-log",
];
const REF_KEYS: [&str; 5] = ["snapshot-id", "type", "min-snapshots-to-keep", "max-snapshot-age-ms", "max-ref-age-ms"];
/// How far behind the table's last update a writer's clock may be, as in Iceberg's Java.
const CLOCK_SKEW_MS: i64 = 60_000;

/// A list's entry as JSON, rendered once.
type Text = Arc<str>;
/// By snapshot id, in the file's order.
type Listed<T> = Arc<IndexMap<i64, T>>;

#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct History {
    last_sequence_number: i64,
    last_updated_ms: i64,
    next_row_id: u64,
    refs: Arc<BTreeMap<String, Value>>,
    /// Each with its sequence number.
    snapshots: Listed<(i64, Text)>,
    statistics: Listed<Text>,
    partition_statistics: Listed<Text>,
    /// Each with its snapshot's id.
    snapshot_log: Arc<Vec<(i64, Text)>>,
    metadata_log: Vec<Text>,
}

impl History {
    pub fn beginning_at(now_ms: i64) -> Self {
        Self { last_updated_ms: now_ms, ..Self::default() }
    }

    /// `table` is the crate's view of `document`, and shows that it is valid.
    pub fn of(document: &Value, table: &TableMetadata) -> Self {
        let listed = |name: &str| {
            entries(&document[name]).iter().map(|entry| (entry["snapshot-id"].as_i64().unwrap_or(-1), entry))
        };
        let texts = |name| listed(name).map(|(id, entry)| (id, text(entry)));
        let sequenced =
            |(id, entry): (i64, &Value)| (id, (entry["sequence-number"].as_i64().unwrap_or(0), text(entry)));
        let stated = document["refs"].as_object().into_iter().flatten();
        let mut refs: BTreeMap<_, _> =
            stated.map(|(name, reference)| (name.clone(), without_nulls(reference))).collect();
        if let Some(id) = table.current_snapshot_id() {
            refs.entry(MAIN_BRANCH.to_owned()).or_insert_with(|| json!({"snapshot-id": id, "type": "branch"}));
        }
        let mut history = Self {
            last_sequence_number: table.last_sequence_number(),
            last_updated_ms: table.last_updated_ms(),
            next_row_id: table.next_row_id(),
            refs: Arc::new(refs),
            snapshots: Arc::new(listed("snapshots").map(sequenced).collect()),
            statistics: Arc::new(texts("statistics").collect()),
            partition_statistics: Arc::new(texts("partition-statistics").collect()),
            snapshot_log: Arc::new(texts("snapshot-log").collect()),
            metadata_log: entries(&document["metadata-log"]).iter().map(text).collect(),
        };
        history.close_log_gaps();
        history
    }

    pub fn current_snapshot(&self) -> Option<i64> {
        self.target_of(MAIN_BRANCH)
    }

    fn target_of(&self, reference: &str) -> Option<i64> {
        self.refs.get(reference)?["snapshot-id"].as_i64()
    }

    pub fn require_ref(&self, name: &str, wanted: Option<i64>) -> Result<()> {
        let fault = match (self.target_of(name), wanted) {
            (found, _) if found == wanted => return Ok(()),
            (None, _) => " not found",
            (_, None) => " already exists",
            _ => "'s snapshot has changed",
        };
        Err(Error::conflict(format!("Requirement failed: Branch or tag `{name}`{fault}")))
    }

    /// History before a removed snapshot has a gap, which would mislead time travel.
    fn close_log_gaps(&mut self) {
        if let Some(gap) = self.snapshot_log.iter().rposition(|(id, _)| !self.snapshots.contains_key(id)) {
            self.snapshot_log = Arc::new(self.snapshot_log[gap + 1..].to_vec());
        }
    }

    /// The members that are not lists, each after a comma.
    pub fn scalars(&self, format_version: u8) -> Result<String> {
        let Self { last_sequence_number, last_updated_ms, next_row_id, .. } = self;
        let sequence = (format_version > 1).then(|| format!(r#","last-sequence-number":{last_sequence_number}"#));
        let rows = (format_version > 2).then(|| format!(r#","next-row-id":{next_row_id}"#));
        Ok(format!(
            r#"{}{},"last-updated-ms":{last_updated_ms},"current-snapshot-id":{},"refs":{}"#,
            sequence.unwrap_or_default(),
            rows.unwrap_or_default(),
            self.current_snapshot().unwrap_or(-1),
            serde_json::to_string(&self.refs).map_err(Error::invalid)?
        ))
    }

    /// Adds the lists to the pieces of a document, each after a comma.
    pub fn add_lists<'a>(&'a self, pieces: &mut Vec<&'a str>) {
        add_list(pieces, "snapshots", self.snapshots.values().map(|(_, text)| text));
        add_list(pieces, "statistics", self.statistics.values());
        add_list(pieces, "partition-statistics", self.partition_statistics.values());
        add_list(pieces, "snapshot-log", self.snapshot_log.iter().map(|(_, text)| text));
        add_list(pieces, "metadata-log", self.metadata_log.iter());
    }
}

/// The history that a commit is making.
pub(super) struct HistoryDraft<'a> {
    base: &'a History,
    next: History,
    /// The time of each snapshot added.
    added: HashMap<i64, i64>,
}

impl<'a> HistoryDraft<'a> {
    pub fn new(base: &'a History) -> Self {
        Self { base, next: base.clone(), added: HashMap::new() }
    }

    /// `original` is the snapshot as its writer worded it.
    pub fn add_snapshot(&mut self, snapshot: &Snapshot, original: &Value, format_version: u8) -> Result<()> {
        let (id, number, time) = (snapshot.snapshot_id(), snapshot.sequence_number(), snapshot.timestamp_ms());
        if id == -1 || [number, time].iter().any(|value| !(0..i64::MAX / 2).contains(value)) {
            return Err(Error::invalid("A snapshot's id, sequence-number or timestamp-ms is out of range."));
        }
        if self.base.snapshots.contains_key(&id) || self.added.contains_key(&id) {
            return Err(Error::invalid(format!("Snapshot {id} already exists.")));
        }
        if format_version > 1 {
            self.take_sequence_number(number, snapshot.parent_snapshot_id())?;
        }
        if format_version > 2 {
            self.take_row_ids(snapshot.row_range())?;
        }
        let latest = self.next.last_updated_ms;
        if time + CLOCK_SKEW_MS < latest {
            return Err(Error::invalid(format!(
                "Invalid snapshot timestamp {time}: before last updated timestamp {latest}"
            )));
        }
        self.next.last_updated_ms = latest.max(time);
        self.added.insert(id, time);
        Arc::make_mut(&mut self.next.snapshots).insert(id, (number, text(&without_nulls(original))));
        Ok(())
    }

    /// Appends that race on different branches choose the same sequence number, and both must land. Only the order
    /// along one line of ancestors decides which deletes apply, so that is what is checked.
    fn take_sequence_number(&mut self, number: i64, parent: Option<i64>) -> Result<()> {
        let last = self.next.last_sequence_number;
        // Of a snapshot that the table no longer has, the highest that it could have been.
        let number_of = |id| {
            self.next.snapshots.get(&id).or_else(|| self.base.snapshots.get(&id)).map_or(last, |(number, _)| *number)
        };
        if parent.is_some_and(|parent| number <= number_of(parent)) {
            return Err(Error::conflict(format!(
                "Cannot add snapshot with sequence number {number} older than last sequence number {last}"
            )));
        }
        self.next.last_sequence_number = last.max(number);
        Ok(())
    }

    fn take_row_ids(&mut self, range: Option<(u64, u64)>) -> Result<()> {
        let lacking = || Error::invalid("Cannot add a snapshot: format version 3 needs first-row-id and added-rows.");
        let ((first, count), next) = (range.ok_or_else(lacking)?, self.next.next_row_id);
        if first < next {
            return Err(Error::conflict(format!(
                "Cannot add a snapshot, first-row-id is behind table next-row-id: {first} < {next}"
            )));
        }
        let too_many = || Error::invalid("Cannot add a snapshot: its added-rows overflow next-row-id.");
        self.next.next_row_id = next.checked_add(count).ok_or_else(too_many)?;
        Ok(())
    }

    /// Their statistics and references go too, but for `main`, which the commit has to move.
    pub fn remove_snapshots(&mut self, ids: &[i64]) {
        let (next, ids): (_, HashSet<_>) = (&mut self.next, ids.iter().copied().collect());
        Arc::make_mut(&mut next.snapshots).retain(|id, _| !ids.contains(id));
        Arc::make_mut(&mut next.statistics).retain(|id, _| !ids.contains(id));
        Arc::make_mut(&mut next.partition_statistics).retain(|id, _| !ids.contains(id));
        let is_removed = |reference: &Value| reference["snapshot-id"].as_i64().is_some_and(|id| ids.contains(&id));
        Arc::make_mut(&mut next.refs).retain(|name, reference| name == MAIN_BRANCH || !is_removed(reference));
        next.close_log_gaps();
    }

    pub fn set_ref(&mut self, name: String, reference: &SnapshotReference) -> Result<()> {
        if name == MAIN_BRANCH && !reference.is_branch() {
            return Err(Error::invalid("The reference main must be a branch."));
        }
        if !self.next.snapshots.contains_key(&reference.snapshot_id) {
            return Err(Error::invalid(format!(
                "Cannot set '{name}' to unknown snapshot: '{}'",
                reference.snapshot_id
            )));
        }
        let mut rendered = serde_json::to_value(reference).map_err(Error::invalid)?;
        let earlier = self.base.refs.get(&name).and_then(Value::as_object).into_iter().flatten();
        for (key, member) in earlier.filter(|(key, _)| !REF_KEYS.contains(&key.as_str())) {
            rendered[key] = member.clone();
        }
        Arc::make_mut(&mut self.next.refs).insert(name, rendered);
        Ok(())
    }

    pub fn remove_ref(&mut self, name: &str) {
        Arc::make_mut(&mut self.next.refs).remove(name);
    }

    pub fn statistics(&mut self) -> Statistics<'_> {
        Statistics(Arc::make_mut(&mut self.next.statistics))
    }

    pub fn partition_statistics(&mut self) -> Statistics<'_> {
        Statistics(Arc::make_mut(&mut self.next.partition_statistics))
    }

    pub fn is_unchanged(&self) -> bool {
        self.next == *self.base
    }

    /// Writes the logs. `base_location` is the newest of the `most_files` that the metadata log may name.
    pub fn finish(self, base_location: &str, most_files: usize, now_ms: i64) -> Result<History> {
        let Self { base, mut next, added } = self;
        // Readers refuse logs that run backwards, whatever the writers' clocks said.
        next.last_updated_ms = next.last_updated_ms.max(now_ms);
        if let Some(current) = next.current_snapshot() {
            if !next.snapshots.contains_key(&current) {
                return Err(Error::invalid(format!("Snapshot {current} is the current one, and cannot be removed.")));
            }
            if base.current_snapshot() != Some(current) {
                let time = added.get(&current).unwrap_or(&next.last_updated_ms);
                let entry = format!(r#"{{"timestamp-ms":{time},"snapshot-id":{current}}}"#);
                Arc::make_mut(&mut next.snapshot_log).push((current, entry.into()));
            }
        }
        let (time, file) = (base.last_updated_ms, serde_json::to_string(base_location).map_err(Error::invalid)?);
        let log = &mut next.metadata_log;
        log.drain(..(log.len() + 1).saturating_sub(most_files.max(1)));
        log.push(format!(r#"{{"timestamp-ms":{time},"metadata-file":{file}}}"#).into());
        Ok(next)
    }
}

/// One of the two lists of statistics files, which hold at most one for each snapshot.
pub(super) struct Statistics<'a>(&'a mut IndexMap<i64, Text>);

impl Statistics<'_> {
    pub fn set(self, snapshot: i64, file: &impl Serialize, original: &Value) -> Result<()> {
        let mut rendered = serde_json::to_value(file).map_err(Error::invalid)?;
        restore(&mut rendered, original);
        self.0.insert(snapshot, text(&rendered));
        Ok(())
    }

    pub fn remove(self, snapshot: i64) {
        self.0.shift_remove(&snapshot);
    }
}

fn add_list<'a>(pieces: &mut Vec<&'a str>, name: &'a str, items: impl ExactSizeIterator<Item = &'a Text>) {
    pieces.reserve(2 * items.len() + 5);
    pieces.extend([",\"", name, "\":["]);
    for (place, item) in items.enumerate() {
        pieces.extend([if place == 0 { "" } else { "," }, item]);
    }
    pieces.push("]");
}

fn text(entry: &Value) -> Text {
    entry.to_string().into()
}

fn without_nulls(object: &Value) -> Value {
    let members = object.as_object().into_iter().flatten().filter(|(_, member)| !member.is_null());
    members.map(|(key, member)| (key.clone(), member.clone())).collect()
}
