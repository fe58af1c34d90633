//! What FIFO queues and topics remember for five minutes, to recognise a repeated request.

use std::time::Duration;

use growler_protocol::Timestamp;
use growler_storage::{Key, Record, Snapshot, Table, Transaction};
use serde::{Deserialize, Serialize};

const WINDOW: Duration = Duration::from_mins(5);
/// More than one, so that forgetting outruns remembering and needs no task of its own.
const FORGOTTEN_PER_WRITE: usize = 4;

/// For the tables of a service that uses this module.
pub const TABLES: [Table; 2] = [Table::of::<Memo>(), Table::of::<Lapse>()];

#[derive(Serialize, Deserialize)]
struct Memo {
    until: Timestamp,
    answer: Vec<String>,
}

impl Record for Memo {
    const TABLE: &'static str = "memos";
}

/// The key of a memo, kept in order of time.
#[derive(Serialize, Deserialize)]
struct Lapse {
    at: Timestamp,
    memo: Vec<u8>,
}

impl Record for Lapse {
    const TABLE: &'static str = "memo_lapses";
}

/// What the request `key` was answered with, if that was within the window.
pub fn recall<'a>(snapshot: &'a Snapshot, key: &Key, now: Timestamp) -> Option<&'a [String]> {
    snapshot.get::<Memo>(key).filter(|memo| memo.until > now).map(|memo| memo.answer.as_slice())
}

pub fn remember(transaction: &mut Transaction, key: &Key, answer: Vec<String>, now: Timestamp) {
    forget_lapsed(transaction, now);
    let until = now + WINDOW;
    transaction.put(key, Memo { until, answer });
    let by_time = Key::ALL.and_number(until.millis().unsigned_abs());
    let lapse = Lapse { at: until, memo: key.as_bytes().to_vec() };
    transaction.put(&Key::from_bytes([by_time.as_bytes(), key.as_bytes()].concat()), lapse);
}

pub fn forget_all(transaction: &mut Transaction, prefix: &Key) {
    transaction.remove_all::<Memo>(prefix);
}

fn forget_lapsed(transaction: &mut Transaction, now: Timestamp) {
    let lapsed =
        transaction.scan::<Lapse>(&Key::ALL).take(FORGOTTEN_PER_WRITE).take_while(|(_, lapse)| lapse.at <= now);
    let lapsed: Vec<_> = lapsed.map(|(key, lapse)| (key.clone(), Key::from_bytes(lapse.memo.clone()))).collect();
    for (lapse, memo) in lapsed {
        transaction.remove::<Lapse>(&lapse);
        // It may have been remembered anew.
        if recall(transaction, &memo, now).is_none() {
            transaction.remove::<Memo>(&memo);
        }
    }
}
