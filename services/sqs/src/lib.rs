//! Amazon SQS for growler.

use std::sync::Arc;

use async_trait::async_trait;
use growler_protocol::{Body, Call, Descriptor, Dialect, Response, Result, Service};

growler_protocol::generated!(api, "sqs");

pub static DESCRIPTOR: Descriptor =
    Descriptor { name: "sqs", models: &[&api::MODEL], settings: &[], tables: Vec::new, open: |_| Arc::new(Sqs) };

struct Sqs;

impl Dialect for Sqs {}

#[async_trait]
impl Service for Sqs {
    async fn serve(&self, call: &Call, body: Body) -> Result<Response> {
        growler_protocol::serve(self, call, body).await
    }
}
