//! AWS KMS for growler. Other services use its keys through a [`Keyring`].

mod access;
mod aliases;
mod crypto;
mod data_keys;
mod encryption;
mod errors;
mod grants;
mod import;
mod key;
mod keyring;
mod keys;
mod listing;
mod lookup;
mod managed;
mod policies;
mod replicas;
mod rotation;
mod signing;
mod tags;

use std::sync::Arc;

use async_trait::async_trait;
use growler_protocol::{Body, Call, Context, Descriptor, Dialect, Response, Result, Service, agenda};
use growler_storage::{Store, Table};

pub use errors::{Fault, KeyError};
pub use keyring::{KeyRef, Keyring, Sealed, ServiceKey};

growler_protocol::generated!(api, "kms");

pub static DESCRIPTOR: Descriptor = Descriptor { name: "kms", models: &[&api::MODEL], settings: &[], tables, open };

fn tables() -> Vec<Table> {
    vec![Table::of::<key::KmsKey>(), Table::of::<aliases::Alias>(), Table::of::<grants::Grant>(), agenda::TABLE]
}

fn open(context: &mut Context<'_>) -> Arc<dyn Service> {
    let kms = Arc::new(Kms { store: context.store.clone() });
    context.peers.offer(kms.clone());
    kms
}

struct Kms {
    store: Store,
}

impl Kms {
    /// Deletes, rotates and expires what has fallen due.
    async fn settle(&self, call: &Call) -> Result<()> {
        agenda::settle(&self.store, call.now(), |change, place| key::fall_due(change, place, call.now())).await
    }
}

impl Dialect for Kms {}

#[async_trait]
impl Service for Kms {
    async fn serve(&self, call: &Call, body: Body) -> Result<Response> {
        self.settle(call).await?;
        growler_protocol::serve(self, call, body).await
    }
}
