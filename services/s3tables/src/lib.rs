//! Amazon S3 Tables for growler.

mod address;
mod catalog;
mod control;
mod dialect;
mod errors;
mod names;
mod records;
mod strictness;

use std::sync::Arc;

use async_trait::async_trait;
use growler_protocol::{Body, Call, Context, Descriptor, Response, Result, Service};
use growler_storage::Store;
use strictness::Strictness;

growler_protocol::generated!(api, "s3tables");

pub static DESCRIPTOR: Descriptor = Descriptor {
    name: "s3tables",
    models: &[&api::MODEL],
    settings: &[strictness::LENIENT.declaration()],
    tables: records::tables,
    open: |context| Arc::new(S3Tables::open(context)),
};

struct S3Tables {
    store: Store,
    strictness: Strictness,
}

impl S3Tables {
    fn open(context: &Context<'_>) -> Self {
        Self { store: context.store.clone(), strictness: Strictness::from_settings(context.settings) }
    }
}

#[async_trait]
impl Service for S3Tables {
    async fn serve(&self, call: &Call, body: Body) -> Result<Response> {
        growler_protocol::serve(self, call, body).await
    }
}
