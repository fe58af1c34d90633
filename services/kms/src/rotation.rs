//! New material for a key, on a schedule or on demand. Old material stays, to decrypt what it encrypted.

use growler_protocol::{Call, Facts, Result, Timestamp};
use serde::{Deserialize, Serialize};

use crate::api::{
    DisableKeyRotationRequest, EnableKeyRotationRequest, GetKeyRotationStatusRequest, GetKeyRotationStatusResponse,
    ListKeyRotationsRequest, ListKeyRotationsResponse, RotateKeyOnDemandRequest, RotateKeyOnDemandResponse,
    RotationsListEntry,
};
use crate::crypto::{Spec, random, symmetric};
use crate::errors::{limit_exceeded, unsupported};
use crate::key::{KmsKey, Material, State, days};
use crate::listing::Window;
use crate::{Kms, access};

const DEFAULT_PERIOD_DAYS: i32 = 365;
const MOST_ON_DEMAND: usize = 25;

#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) struct Schedule {
    period_days: i32,
    /// When the current period began.
    since: Timestamp,
}

impl Schedule {
    pub(crate) fn new(period_days: Option<i32>, since: Timestamp) -> Self {
        Self { period_days: period_days.unwrap_or(DEFAULT_PERIOD_DAYS), since }
    }

    fn next(self) -> Timestamp {
        self.since + days(self.period_days)
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Trigger {
    Automatic,
    OnDemand,
}

impl KmsKey {
    /// Only an enabled key rotates, and a replica follows its primary.
    pub(crate) fn next_rotation(&self) -> Option<Timestamp> {
        self.rotation.filter(|_| self.state == State::Enabled && !self.is_replica()).map(Schedule::next)
    }

    /// Rotates once, however many periods have passed: the materials between would have encrypted nothing.
    pub(crate) fn rotate_if_due(&mut self, now: Timestamp) {
        let (Some(due), Some(schedule)) = (self.next_rotation().filter(|due| *due <= now), self.rotation) else {
            return;
        };
        let period = days(schedule.period_days);
        let missed = now.since(due).as_secs() / period.as_secs();
        let since = due + period * u32::try_from(missed).unwrap_or(u32::MAX);
        self.rotation = Some(Schedule { since, ..schedule });
        self.rotate(since, Trigger::Automatic);
    }

    fn rotate(&mut self, when: Timestamp, trigger: Trigger) {
        self.materials.push(Material { rotated: Some((when, trigger)), ..Material::new(random(symmetric::KEY_LEN)) });
    }

    fn check_rotatable(&self) -> Result<()> {
        let obstacle = if self.import.is_some() {
            "origin is EXTERNAL".to_owned()
        } else if self.spec != Spec::Symmetric {
            format!("key spec is {}", self.spec.name())
        } else if self.is_replica() {
            "multi-Region key type is REPLICA".to_owned()
        } else {
            return Ok(self.check_enabled()?);
        };
        Err(unsupported(format!("{} {obstacle} which is not valid for this operation.", self.arn())))
    }
}

impl Kms {
    pub(crate) async fn enable_key_rotation(&self, call: &Call, input: EnableKeyRotationRequest) -> Result<()> {
        let period = input.rotation_period_in_days;
        let describe = |facts: &mut Facts| {
            facts.key_values("kms:RotationPeriodInDays", period.map(|days| days.to_string()));
        };
        let enable = |key: &mut KmsKey| {
            key.check_rotatable()?;
            key.rotation = Some(Schedule::new(period, key.rotation.map_or(call.now(), |running| running.since)));
            Ok(())
        };
        self.manage(call, &input.key_id, describe, enable).await
    }

    pub(crate) async fn disable_key_rotation(&self, call: &Call, input: DisableKeyRotationRequest) -> Result<()> {
        self.manage(call, &input.key_id, |_| {}, |key| key.check_rotatable().map(|()| key.rotation = None)).await
    }

    pub(crate) async fn get_key_rotation_status(
        &self,
        call: &Call,
        input: GetKeyRotationStatusRequest,
    ) -> Result<GetKeyRotationStatusResponse> {
        let key = access::to_inspect(&self.store.read(), call, &input.key_id)?;
        let schedule = key.rotation.filter(|_| !key.state.is_doomed());
        Ok(GetKeyRotationStatusResponse {
            key_rotation_enabled: Some(schedule.is_some()),
            key_id: Some(key.arn()),
            rotation_period_in_days: schedule.map(|schedule| schedule.period_days),
            next_rotation_date: schedule.map(Schedule::next),
            on_demand_rotation_start_date: None,
        })
    }

    pub(crate) async fn rotate_key_on_demand(
        &self,
        call: &Call,
        input: RotateKeyOnDemandRequest,
    ) -> Result<RotateKeyOnDemandResponse> {
        let rotate = |key: &mut KmsKey| {
            key.check_rotatable()?;
            let on_demand =
                key.materials.iter().filter(|material| matches!(material.rotated, Some((_, Trigger::OnDemand))));
            if on_demand.count() >= MOST_ON_DEMAND {
                return Err(limit_exceeded("The on-demand rotations limit has been reached for the given keyId."));
            }
            key.rotate(call.now(), Trigger::OnDemand);
            Ok(RotateKeyOnDemandResponse { key_id: Some(key.arn()) })
        };
        self.manage(call, &input.key_id, |_| {}, rotate).await
    }

    pub(crate) async fn list_key_rotations(
        &self,
        call: &Call,
        input: ListKeyRotationsRequest,
    ) -> Result<ListKeyRotationsResponse> {
        let key = access::to_inspect(&self.store.read(), call, &input.key_id)?;
        if input.include_key_material.is_some() && key.spec != Spec::Symmetric {
            return Err(unsupported("IncludeKeyMaterial is only for keys that support rotation."));
        }
        let all = input.include_key_material.as_deref() == Some("ALL_KEY_MATERIAL");
        let materials = key.materials.iter().enumerate().filter(|(_, material)| all || material.rotated.is_some());
        let entries = materials.map(|(index, material)| (format!("{index:08}"), rotation_entry(&key, material)));
        let page = Window::new(input.marker, input.limit, 100).of_sorted(call, &key.id, entries)?;
        Ok(ListKeyRotationsResponse {
            rotations: Some(page.items),
            truncated: Some(page.next.is_some()),
            next_marker: page.next,
        })
    }
}

fn rotation_entry(key: &KmsKey, material: &Material) -> RotationsListEntry {
    let is_current = key.materials.last().is_some_and(|current| current.id == material.id);
    let trigger = |(_, trigger)| if trigger == Trigger::OnDemand { "ON_DEMAND" } else { "AUTOMATIC" }.to_owned();
    RotationsListEntry {
        key_id: Some(key.arn()),
        key_material_id: Some(material.id.clone()),
        key_material_state: Some(if is_current { "CURRENT" } else { "NON_CURRENT" }.to_owned()),
        rotation_date: material.rotated.map(|(when, _)| when),
        rotation_type: material.rotated.map(trigger),
        import_state: key.import.as_ref().map(|_| "IMPORTED".to_owned()),
        expiration_model: key.expiration_model().map(str::to_owned),
        valid_to: key.material_expiry(),
        key_material_description: None,
    }
}
