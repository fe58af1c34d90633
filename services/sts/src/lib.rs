//! AWS STS for growler. IAM keeps the sessions; this crate decides who gets one.

mod federation;
mod identity;
mod roles;
mod saml;
mod terms;
mod tokens;
mod web_identity;

use std::sync::Arc;

use async_trait::async_trait;
use growler_iam::Iam;
use growler_protocol::{Body, Call, Descriptor, Dialect, Response, Result, Service};

growler_protocol::generated!(api, "sts");

pub static DESCRIPTOR: Descriptor = Descriptor {
    name: "sts",
    models: &[&api::MODEL],
    settings: &[],
    tables: Vec::new,
    open: |context| Arc::new(Sts { iam: context.peers.one() }),
};

struct Sts {
    iam: Arc<Iam>,
}

impl Dialect for Sts {}

#[async_trait]
impl Service for Sts {
    async fn serve(&self, call: &Call, body: Body) -> Result<Response> {
        growler_protocol::serve(self, call, body).await
    }
}
