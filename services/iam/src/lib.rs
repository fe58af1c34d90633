//! AWS IAM for growler.

use std::sync::Arc;

use async_trait::async_trait;
use growler_protocol::{Body, Call, Descriptor, Dialect, Response, Result, Service};

growler_protocol::generated!(api, "iam");

pub static DESCRIPTOR: Descriptor =
    Descriptor { name: "iam", models: &[&api::MODEL], settings: &[], tables: Vec::new, open: |_| Arc::new(Iam) };

struct Iam;

impl Dialect for Iam {}

#[async_trait]
impl Service for Iam {
    async fn serve(&self, call: &Call, body: Body) -> Result<Response> {
        growler_protocol::serve(self, call, body).await
    }
}
