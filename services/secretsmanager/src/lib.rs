//! AWS Secrets Manager for growler.

mod access;
mod errors;
mod filters;
mod listing;
mod passwords;
mod policies;
mod reference;
mod replicas;
mod rotation;
mod sealing;
mod secret;
mod secrets;
mod tags;
mod values;
mod versions;

use std::sync::Arc;

use async_trait::async_trait;
use growler_kms::Keyring;
use growler_protocol::{Body, Call, Context, Descriptor, Dialect, Response, Result, Service, agenda};
use growler_storage::{Store, Table};

pub use reference::Reference;

growler_protocol::generated!(api, "secretsmanager");

pub static DESCRIPTOR: Descriptor =
    Descriptor { name: "secretsmanager", models: &[&api::MODEL], settings: &[], tables, open };

fn tables() -> Vec<Table> {
    vec![
        Table::of::<secret::Secret>(),
        Table::of::<sealing::Value>(),
        Table::of::<listing::Position>(),
        Keyring::TABLE,
        agenda::TABLE,
    ]
}

fn open(context: &mut Context<'_>) -> Arc<dyn Service> {
    let service =
        Arc::new(SecretsManager { keys: Keyring::open(context, DESCRIPTOR.name), store: context.store.clone() });
    context.peers.offer(service.clone());
    service
}

pub struct SecretsManager {
    store: Store,
    keys: Keyring,
}

impl SecretsManager {
    /// Removes the secrets whose recovery window has ended.
    async fn settle(&self, call: &Call) -> Result<()> {
        agenda::settle(&self.store, call.now(), secret::remove).await
    }
}

impl Dialect for SecretsManager {}

#[async_trait]
impl Service for SecretsManager {
    async fn serve(&self, call: &Call, body: Body) -> Result<Response> {
        self.settle(call).await?;
        growler_protocol::serve(self, call, body).await
    }
}
