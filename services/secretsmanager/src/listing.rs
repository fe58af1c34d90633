//! ListSecrets. Each order that it offers is stored, so that any page is a range scan.

use growler_protocol::{Call, Result, Timestamp, paging};
use growler_storage::{Key, Record, Transaction};
use serde::{Deserialize, Serialize};

use crate::api::{ListSecretsRequest, ListSecretsResponse, SecretListEntry};
use crate::errors::invalid_token;
use crate::filters::Filters;
use crate::secret::Secret;
use crate::{SecretsManager, secrets};

const BY_CREATION: &str = "created-date";
const ASCENDING: &str = "asc";
const DESCENDING: &str = "desc";

/// The name of the secret at one position of one order.
#[derive(Serialize, Deserialize)]
pub(crate) struct Position(String);

impl Record for Position {
    const TABLE: &'static str = "positions";
}

impl SecretsManager {
    pub(crate) async fn list_secrets(&self, call: &Call, input: ListSecretsRequest) -> Result<ListSecretsResponse> {
        call.authorize("secretsmanager:ListSecrets", "*", |_| {})?;
        let (state, filters) = (self.store.read(), Filters::new(input.filters.unwrap_or_default())?);
        let order = call
            .scope()
            .and(input.sort_by.as_deref().unwrap_or(BY_CREATION))
            .and(input.sort_order.as_deref().unwrap_or(ASCENDING));
        let pick = |Position(name): &Position| {
            let secret = state.get::<Secret>(&call.scope().and(name))?;
            let is_shown = secret.deletion.is_none() || input.include_planned_deletion == Some(true);
            (is_shown && filters.admit(secret)).then(|| entry(secret))
        };
        let page = paging::page(&state, &order, input.next_token.as_deref(), page_size(input.max_results), pick);
        let page = page.map_err(|_| invalid_token())?;
        Ok(ListSecretsResponse { secret_list: Some(page.items), next_token: page.next })
    }
}

pub(crate) fn page_size(max_results: Option<i32>) -> usize {
    max_results.map_or(100, |size| size.unsigned_abs() as usize)
}

/// Moves a secret within each order, as it is created, changed or removed.
pub(crate) fn reposition(change: &mut Transaction, before: Option<&Secret>, after: Option<&Secret>) {
    let [old, new] = [before, after].map(|secret| secret.map(positions).unwrap_or_default());
    for place in old.iter().filter(|place| !new.contains(place)) {
        change.remove::<Position>(place);
    }
    let Some(secret) = after else { return };
    for place in new.iter().filter(|place| !old.contains(place)) {
        change.put(place, Position(secret.name.clone()));
    }
}

fn positions(secret: &Secret) -> Vec<Key> {
    let dated = |date: Timestamp| format!("{}{}", date.date_time().format("%Y%m%d%H%M%S%9f"), secret.name);
    let ranks = [
        (BY_CREATION, dated(secret.created)),
        ("last-changed-date", dated(secret.changed)),
        ("last-accessed-date", dated(secret.accessed.unwrap_or_default())),
        ("name", secret.name.clone()),
    ];
    let both_ways = |(order, rank): (&str, String)| {
        [(DESCENDING, mirrored(&rank)), (ASCENDING, rank)]
            .map(|(direction, rank)| Key::of([&secret.account, &secret.region, order, direction, &rank]))
    };
    ranks.into_iter().flat_map(both_ways).collect()
}

/// Text that sorts the other way round. `rank` is printable ASCII without spaces, as a secret's name is.
fn mirrored(rank: &str) -> String {
    rank.bytes().map(|byte| char::from(b'~' - byte.saturating_sub(b' '))).chain(['~']).collect()
}

fn entry(secret: &Secret) -> SecretListEntry {
    let described = secrets::described(secret);
    SecretListEntry {
        arn: described.arn,
        name: described.name,
        r#type: described.r#type,
        description: described.description,
        kms_key_id: described.kms_key_id,
        created_date: described.created_date,
        last_changed_date: described.last_changed_date,
        last_accessed_date: described.last_accessed_date,
        deleted_date: described.deleted_date,
        tags: described.tags,
        secret_versions_to_stages: described.version_ids_to_stages,
        primary_region: described.primary_region,
        ..SecretListEntry::default()
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::mirrored;

    proptest! {
        #[test]
        fn mirroring_reverses_the_order(one in "[!az/]{0,4}", other in "[!az/]{0,4}") {
            prop_assert_eq!(mirrored(&one).cmp(&mirrored(&other)), other.cmp(&one));
        }
    }
}
