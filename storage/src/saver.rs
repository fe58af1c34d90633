//! The one thread that writes records to disk. What arrives during a flush goes out together in the next.

use std::sync::{Arc, OnceLock};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex};

use crate::disk::{Change, Disk};
use crate::store::{Flush, Locked};
use crate::{StorageError, Store};

/// How stores and the saver reach each other.
#[derive(Default)]
pub(crate) struct Signal {
    flags: Mutex<Flags>,
    changed: Condvar,
    /// After a failed flush nobody knows what the disk holds, so the failure is final until a restart.
    fault: OnceLock<StorageError>,
    /// A blob that could not be written harms nothing else, so this lasts only until one can be.
    blob_fault: Mutex<Option<StorageError>>,
}

#[derive(Clone, Copy, Default)]
struct Flags {
    woken: bool,
    closing: bool,
    /// The last flush has begun: a later write would never be saved.
    closed: bool,
}

impl Signal {
    pub(crate) fn wake(&self) {
        self.flags.lock().woken = true;
        self.changed.notify_one();
    }

    fn fault(&self) -> Option<&StorageError> {
        self.fault.get()
    }

    pub(crate) fn any_fault(&self) -> Option<StorageError> {
        self.fault().cloned().or_else(|| self.blob_fault.lock().clone())
    }

    pub(crate) fn set_blob_fault(&self, fault: Option<&StorageError>) {
        *self.blob_fault.lock() = fault.cloned();
    }

    /// Whether the disk still takes changes.
    pub(crate) fn check(&self) -> Result<(), StorageError> {
        match self.fault() {
            Some(fault) => Err(fault.clone()),
            None if self.flags.lock().closed => Err(StorageError::new("the server is shutting down")),
            None => Ok(()),
        }
    }

    /// Waits for news or `deadline`. Returns whether this is the last round.
    fn wait(&self, deadline: Option<Instant>) -> bool {
        let mut flags = self.flags.lock();
        if !flags.woken {
            match deadline {
                Some(deadline) => drop(self.changed.wait_until(&mut flags, deadline)),
                None => self.changed.wait(&mut flags),
            }
        }
        flags.woken = false;
        flags.closed = flags.closing;
        flags.closed
    }
}

pub(crate) struct Saver {
    signal: Arc<Signal>,
    thread: JoinHandle<()>,
}

impl Saver {
    pub(crate) fn start(
        mut disk: Box<dyn Disk>,
        stores: Vec<(&'static str, Store)>,
        signal: Arc<Signal>,
    ) -> std::io::Result<Self> {
        let shared = signal.clone();
        let thread =
            std::thread::Builder::new().name("saver".to_owned()).spawn(move || run(&mut *disk, &stores, &shared))?;
        Ok(Self { signal, thread })
    }

    /// Saves what is left, and stops.
    pub(crate) fn close(self) -> Result<(), StorageError> {
        self.signal.flags.lock().closing = true;
        self.signal.wake();
        self.thread.join().map_err(|_| StorageError::new("the thread that saves changes panicked"))?;
        self.signal.fault().cloned().map_or(Ok(()), Err)
    }
}

fn run(disk: &mut dyn Disk, stores: &[(&'static str, Store)], signal: &Signal) {
    loop {
        let last = signal.wait(stores.iter().filter_map(|(_, store)| Some(store.lock().due()?.0)).min());
        let flushes = begin_flushes(stores, last);
        let outcome = signal.fault().cloned().map_or_else(|| save(disk, &flushes), Err);
        if let Err(error) = &outcome
            && signal.fault.set(error.clone()).is_ok()
        {
            tracing::error!("{error}; changes are refused until growler is restarted");
        }
        for (_, store, flush) in flushes {
            store.end_flush(flush, &outcome);
        }
        if last {
            return;
        }
    }
}

/// Stores of one interval go out together and as of one moment, so that a restart shows a state that really was.
fn begin_flushes<'a>(stores: &'a [(&'static str, Store)], all: bool) -> Vec<(&'static str, &'a Store, Flush)> {
    let locked: Vec<_> = stores.iter().map(|(_, store)| store.lock()).collect();
    let now = Instant::now();
    let due = locked.iter().filter_map(Locked::due).filter(|(due, _)| all || *due <= now);
    let intervals: Vec<Duration> = due.map(|(_, interval)| interval).collect();
    let going =
        stores.iter().zip(locked).filter(|(_, locked)| locked.due().is_some_and(|(_, own)| intervals.contains(&own)));
    going.map(|((service, store), mut locked)| (*service, store, locked.begin_flush())).collect()
}

fn save(disk: &mut dyn Disk, flushes: &[(&'static str, &Store, Flush)]) -> Result<(), StorageError> {
    let mut changes = Vec::new();
    for (service, _, flush) in flushes {
        for (place, key) in &flush.changed {
            let (table, rows) = &flush.state.tables[*place];
            let record = rows.get(key.key()).map(|record| record.encode()).transpose().map_err(StorageError::new)?;
            changes.push(Change { service, table, key: key.key(), record });
        }
    }
    if changes.is_empty() { Ok(()) } else { disk.save(changes).map_err(StorageError::new) }
}
