//! Amazon S3 for growler.

use std::sync::Arc;

use async_trait::async_trait;
use growler_protocol::{Body, Call, Descriptor, Dialect, Response, Result, Service};

growler_protocol::generated!(api, "s3");

pub static DESCRIPTOR: Descriptor =
    Descriptor { name: "s3", models: &[&api::MODEL], settings: &[], tables: Vec::new, open: |_| Arc::new(S3) };

struct S3;

impl Dialect for S3 {}

#[async_trait]
impl Service for S3 {
    async fn serve(&self, call: &Call, body: Body) -> Result<Response> {
        growler_protocol::serve(self, call, body).await
    }
}
