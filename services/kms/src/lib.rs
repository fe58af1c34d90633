//! AWS KMS for growler.

use std::sync::Arc;

use async_trait::async_trait;
use growler_protocol::{Body, Call, Descriptor, Dialect, Response, Result, Service};

growler_protocol::generated!(api, "kms");

pub static DESCRIPTOR: Descriptor =
    Descriptor { name: "kms", models: &[&api::MODEL], settings: &[], tables: Vec::new, open: |_| Arc::new(Kms) };

struct Kms;

impl Dialect for Kms {}

#[async_trait]
impl Service for Kms {
    async fn serve(&self, call: &Call, body: Body) -> Result<Response> {
        growler_protocol::serve(self, call, body).await
    }
}
