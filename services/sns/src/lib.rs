//! Amazon SNS for growler.

use std::sync::Arc;

use async_trait::async_trait;
use growler_protocol::{Body, Call, Descriptor, Dialect, Response, Result, Service};

growler_protocol::generated!(api, "sns");

pub static DESCRIPTOR: Descriptor =
    Descriptor { name: "sns", models: &[&api::MODEL], settings: &[], tables: Vec::new, open: |_| Arc::new(Sns) };

struct Sns;

impl Dialect for Sns {}

#[async_trait]
impl Service for Sns {
    async fn serve(&self, call: &Call, body: Body) -> Result<Response> {
        growler_protocol::serve(self, call, body).await
    }
}
