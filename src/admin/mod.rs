//! The admin routes that belong to no AWS service.

mod clock;

use std::sync::Arc;

use async_trait::async_trait;
use growler_gateway::Mounted;
use growler_protocol::wire::json_response;
use growler_protocol::{AdminRoute, Body, Call, Error, Response, Result, Service};
use growler_storage::Storage;
use http::{Method, StatusCode};
use serde_json::{Map, Value, json};

const VERSION: &str = env!("CARGO_PKG_VERSION");
/// Scripts written for Floci and LocalStack look for this word.
const EDITION: &str = "community";

static ROUTES: [AdminRoute; 3] = [
    AdminRoute { method: Method::GET, path: "/_floci/health", operation: "Health" },
    AdminRoute { method: Method::GET, path: "/_floci/info", operation: "Info" },
    AdminRoute { method: Method::POST, path: "/_floci/clock", operation: "AdvanceClock" },
];

pub(crate) struct Admin {
    services: Vec<Mounted>,
    storage: Arc<Storage>,
}

impl Admin {
    pub(crate) fn new(services: Vec<Mounted>, storage: Arc<Storage>) -> Self {
        Self { services, storage }
    }

    fn health(&self) -> Result<Response> {
        let state = |mounted: &Mounted| Value::from(if mounted.enabled { "running" } else { "available" });
        let services: Map<_, _> =
            self.services.iter().map(|each| (each.descriptor.name.to_owned(), state(each))).collect();
        let mut health = json!({"services": services, "edition": EDITION, "version": VERSION});
        let Some(fault) = self.storage.fault() else { return json_response(StatusCode::OK, &health) };
        health["error"] = fault.to_string().into();
        json_response(StatusCode::SERVICE_UNAVAILABLE, &health)
    }
}

#[async_trait]
impl Service for Admin {
    async fn serve(&self, call: &Call, body: Body) -> Result<Response> {
        self.admin(call, body).await
    }

    fn admin_routes(&self) -> &'static [AdminRoute] {
        &ROUTES
    }

    async fn admin(&self, call: &Call, body: Body) -> Result<Response> {
        match call.operation() {
            "Health" => self.health(),
            "Info" => json_response(StatusCode::OK, &json!({"version": VERSION, "edition": EDITION})),
            "AdvanceClock" => clock::advance(call, body).await,
            other => Err(Error::not_implemented(other)),
        }
    }
}
