//! AWS Secrets Manager for growler.

use std::sync::Arc;

use async_trait::async_trait;
use growler_protocol::{Body, Call, Descriptor, Dialect, Response, Result, Service};

growler_protocol::generated!(api, "secretsmanager");

pub static DESCRIPTOR: Descriptor = Descriptor {
    name: "secretsmanager",
    models: &[&api::MODEL],
    settings: &[],
    tables: Vec::new,
    open: |_| Arc::new(SecretsManager),
};

struct SecretsManager;

impl Dialect for SecretsManager {}

#[async_trait]
impl Service for SecretsManager {
    async fn serve(&self, call: &Call, body: Body) -> Result<Response> {
        growler_protocol::serve(self, call, body).await
    }
}
