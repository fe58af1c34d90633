//! Multi-Region keys: one id and one material, with a policy, state and tags in each region.

use std::collections::BTreeSet;

use growler_protocol::{Call, Facts, Result, partition_of};
use growler_storage::Transaction;
use serde::{Deserialize, Serialize};

use crate::access::{self, Ask};
use crate::api::{
    MultiRegionConfiguration, MultiRegionKey, ReplicateKeyRequest, ReplicateKeyResponse, UpdatePrimaryRegionRequest,
};
use crate::errors::{not_found, refusal, unsupported, validation};
use crate::import::Import;
use crate::key::{KmsKey, State, days};
use crate::{Kms, keys, policies, tags};

/// The regions of related keys. Each of the keys holds a copy.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Family {
    primary: String,
    replicas: BTreeSet<String>,
}

impl Family {
    pub(crate) fn of_one(region: &str) -> Self {
        Self { primary: region.to_owned(), replicas: BTreeSet::new() }
    }
}

impl KmsKey {
    pub(crate) fn is_replica(&self) -> bool {
        self.family.as_ref().is_some_and(|family| family.primary != self.region)
    }

    pub(crate) fn has_replicas(&self) -> bool {
        !self.is_replica() && self.family.as_ref().is_some_and(|family| !family.replicas.is_empty())
    }

    pub(crate) fn multi_region_type(&self) -> Option<&'static str> {
        self.family.as_ref().map(|_| if self.is_replica() { "REPLICA" } else { "PRIMARY" })
    }

    pub(crate) fn multi_region_configuration(&self) -> Option<MultiRegionConfiguration> {
        let member = |region: &String| MultiRegionKey { arn: Some(self.arn_in(region)), region: Some(region.clone()) };
        self.family.as_ref().map(|family| MultiRegionConfiguration {
            multi_region_key_type: self.multi_region_type().map(str::to_owned),
            primary_key: Some(member(&family.primary)),
            replica_keys: Some(family.replicas.iter().map(member).collect()),
        })
    }

    fn family_as_primary(&mut self) -> Result<&mut Family> {
        let (arn, is_replica) = (self.arn(), self.is_replica());
        let family = self.family.as_mut().filter(|_| !is_replica);
        family.ok_or_else(|| unsupported(format!("{arn} is not a multi-Region primary key.")))
    }
}

/// Gives the replicas of `primary` their shared properties.
pub(crate) fn share(change: &mut Transaction, primary: &KmsKey) {
    for region in primary.family.iter().filter(|_| !primary.is_replica()).flat_map(|family| &family.replicas) {
        let Some(mut replica) = change.get::<KmsKey>(&primary.place_in(region)).cloned() else { continue };
        replica.family.clone_from(&primary.family);
        replica.rotation = primary.rotation;
        match (&mut replica.import, &primary.import) {
            // The same material must be imported into each region.
            (Some(own), Some(shared)) => own.expect_same_material(shared),
            _ => replica.materials.clone_from(&primary.materials),
        }
        replica.save_alone(change);
    }
}

/// Tells the related keys that `deleted` is gone. If it was the last replica, a waiting primary's own wait begins.
pub(crate) fn leave_family(change: &mut Transaction, deleted: &KmsKey) {
    let (Some(family), State::PendingDeletion(date)) = (&deleted.family, deleted.state) else { return };
    let Some(mut primary) = change.get::<KmsKey>(&deleted.place_in(&family.primary)).cloned() else { return };
    if let Some(family) = &mut primary.family {
        family.replicas.remove(&deleted.region);
    }
    if let State::PendingReplicaDeletion(wait) = primary.state
        && !primary.has_replicas()
    {
        primary.state = State::PendingDeletion(date + days(wait));
    }
    primary.save(change);
}

impl Kms {
    pub(crate) async fn replicate_key(&self, call: &Call, input: ReplicateKeyRequest) -> Result<ReplicateKeyResponse> {
        let (region, bypass) = (&input.replica_region, input.bypass_policy_lockout_safety_check);
        let describe = |facts: &mut Facts| {
            facts.key("kms:ReplicaRegion", region);
        };
        let replicate = |change: &mut Transaction| {
            let mut primary = access::to_manage(change, call, &input.key_id, describe)?;
            join_family(&mut primary, region)?;
            let mut replica = blank_replica(call, &primary, region);
            keys::authorize_creation(call, &replica, input.tags.as_deref(), bypass)?;
            replica.description = input.description.unwrap_or_default();
            tags::add(&mut replica, input.tags.unwrap_or_default())?;
            if let Some(text) = &input.policy {
                policies::attach(change, call, &mut replica, text, bypass)?;
            }
            let reply = ReplicateKeyResponse {
                replica_key_metadata: Some(keys::metadata(&replica)),
                replica_policy: Some(replica.policy.text().to_owned()),
                replica_tags: Some(tags::listed(&replica).collect()),
            };
            replica.save_alone(change);
            primary.save(change);
            Ok(reply)
        };
        self.store.write(replicate).await
    }

    pub(crate) async fn update_primary_region(&self, call: &Call, input: UpdatePrimaryRegionRequest) -> Result<()> {
        let region = &input.primary_region;
        let describe = |facts: &mut Facts| {
            facts.key("kms:PrimaryRegion", region);
        };
        let update = |change: &mut Transaction| {
            let mut old = access::to_manage(change, call, &input.key_id, describe)?;
            let mut family = old.family_as_primary()?.clone();
            let new = change.get::<KmsKey>(&old.place_in(region)).cloned();
            let mut new = new.ok_or_else(|| not_found(format!("Key '{}' does not exist", old.arn_in(region))))?;
            Ask::to("UpdatePrimaryRegion").authorize(change, call, &new, describe)?;
            old.check_enabled().and(new.check_enabled())?;
            family.replicas.insert(std::mem::replace(&mut family.primary, region.clone()));
            family.replicas.remove(region);
            new.family = Some(family);
            new.save(change);
            Ok(())
        };
        self.store.write(update).await
    }
}

fn join_family(primary: &mut KmsKey, region: &str) -> Result<()> {
    primary.family_as_primary()?;
    if primary.state != State::PendingImport {
        primary.check_enabled()?;
    }
    if region == primary.region || partition_of(region) != partition_of(&primary.region) {
        return Err(validation("The replica Region must be another Region in the primary key's partition."));
    }
    if !primary.family_as_primary()?.replicas.insert(region.to_owned()) {
        return Err(refusal("AlreadyExistsException", format!("{} already exists.", primary.arn_in(region))));
    }
    Ok(())
}

fn blank_replica(call: &Call, primary: &KmsKey, region: &str) -> KmsKey {
    let is_imported = primary.import.is_some();
    KmsKey {
        spec: primary.spec,
        usage: primary.usage,
        state: if is_imported { State::PendingImport } else { State::Enabled },
        materials: if is_imported { Vec::new() } else { primary.materials.clone() },
        rotation: primary.rotation,
        family: primary.family.clone(),
        import: is_imported.then(Import::default),
        ..KmsKey::new(&primary.account, region, primary.id.clone(), call.now())
    }
}
