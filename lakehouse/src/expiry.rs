//! Snapshot expiry, as S3 Tables does it.

use std::collections::HashSet;

use iceberg::spec::{MAIN_BRANCH, TableMetadata};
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
}

pub(crate) fn expire(session: &Session, keep: usize, older_than_ms: i64) -> Result<Expired> {
    if session.wait(session.catalog.metadata_location())?.is_none() {
        return Ok(Expired::default());
    }
    let expiry = session.retry(|base| {
        check_manageable(base)?;
        let ids = expired_ids(base.iceberg(), keep, older_than_ms);
        if ids.is_empty() {
            return Ok(Some(None));
        }
        // Read first, so that a table with an unreadable snapshot is left as it is.
        let expired = References::of(
            session,
            base,
            ids.iter().filter_map(|id| base.iceberg().snapshot_by_id(*id)).map(AsRef::as_ref),
        )?;
        let next = session.publish(base, &[json!({"action": "remove-snapshots", "snapshot-ids": ids})], &[])?;
        Ok(next.map(|next| Some((ids.len(), expired, next))))
    })?;
    let Some((snapshots, expired, next)) = expiry else { return Ok(Expired::default()) };

    let kept = References::of(session, &next, next.iceberg().snapshots().map(AsRef::as_ref))?;
    let mut files = session.wait(session.files.list())?;
    files.retain(|file| expired.contains(file) && !kept.contains(file));
    Ok(Expired { snapshots, released: Unreferenced { metadata_location: Some(next.location().to_owned()), files } })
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

/// The current snapshot's ancestors stay while they are among the newest `keep` or young enough.
/// Any other snapshot, such as one that was rolled back, stays while it is young enough.
fn expired_ids(table: &TableMetadata, keep: usize, older_than_ms: i64) -> Vec<i64> {
    let ancestors = std::iter::successors(table.current_snapshot(), |snapshot| {
        table.snapshot_by_id(snapshot.parent_snapshot_id()?)
    });
    let newest: HashSet<_> =
        ancestors.take(keep.max(1).min(table.snapshots().len())).map(|snapshot| snapshot.snapshot_id()).collect();
    let old = table.snapshots().filter(|snapshot| snapshot.timestamp_ms() < older_than_ms);
    old.map(|snapshot| snapshot.snapshot_id()).filter(|id| !newest.contains(id)).collect()
}
