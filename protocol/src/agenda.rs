//! Records that fall due at a time, such as a key whose deletion is scheduled.
//!
//! A service declares [`TABLE`], notes each deadline with [`reschedule`], and calls [`settle`] before it serves a call.
//! So no call sees a record that is overdue, even just after a restart or a jump of the clock.

use growler_storage::{Key, Record, Snapshot, Store, Table, Transaction};
use serde::{Deserialize, Serialize};

use crate::{Result, Timestamp};

pub const TABLE: Table = Table::of::<Entry>();

#[derive(Serialize, Deserialize)]
struct Entry {
    due: Timestamp,
    record: Vec<u8>,
}

impl Record for Entry {
    const TABLE: &'static str = "agenda";
}

/// Moves the deadline of the record at `key`. `None` is no deadline.
pub fn reschedule(change: &mut Transaction, key: &Key, from: Option<Timestamp>, to: Option<Timestamp>) {
    if from == to {
        return;
    }
    if let Some(due) = from {
        change.remove::<Entry>(&place(due, key));
    }
    if let Some(due) = to {
        change.put(&place(due, key), Entry { due, record: key.as_bytes().to_vec() });
    }
}

/// Runs `act` on the key of each record that is due at `now`, earliest first, and drops its deadline.
pub async fn settle(store: &Store, now: Timestamp, act: impl Fn(&mut Transaction, &Key)) -> Result<()> {
    if first_due(&store.read(), now).is_none() {
        return Ok(());
    }
    let settle_all = |change: &mut Transaction| {
        while let Some((entry, record)) = first_due(change, now) {
            change.remove::<Entry>(&entry);
            act(change, &record);
        }
        Ok(())
    };
    store.write(settle_all).await
}

fn first_due(state: &Snapshot, now: Timestamp) -> Option<(Key, Key)> {
    let (key, entry) = state.scan::<Entry>(&Key::ALL).next()?;
    (entry.due <= now).then(|| (key.clone(), Key::from_bytes(entry.record.clone())))
}

fn place(due: Timestamp, key: &Key) -> Key {
    let moment = Key::ALL.and_number(due.millis().try_into().unwrap_or(0));
    Key::from_bytes([moment.as_bytes(), key.as_bytes()].concat())
}
