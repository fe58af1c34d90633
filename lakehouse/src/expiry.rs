//! Snapshot expiry, as S3 Tables does it.

use std::collections::HashSet;

use iceberg::spec::{MAIN_BRANCH, Snapshot, TableMetadata};
use serde_json::json;

use crate::references::References;
use crate::session::Session;
use crate::{Error, Metadata, Result, Unreferenced};

const RETENTION_PROPERTIES: [&str; 2] = ["history.expire.max-snapshot-age-ms", "history.expire.min-snapshots-to-keep"];

/// What snapshot expiry did.
#[derive(Clone, Debug, Default)]
pub struct Expired {
    /// How many snapshots left the metadata.
    pub snapshots: usize,
    /// The files that only they used.
    pub released: Unreferenced,
    /// When the oldest snapshot that stays only for its age was made.
    pub next_oldest_ms: Option<i64>,
}

pub(crate) fn expire(session: &Session, keep: usize, older_than_ms: i64) -> Result<Expired> {
    if session.wait(session.catalog.metadata_location())?.is_none() {
        return Ok(Expired::default());
    }
    session.retry(|base| {
        check_manageable(base)?;
        let (old, young): (Vec<_>, Vec<_>) =
            unprotected(base.iceberg(), keep).partition(|snapshot| snapshot.timestamp_ms() < older_than_ms);
        let next_oldest_ms = young.iter().map(|snapshot| snapshot.timestamp_ms()).min();
        if old.is_empty() {
            return Ok(Some(Expired { next_oldest_ms, ..Expired::default() }));
        }
        let ids: Vec<_> = old.iter().map(|snapshot| snapshot.snapshot_id()).collect();
        let Some(next) = session.publish(base, &[json!({"action": "remove-snapshots", "snapshot-ids": ids})], &[])?
        else {
            return Ok(None);
        };

        // The files are worked out after the commit, so that a busy table's race is a short one.
        let expired = References::of(session, base, old.into_iter())?;
        let kept = References::of(session, &next, next.iceberg().snapshots().map(AsRef::as_ref))?;
        let mut files = session.wait(session.files.list())?;
        files.retain(|file| expired.contains(file) && !kept.contains(file));
        let released = Unreferenced { metadata_location: Some(next.location().to_owned()), files };
        Ok(Some(Expired { snapshots: ids.len(), released, next_oldest_ms }))
    })
}

fn check_manageable(metadata: &Metadata) -> Result<()> {
    let refuse =
        |cause: String| Err(Error::unsupported(format!("Snapshot management does not run on a table with {cause}.")));
    let mut refs = metadata.document()["refs"].as_object().into_iter().flatten();
    if let Some((name, reference)) = refs.find(|(name, _)| *name != MAIN_BRANCH) {
        let kind = reference["type"].as_str().unwrap_or("reference");
        return refuse(format!("a user-defined tag or branch. Remove the {kind} {name}"));
    }
    let properties = metadata.iceberg().properties();
    if let Some(name) = RETENTION_PROPERTIES.iter().find(|name| properties.contains_key(**name)) {
        return refuse(format!("a retention property. Remove {name}"));
    }
    if properties.get("gc.enabled").is_some_and(|enabled| enabled.eq_ignore_ascii_case("false")) {
        return refuse("gc.enabled set to false, since other tables may use its files".into());
    }
    Ok(())
}

/// Every snapshot but the current one and its nearest ancestors, `keep` in all.
fn unprotected(table: &TableMetadata, keep: usize) -> impl Iterator<Item = &Snapshot> {
    let ancestors = std::iter::successors(table.current_snapshot(), |snapshot| {
        table.snapshot_by_id(snapshot.parent_snapshot_id()?)
    });
    let newest: HashSet<_> =
        ancestors.take(keep.max(1).min(table.snapshots().len())).map(|snapshot| snapshot.snapshot_id()).collect();
    table.snapshots().map(AsRef::as_ref).filter(move |snapshot| !newest.contains(&snapshot.snapshot_id()))
}
