//! AWS STS for growler.

mod identity;

use std::sync::Arc;

use async_trait::async_trait;
use growler_protocol::{Body, Call, Descriptor, Dialect, Response, Result, Service};

growler_protocol::generated!(api, "sts");

pub static DESCRIPTOR: Descriptor =
    Descriptor { name: "sts", models: &[&api::MODEL], settings: &[], tables: Vec::new, open: |_| Arc::new(Sts) };

struct Sts;

impl Dialect for Sts {}

#[async_trait]
impl Service for Sts {
    async fn serve(&self, call: &Call, body: Body) -> Result<Response> {
        growler_protocol::serve(self, call, body).await
    }
}
