//! Amazon S3 Tables for growler.

use std::sync::Arc;

use async_trait::async_trait;
use growler_protocol::{Body, Call, Descriptor, Dialect, Response, Result, Service};

growler_protocol::generated!(api, "s3tables");

pub static DESCRIPTOR: Descriptor = Descriptor {
    name: "s3tables",
    models: &[&api::MODEL],
    settings: &[],
    tables: Vec::new,
    open: |_| Arc::new(S3Tables),
};

struct S3Tables;

impl Dialect for S3Tables {}

#[async_trait]
impl Service for S3Tables {
    async fn serve(&self, call: &Call, body: Body) -> Result<Response> {
        growler_protocol::serve(self, call, body).await
    }
}
