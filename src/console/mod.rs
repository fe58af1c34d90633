//! The console's files, and what it needs to know about the server. Each service has routes for the rest.

use growler_gateway::Mounted;
use growler_protocol::wire::{json_response, response};
use growler_protocol::{Bytes, Call, Error, Response, Result};
use http::{HeaderValue, StatusCode};
use serde_json::json;

use crate::state::State;

pub(crate) const PATH: &str = "/_floci/ui";

/// Trusted types make the browser refuse any string as markup, even from our own scripts.
const CONTENT_SECURITY_POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; \
    connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; \
    require-trusted-types-for 'script'; trusted-types 'none'";

macro_rules! files {
    ($($name:literal),* $(,)?) => { &[$(($name, include_bytes!(concat!("web/", $name)))),*] };
}

static FILES: &[(&str, &[u8])] = files![
    "index.html",
    "icon.svg",
    "theme.css",
    "layout.css",
    "parts.css",
    "api.js",
    "app.js",
    "dom.js",
    "explain.js",
    "format.js",
    "listing.js",
    "parts.js",
    "place.js",
    "scope.js",
    "sha256.js",
    "sign.js",
    "views/connect.js",
    "views/faults.js",
    "views/files.js",
    "views/maintenance.js",
    "views/objects.js",
    "views/queues.js",
    "views/requests.js",
    "views/services.js",
    "views/signin.js",
    "views/snapshots.js",
    "views/table.js",
    "views/tables.js",
];

pub(crate) fn file(call: &Call) -> Result<Response> {
    let asked = call.path().splitn(4, '/').nth(3).filter(|name| !name.is_empty()).unwrap_or("index.html");
    let found = FILES.iter().find(|(name, _)| *name == asked);
    let (name, content) = found.ok_or_else(|| Error::new(404, "NotFound", "The console has no such file."))?;
    let content_type = match name.rsplit('.').next() {
        Some("html") => "text/html; charset=utf-8",
        Some("css") => "text/css; charset=utf-8",
        Some("svg") => "image/svg+xml",
        _ => "text/javascript; charset=utf-8",
    };
    let mut reply = response(StatusCode::OK, content_type, Bytes::from_static(content));
    reply.headers_mut().insert("content-security-policy", HeaderValue::from_static(CONTENT_SECURITY_POLICY));
    // An HTML object in a bucket has our origin. This keeps it from opening the console and reading the window.
    reply.headers_mut().insert("cross-origin-opener-policy", HeaderValue::from_static("same-origin"));
    Ok(reply)
}

pub(crate) fn server(state: &State) -> Result<Response> {
    let service = |mounted: &Mounted| {
        let name = mounted.descriptor.name;
        json!({
            "name": name,
            "enabled": mounted.enabled,
            "switch": mounted.descriptor.switch().variable(),
            "storageMode": state.storage.store(name).mode().name(),
        })
    };
    let world = &state.world;
    let server = json!({
        "version": env!("CARGO_PKG_VERSION"),
        "defaultAccount": world.default_account,
        "defaultRegion": world.default_region,
        "enforcesPolicies": world.enforces_policies,
        "validatesSignatures": world.validates_signatures,
        "storageFault": state.storage.fault().map(|fault| fault.to_string()),
        "services": state.services.iter().rev().map(service).collect::<Vec<_>>(),
    });
    json_response(StatusCode::OK, &server)
}
