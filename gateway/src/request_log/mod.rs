//! The latest calls, in a ring of fixed size. It holds no body, header, query or signature.

mod filter;

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Instant;

use filter::Filter;
use growler_protocol::{Call, Error, Response, Result, Timestamp};
use http::HeaderMap;
use parking_lot::Mutex;
use serde::{Serialize, Serializer};
use serde_json::{Value, json};

use crate::faults::RULE_HEADER;
use crate::route::ADMIN;

const CAPACITY: usize = 5000;
/// In bytes. It is enough for the ARN of an S3 object with the longest key.
const LONGEST_TEXT: usize = 1200;
/// Stands for a client that hung up before its reply, as in nginx's logs.
const ABANDONED: u16 = 499;

/// Clones share the ring.
#[derive(Clone, Default)]
pub struct RequestLog(Arc<Mutex<Ring>>);

#[derive(Clone, Default)]
struct Ring {
    /// Oldest first. Shared, so that a reader holds the lock only to copy the pointers.
    entries: VecDeque<Arc<Entry>>,
    /// The sequence number of the newest entry. It never goes back.
    latest: u64,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Entry {
    #[serde(serialize_with = "iso8601")]
    time: Timestamp,
    request_id: Box<str>,
    /// `None` if the call was refused before its caller was known.
    caller: Option<Box<str>>,
    account: Option<Box<str>>,
    region: Box<str>,
    service: Option<&'static str>,
    operation: Option<&'static str>,
    resource: Option<Box<str>>,
    status: u16,
    error_code: Option<Box<str>>,
    /// Only a constant message: any other could repeat a secret that the caller sent.
    error_message: Option<&'static str>,
    hint: Option<Box<str>>,
    duration_ms: f64,
    policy: Option<Policy>,
    fault_rule: Option<u64>,
}

#[derive(Serialize)]
struct Policy {
    decision: &'static str,
    action: Box<str>,
    reason: Box<str>,
}

#[derive(Serialize)]
struct Numbered<'a> {
    sequence: u64,
    #[serde(flatten)]
    entry: &'a Entry,
}

impl RequestLog {
    /// One page of the calls that pass the filters in `query`, newest first.
    pub fn page(&self, query: &[(String, String)]) -> Result<Value> {
        let filter = Filter::parse(query)?;
        let Ring { entries, latest } = self.0.lock().clone();
        let numbered = entries.iter().rev().zip((1..=latest).rev());
        let mut found =
            numbered.map(|(entry, sequence)| Numbered { sequence, entry }).filter(|each| filter.passes(each));
        let requests: Vec<_> = found.by_ref().take(filter.limit).collect();
        let next = requests.last().filter(|_| found.next().is_some()).map(|last| last.sequence.to_string());
        Ok(json!({"requests": requests, "nextToken": next, "latest": latest}))
    }

    pub fn clear(&self) {
        self.0.lock().entries.clear();
    }

    pub(crate) fn begin<'a>(&'a self, call: &'a Call, started: Instant) -> InFlight<'a> {
        InFlight { log: Some(self), call, started }
    }

    fn push(&self, entry: Entry) {
        let entry = Arc::new(entry);
        let mut ring = self.0.lock();
        let evicted = if ring.entries.len() == CAPACITY { ring.entries.pop_front() } else { None };
        ring.entries.push_back(entry);
        ring.latest += 1;
        // In this order, so that nobody waits while memory is freed.
        drop((ring, evicted));
    }
}

/// A call that is yet to be recorded. If it is dropped unfinished, its client has given up.
pub(crate) struct InFlight<'a> {
    log: Option<&'a RequestLog>,
    call: &'a Call,
    started: Instant,
}

impl InFlight<'_> {
    pub(crate) fn finish(mut self, response: &Response, error: Option<&Error>) {
        self.record(response.status().as_u16(), response.headers(), error);
    }

    fn record(&mut self, status: u16, headers: &HeaderMap, error: Option<&Error>) {
        let (call, caller, mut trace) = (self.call, self.call.caller(), self.call.trace());
        // The console and health checks would crowd out what the user's code called.
        let Some(log) = self.log.take().filter(|_| trace.service != ADMIN) else { return };
        let is_known = !caller.account().is_empty();
        let named = |name: &'static str| Some(name).filter(|name| !name.is_empty());
        log.push(Entry {
            time: call.now(),
            request_id: call.id().into(),
            caller: is_known.then(|| clip(caller.arn(call.partition()))),
            account: is_known.then(|| caller.account().into()),
            region: call.region().into(),
            service: named(trace.service),
            operation: named(trace.operation),
            resource: trace.resource.take().filter(|resource| !resource.is_empty()).map(clip),
            status,
            error_code: error.map(|error| clip(error.code().to_owned())),
            error_message: error.and_then(Error::fixed_message),
            hint: error.and_then(Error::hint).map(|hint| clip(hint.to_owned())),
            duration_ms: (self.started.elapsed().as_secs_f64() * 1e6).round() / 1e3,
            policy: trace.decision.take().map(|decided| Policy {
                decision: if decided.allowed { "allow" } else { "deny" },
                action: clip(decided.action),
                reason: clip(decided.reason),
            }),
            fault_rule: headers.get(RULE_HEADER).and_then(|id| id.to_str().ok()?.parse().ok()),
        });
    }
}

impl Drop for InFlight<'_> {
    fn drop(&mut self) {
        if self.log.is_some() {
            let error = Error::new(ABANDONED, "ClientClosedRequest", "The client hung up before the reply.");
            let headers = std::mem::take(&mut self.call.trace().headers);
            self.record(ABANDONED, &headers, Some(&error));
        }
    }
}

fn clip(mut text: String) -> Box<str> {
    if text.len() > LONGEST_TEXT {
        text.truncate(text.floor_char_boundary(LONGEST_TEXT));
        text.push('…');
    }
    text.into()
}

fn iso8601<S: Serializer>(time: &Timestamp, out: S) -> Result<S::Ok, S::Error> {
    out.serialize_str(&time.iso8601())
}
