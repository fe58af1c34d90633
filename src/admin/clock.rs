//! Moves the server's clock forward, so that a test need not wait for something to expire.

use std::time::Duration;

use growler_protocol::wire::{json_request, json_response};
use growler_protocol::{Body, Call, Response, Result};
use http::StatusCode;
use serde::Deserialize;
use serde_json::json;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct Request {
    advance_seconds: u32,
}

pub(super) async fn advance(call: &Call, body: Body) -> Result<Response> {
    let request: Request = json_request(body).await?;
    let clock = &call.world().clock;
    clock.advance(Duration::from_secs(request.advance_seconds.into()));
    json_response(StatusCode::OK, &json!({"now": clock.now().iso8601()}))
}
