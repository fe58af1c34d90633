//! Event notifications.

use std::collections::BTreeSet;
use std::sync::Arc;

use growler_protocol::{Call, Caller, Destinations, Source, Timestamp, World};
use serde_json::{Value, json};

use crate::error::{Code, Error, Result};
use crate::records::{Bucket, Notification, Object, Stamp, sequence_at};
use crate::rules::conditions::unquoted;
use crate::service::S3;

const PRINCIPAL: &str = "s3.amazonaws.com";

/// Something that happened to a key.
pub struct Event {
    /// Such as `ObjectCreated:Put`.
    name: &'static str,
    key: String,
    version_id: Option<String>,
    sequence: u64,
    size: Option<u64>,
    etag: Option<String>,
}

impl Event {
    pub fn about_key(name: &'static str, key: &str, now: Timestamp) -> Self {
        Self { name, key: key.to_owned(), version_id: None, sequence: sequence_at(now), size: None, etag: None }
    }

    pub fn about(name: &'static str, stamp: &Stamp) -> Self {
        Self {
            name,
            key: stamp.key.clone(),
            version_id: stamp.version_id.clone(),
            sequence: stamp.sequence,
            size: None,
            etag: None,
        }
    }

    pub fn about_object(name: &'static str, object: &Object) -> Self {
        Self {
            size: Some(object.size()),
            etag: Some(unquoted(object.data.etag()).to_owned()),
            ..Self::about(name, &object.stamp)
        }
    }

    pub fn of_version(self, version_id: Option<String>) -> Self {
        Self { version_id, ..self }
    }

    fn record(&self, call: &Call, bucket: &Bucket, notification: &Notification) -> Value {
        let key: String = form_urlencoded::byte_serialize(self.key.as_bytes()).collect();
        let mut object = json!({
            "key": key.replace("%2F", "/"),
            "size": self.size,
            "eTag": self.etag,
            "versionId": self.version_id,
            "sequencer": format!("{:018X}", self.sequence),
        });
        if let Value::Object(members) = &mut object {
            members.retain(|_, value| !value.is_null());
        }
        let (principal, source) = match call.peer() {
            Some(peer) => (format!("AWS:{}", call.caller().user_id()), peer.ip().to_canonical().to_string()),
            None => (PRINCIPAL.to_owned(), PRINCIPAL.to_owned()),
        };
        let is_original_kind = self.name.starts_with("ObjectCreated") || self.name.starts_with("ObjectRe");
        json!({"Records": [{
            "eventVersion": if is_original_kind { "2.1" } else { "2.3" },
            "eventSource": "aws:s3",
            "awsRegion": bucket.region,
            "eventTime": call.world().clock.now().iso8601(),
            "eventName": self.name,
            "userIdentity": {"principalId": principal},
            "requestParameters": {"sourceIPAddress": source},
            "responseElements": {"x-amz-request-id": call.id(), "x-amz-id-2": call.id()},
            "s3": {
                "s3SchemaVersion": "1.0",
                "configurationId": notification.id,
                "bucket": {"name": bucket.name, "ownerIdentity": {"principalId": bucket.owner}, "arn": bucket.arn()},
                "object": object,
            },
        }]})
    }
}

impl Notification {
    fn wants(&self, event: &Event) -> bool {
        let is_named = |pattern: &String| covers(pattern.strip_prefix("s3:").unwrap_or(pattern), event.name);
        self.events.iter().any(is_named) && event.key.starts_with(&self.prefix) && event.key.ends_with(&self.suffix)
    }
}

/// Whether an event type, which may end in `*`, includes `name`.
pub fn covers(pattern: &str, name: &str) -> bool {
    pattern.strip_suffix('*').map_or(pattern == name, |family| name.starts_with(family))
}

impl S3 {
    /// Tells the bucket's destinations of what `call` did. `event` is run only if there are any.
    pub async fn announce(&self, call: &Call, bucket: &Bucket, event: impl FnOnce() -> Event) {
        if bucket.notifications.is_empty() {
            return;
        }
        let event = event();
        for notification in bucket.notifications.iter().filter(|notification| notification.wants(&event)) {
            let record = event.record(call, bucket, notification);
            // As on AWS, the request that caused an event does not fail with its delivery.
            if let Err(error) = Box::pin(self.send(bucket, &notification.destination, &record)).await {
                let (name, destination) = (event.name, &notification.destination);
                tracing::warn!("{name} in {} did not reach {destination:?}: {}", bucket.name, cause(&error));
            }
        }
    }

    /// Checks that every destination admits the bucket's events, then sends each AWS's test event.
    pub async fn test_destinations(&self, call: &Call, bucket: &Bucket, notifications: &[Notification]) -> Result<()> {
        let refusal = |destination: &str, error: Error| {
            Code::InvalidArgument
                .because("Unable to validate the following destination configurations")
                .with_field("ArgumentName1", destination)
                .with_field("ArgumentValue1", error.message())
                .with_hint(cause(&error))
        };
        let (arn, all) =
            (bucket.arn(), notifications.iter().map(|each| each.destination.as_str()).collect::<BTreeSet<_>>());
        for destination in &all {
            self.destinations()?
                .check(source(bucket, &arn), destination)
                .map_err(|error| refusal(destination, error))?;
        }
        let test = json!({
            "Service": "Amazon S3",
            "Event": "s3:TestEvent",
            "Time": call.now().iso8601(),
            "Bucket": bucket.name,
            "RequestId": call.id(),
            "HostId": call.id(),
        });
        for destination in all {
            self.send(bucket, destination, &test).await.map_err(|error| refusal(destination, error))?;
        }
        Ok(())
    }

    async fn send(&self, bucket: &Bucket, destination: &str, message: &Value) -> Result<()> {
        let (arn, body) = (bucket.arn(), message.to_string());
        let event = growler_protocol::Event { subject: "Amazon S3 Notification", body: &body };
        self.destinations()?.deliver(source(bucket, &arn), destination, event).await
    }

    fn destinations(&self) -> Result<&Destinations> {
        self.peers.as_ref().map(|peers| &peers.destinations).ok_or_else(|| Code::MethodNotAllowed.into())
    }

    pub async fn announce_expiry(&self, world: &Arc<World>, bucket: &Bucket, events: Vec<Event>) {
        let call = Call::internal(world, Caller::service(PRINCIPAL, &bucket.owner), &bucket.region);
        for event in events {
            self.announce(&call, bucket, || event).await;
        }
    }
}

fn source<'a>(bucket: &'a Bucket, arn: &'a str) -> Source<'a> {
    Source { principal: PRINCIPAL, arn, account: &bucket.owner }
}

/// Why a destination refused, for the log.
fn cause(error: &Error) -> String {
    error.hint().map_or_else(|| error.to_string(), |hint| format!("{error} ({hint})"))
}
