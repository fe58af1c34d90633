//! AWS Systems Manager Parameter Store for growler.

use std::sync::Arc;

use async_trait::async_trait;
use growler_protocol::{Body, Call, Descriptor, Dialect, Response, Result, Service};

growler_protocol::generated!(api, "ssm");

pub static DESCRIPTOR: Descriptor =
    Descriptor { name: "ssm", models: &[&api::MODEL], settings: &[], tables: Vec::new, open: |_| Arc::new(Ssm) };

struct Ssm;

impl Dialect for Ssm {}

#[async_trait]
impl Service for Ssm {
    async fn serve(&self, call: &Call, body: Body) -> Result<Response> {
        growler_protocol::serve(self, call, body).await
    }
}
