//! Read-only copies of a secret in other regions, each under a key of its own region.

use growler_protocol::{Call, Facts, Result, partition_of};
use growler_storage::{Snapshot, Transaction};
use serde::{Deserialize, Serialize};

use crate::SecretsManager;
use crate::api::{
    RemoveRegionsFromReplicationRequest, RemoveRegionsFromReplicationResponse, ReplicaRegionType,
    ReplicateSecretToRegionsRequest, ReplicateSecretToRegionsResponse, ReplicationStatusType,
    StopReplicationToReplicaRequest, StopReplicationToReplicaResponse,
};
use crate::errors::{invalid_parameter, invalid_request, limit_exceeded};
use crate::sealing::{self, Value};
use crate::secret::{self, Secret};

/// More than AWS has regions.
const MOST_REPLICAS: usize = 50;

/// What a primary secret knows of one replica.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Replica {
    kms_key_id: Option<String>,
    /// Whether it is to replace a secret of the same name. That happens at most once.
    overwrites: bool,
    /// Why the last attempt to bring it up to date failed.
    failure: Option<String>,
}

impl SecretsManager {
    pub(crate) async fn replicate_secret_to_regions(
        &self,
        call: &Call,
        input: ReplicateSecretToRegionsRequest,
    ) -> Result<ReplicateSecretToRegionsResponse> {
        let (regions, force) = (&input.add_replica_regions, input.force_overwrite_replica_secret);
        let replicate = |_: &mut Transaction, secret: &mut Secret| {
            secret.check_writable().and_then(|()| add(secret, regions.clone(), force))
        };
        let secret = self.edit(call, &input.secret_id, |facts| describe(facts, regions, force), replicate).await?;
        Ok(ReplicateSecretToRegionsResponse {
            arn: Some(secret.arn()),
            replication_status: statuses(&self.store.read(), &secret),
        })
    }

    pub(crate) async fn remove_regions_from_replication(
        &self,
        call: &Call,
        input: RemoveRegionsFromReplicationRequest,
    ) -> Result<RemoveRegionsFromReplicationResponse> {
        let remove = |change: &mut Transaction, primary: &mut Secret| {
            primary.check_writable()?;
            for region in &input.remove_replica_regions {
                primary
                    .replicas
                    .remove(region)
                    .ok_or_else(|| invalid_parameter(format!("The secret has no replica in {region}.")))?;
                if stored_replica(change, primary, region).is_some() {
                    secret::remove(change, &primary.place_in(region));
                }
            }
            Ok(())
        };
        let secret = self.edit(call, &input.secret_id, |_| {}, remove).await?;
        let replication_status = statuses(&self.store.read(), &secret).or(Some(Vec::new()));
        Ok(RemoveRegionsFromReplicationResponse { arn: Some(secret.arn()), replication_status })
    }

    pub(crate) async fn stop_replication_to_replica(
        &self,
        call: &Call,
        input: StopReplicationToReplicaRequest,
    ) -> Result<StopReplicationToReplicaResponse> {
        let promote = |change: &mut Transaction, replica: &mut Secret| {
            let region = replica.replica_of.take();
            let region = region
                .ok_or_else(|| invalid_request("The secret is not a replica. Call this in the replica's region."))?;
            if let Some(mut primary) = change.get::<Secret>(&replica.place_in(&region)).cloned() {
                primary.replicas.remove(&replica.region);
                primary.save(change);
            }
            Ok(())
        };
        let secret = self.edit(call, &input.secret_id, |_| {}, promote).await?;
        Ok(StopReplicationToReplicaResponse { arn: Some(secret.arn()) })
    }

    /// Brings each replica up to date. As on AWS, a failure shows in the replica's status and does not fail the call.
    /// Returns the primary with those statuses.
    pub(crate) async fn update_replicas(&self, call: &Call, mut primary: Secret) -> Result<Secret> {
        for region in primary.replicas.clone().into_keys() {
            let values = self.missing_values(call, &primary, &region).await;
            let status =
                self.store.write(|change| -> Result<_> { Ok(apply(change, &primary, &region, values)) }).await?;
            primary.replicas.extend(status.map(|status| (region, status)));
        }
        Ok(primary)
    }

    /// The primary's values that a replica lacks, encrypted for it.
    async fn missing_values(&self, call: &Call, primary: &Secret, region: &str) -> Result<Vec<Value>> {
        let state = self.store.read();
        let mut replica = blank_replica(primary, region);
        match stored_replica(&state, primary, region) {
            Some(stored) => replica.versions = stored.versions.clone(),
            None => self.try_key(call, &replica).await?,
        }
        let mut values = Vec::new();
        for version in primary.versions.iter().filter(|version| replica.versions.by_serial(version.serial).is_none()) {
            if let Ok(value) = Value::of(&state, primary, version) {
                values.push(self.reseal(call, &value, primary, &replica).await?);
            }
        }
        Ok(values)
    }
}

pub(crate) fn describe(facts: &mut Facts, regions: &[ReplicaRegionType], force: Option<bool>) {
    facts
        .key_values("secretsmanager:AddReplicaRegions", regions.iter().map(|wanted| &wanted.region))
        .key_values("secretsmanager:ForceOverwriteReplicaSecret", force.map(|on| on.to_string()));
}

/// Notes new replicas, for [`SecretsManager::update_replicas`] to make. One that failed can be added again.
pub(crate) fn add(primary: &mut Secret, regions: Vec<ReplicaRegionType>, force: Option<bool>) -> Result<()> {
    for ReplicaRegionType { region, kms_key_id } in regions {
        if region == primary.region || partition_of(&region) != partition_of(&primary.region) {
            return Err(invalid_parameter(format!("Invalid replica region: {region}.")));
        }
        if primary.replicas.get(&region).is_some_and(|known| known.failure.is_none()) {
            return Err(invalid_parameter(format!("The secret is already replicated to {region}.")));
        }
        if primary.replicas.len() >= MOST_REPLICAS {
            return Err(limit_exceeded(format!("A secret can have at most {MOST_REPLICAS} replicas.")));
        }
        let kms_key_id = kms_key_id.and_then(sealing::chosen_key);
        primary.replicas.insert(region, Replica { kms_key_id, overwrites: force == Some(true), failure: None });
    }
    Ok(())
}

/// `None` for a secret without replicas.
pub(crate) fn statuses(state: &Snapshot, primary: &Secret) -> Option<Vec<ReplicationStatusType>> {
    let status = |(region, replica): (&String, &Replica)| ReplicationStatusType {
        region: Some(region.clone()),
        kms_key_id: Some(sealing::key_or_default(replica.kms_key_id.as_ref())),
        status: Some(if replica.failure.is_some() { "Failed" } else { "InSync" }.to_owned()),
        status_message: Some(replica.failure.clone().unwrap_or_else(|| "Replication succeeded".to_owned())),
        last_accessed_date: stored_replica(state, primary, region).and_then(|stored| stored.accessed),
    };
    (!primary.replicas.is_empty()).then(|| primary.replicas.iter().map(status).collect())
}

/// Not another secret that has the same name there.
fn stored_replica<'a>(state: &'a Snapshot, primary: &Secret, region: &str) -> Option<&'a Secret> {
    let found = state.get::<Secret>(&primary.place_in(region));
    found.filter(|found| found.replica_of.as_ref() == Some(&primary.region) && found.suffix == primary.suffix)
}

fn blank_replica(primary: &Secret, region: &str) -> Secret {
    Secret {
        account: primary.account.clone(),
        region: region.to_owned(),
        name: primary.name.clone(),
        suffix: primary.suffix.clone(),
        kms_key_id: primary.replicas.get(region).and_then(|replica| replica.kms_key_id.clone()),
        created: primary.created,
        replica_of: Some(primary.region.clone()),
        ..Secret::default()
    }
}

/// Copies the primary as it is by now, and notes the outcome on it. `None` if the replica is no longer wanted.
fn apply(change: &mut Transaction, seen: &Secret, region: &str, values: Result<Vec<Value>>) -> Option<Replica> {
    let mut primary = change.get::<Secret>(&seen.place()).filter(|now| now.suffix == seen.suffix)?.clone();
    let mut status = primary.replicas.get(region)?.clone();
    let outcome = values.and_then(|values| copy(change, &primary, region, values, status.overwrites));
    status.failure = outcome.err().map(|error| format!("Replication failed: {}", error.message()));
    status.overwrites = false;
    primary.replicas.insert(region.to_owned(), status.clone());
    primary.save(change);
    Some(status)
}

fn copy(change: &mut Transaction, primary: &Secret, region: &str, values: Vec<Value>, overwrites: bool) -> Result<()> {
    let stored = stored_replica(change, primary, region).cloned();
    if let Some(other) = change.get::<Secret>(&primary.place_in(region)).filter(|_| stored.is_none()) {
        if !overwrites || other.primary_region().is_some() {
            return Err(invalid_request(format!("Secret name {} already exists in region {region}.", primary.name)));
        }
        secret::remove(change, &primary.place_in(region));
    }
    let mut replica = stored.unwrap_or_else(|| blank_replica(primary, region));
    for value in values {
        if let Some(version) = primary.versions.by_id(&value.version_id) {
            change.put(&Value::place(&replica, version), value);
        }
    }
    // If a value is missing, another call has just added it, and is about to bring it here with its labels.
    if primary.versions.iter().all(|version| change.contains::<Value>(&Value::place(&replica, version))) {
        replica.versions.follow(&primary.versions);
    }
    replica.kms_key_id = primary.replicas.get(region).and_then(|wanted| wanted.kms_key_id.clone());
    replica.description.clone_from(&primary.description);
    replica.kind.clone_from(&primary.kind);
    replica.tags.clone_from(&primary.tags);
    replica.policy.clone_from(&primary.policy);
    replica.changed = primary.changed;
    replica.save(change);
    Ok(())
}
