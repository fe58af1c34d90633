//! SMS and e-mail, which are kept for inspection and never sent.

use growler_protocol::wire::json_response;
use growler_protocol::{Call, Response, Result};
use growler_storage::{Key, Record, Transaction};
use http::StatusCode;
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::Sns;
use crate::endpoint::{Endpoint, Protocol};
use crate::notice::Notice;
use crate::topic::Topic;

/// Older ones are dropped.
const MOST_KEPT: u64 = 10_000;

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "PascalCase")]
pub(crate) struct Captured {
    number: u64,
    id: String,
    account: String,
    region: String,
    topic_arn: Option<String>,
    phone_number: Option<String>,
    email: Option<String>,
    subject: Option<String>,
    message: String,
    timestamp: String,
}

impl Record for Captured {
    const TABLE: &'static str = "captured";
}

impl Captured {
    pub(crate) fn new(account: &str, region: &str, endpoint: &Endpoint, notice: &Notice, message: String) -> Self {
        let is_sms = endpoint.protocol == Protocol::Sms;
        Self {
            number: 0,
            id: notice.id.clone(),
            account: account.to_owned(),
            region: region.to_owned(),
            topic_arn: None,
            phone_number: is_sms.then(|| endpoint.address.clone()),
            email: (!is_sms).then(|| endpoint.address.clone()),
            subject: notice.subject.clone(),
            message,
            timestamp: notice.time.iso8601(),
        }
    }

    pub(crate) fn through(self, topic: &Topic) -> Self {
        Self { topic_arn: Some(topic.arn()), ..self }
    }
}

pub(crate) fn keep(transaction: &mut Transaction, captured: Captured) {
    let number = transaction.values::<Captured>(&Key::ALL).next_back().map_or(1, |last| last.number + 1);
    transaction.remove::<Captured>(&Key::ALL.and_number(number.saturating_sub(MOST_KEPT)));
    transaction.put(&Key::ALL.and_number(number), Captured { number, ..captured });
}

impl Sns {
    pub(crate) fn list_captured(&self, call: &Call) -> Result<Response> {
        // A plus sign that was not percent-encoded arrives as a space.
        let fits = |parameter, value: Option<&str>| {
            call.query(parameter).is_none_or(|wanted| value == Some(&wanted.replace(' ', "+")))
        };
        let snapshot = self.store.read();
        let found = snapshot.values::<Captured>(&Key::ALL).filter(|each| {
            fits("id", Some(&each.id))
                && fits("phone", each.phone_number.as_deref())
                && fits("email", each.email.as_deref())
        });
        json_response(StatusCode::OK, &json!({"messages": found.collect::<Vec<_>>()}))
    }

    pub(crate) async fn clear_captured(&self) -> Result<Response> {
        self.store
            .write(|transaction| {
                transaction.remove_all::<Captured>(&Key::ALL);
                json_response(StatusCode::OK, &json!({}))
            })
            .await
    }
}
