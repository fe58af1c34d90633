//! One service's data.

use std::collections::HashSet;
use std::mem;
use std::sync::Arc;
use std::time::{Duration, Instant};

use arc_swap::ArcSwap;
use bytes::Bytes;
use parking_lot::Mutex;
use tokio::sync::oneshot;

use crate::blob::BlobFolder;
use crate::saver::Signal;
use crate::snapshot::Address;
use crate::{Blob, BlobWriter, Mode, Snapshot, StorageError, Table, Transaction};

type Waiter = oneshot::Sender<Result<(), StorageError>>;

/// One service's tables and blobs. Clones share them.
#[derive(Clone)]
pub struct Store(Arc<Inner>);

struct Inner {
    tables: Vec<Table>,
    /// What readers see.
    visible: ArcSwap<Snapshot>,
    head: Mutex<Head>,
    backing: Option<Backing>,
}

/// A store's tie to the data folder.
pub(crate) struct Backing {
    pub(crate) mode: Mode,
    pub(crate) flush_interval: Duration,
    pub(crate) blobs: Arc<BlobFolder>,
    pub(crate) signal: Arc<Signal>,
}

/// What writers see: every accepted change, saved or not.
struct Head {
    state: Arc<Snapshot>,
    /// What the disk holds. Keeping it keeps its blobs' files, which a restart would need.
    saved: Option<Arc<Snapshot>>,
    unsaved: HashSet<Address>,
    waiters: Vec<Waiter>,
    due: Option<Instant>,
}

/// Changes on their way to the disk.
pub(crate) struct Flush {
    pub(crate) state: Arc<Snapshot>,
    pub(crate) changed: HashSet<Address>,
    waiters: Vec<Waiter>,
}

impl Store {
    pub fn in_memory(tables: Vec<Table>) -> Self {
        Self::new(Snapshot::empty(&tables), tables, None)
    }

    pub(crate) fn new(state: Snapshot, tables: Vec<Table>, backing: Option<Backing>) -> Self {
        let state = Arc::new(state);
        let saved = backing.as_ref().map(|_| state.clone());
        let head = Head { state: state.clone(), saved, unsaved: HashSet::new(), waiters: Vec::new(), due: None };
        Self(Arc::new(Inner { tables, visible: ArcSwap::new(state), head: Mutex::new(head), backing }))
    }

    pub fn read(&self) -> Arc<Snapshot> {
        self.0.visible.load_full()
    }

    /// Runs `change` alone, and applies all that it did if it returns `Ok`, otherwise nothing. Other writers to this
    /// store wait meanwhile, so slow work belongs outside.
    pub async fn write<T, E: From<StorageError>>(
        &self,
        change: impl FnOnce(&mut Transaction) -> Result<T, E>,
    ) -> Result<T, E> {
        let (result, saved) = {
            let mut head = self.0.head.lock();
            let mut transaction = Transaction { state: Snapshot::clone(&head.state), changed: Vec::new() };
            let result = change(&mut transaction);
            let saved = self.accept(&mut head, result.is_ok().then_some(transaction))?;
            (result, saved)
        };
        if let Some(saved) = saved {
            saved.await.map_err(|_| StorageError::new("the server is shutting down"))??;
        }
        result
    }

    /// Makes `transaction` the head. Returns what the writer must wait for before it answers.
    fn accept(
        &self,
        head: &mut Head,
        transaction: Option<Transaction>,
    ) -> Result<Option<oneshot::Receiver<Result<(), StorageError>>>, StorageError> {
        let backing = self.0.backing.as_ref();
        let durable = backing.filter(|backing| backing.mode == Mode::Persistent);
        if let Some(Transaction { state, changed }) = transaction.filter(|done| !done.changed.is_empty()) {
            if let Some(backing) = backing {
                backing.signal.check()?;
                head.unsaved.extend(changed);
                backing.schedule(head);
            }
            head.state = Arc::new(state);
            if durable.is_none() {
                self.0.visible.store(head.state.clone());
            }
        }
        // A refusal waits too: it may rest on another's change, which is not a fact until it is saved.
        let pending = head.saved.as_ref().is_some_and(|saved| !Arc::ptr_eq(saved, &head.state));
        Ok(durable.filter(|_| pending).map(|backing| {
            let (waiter, saved) = oneshot::channel();
            head.waiters.push(waiter);
            backing.schedule(head);
            saved
        }))
    }

    /// Starts a blob. `expected_len` only saves copying.
    pub fn blob_writer(&self, expected_len: Option<u64>) -> BlobWriter {
        BlobWriter::new(self.0.backing.as_ref().map(|backing| backing.blobs.clone()), expected_len)
    }

    pub async fn put_blob(&self, content: Bytes) -> Result<Blob, StorageError> {
        let mut writer = self.blob_writer(Some(content.len() as u64));
        writer.write(&content).await?;
        writer.finish().await
    }

    pub fn mode(&self) -> Mode {
        self.0.backing.as_ref().map_or(Mode::Memory, |backing| backing.mode)
    }

    pub(crate) async fn clear(&self) -> Result<(), StorageError> {
        self.write(|transaction| {
            transaction.replace(Snapshot::empty(&self.0.tables));
            Ok(())
        })
        .await
    }

    pub(crate) fn due(&self) -> Option<Instant> {
        self.0.head.lock().due
    }

    pub(crate) fn begin_flush(&self) -> Flush {
        let mut head = self.0.head.lock();
        head.due = None;
        Flush {
            state: head.state.clone(),
            changed: mem::take(&mut head.unsaved),
            waiters: mem::take(&mut head.waiters),
        }
    }

    pub(crate) fn end_flush(&self, mut flush: Flush, outcome: &Result<(), StorageError>) {
        let mut head = self.0.head.lock();
        let durable = self.mode() == Mode::Persistent;
        let mut replaced = None;
        if outcome.is_ok() {
            replaced = head.saved.replace(flush.state.clone());
            if durable {
                self.0.visible.store(flush.state.clone());
            }
        } else if durable {
            // Later changes were built on the lost ones, and go with them.
            head.state = self.read();
            head.unsaved.clear();
            flush.waiters.append(&mut head.waiters);
        }
        drop(head);
        // This removes the files of blobs that nothing names any more, so it stays outside the lock.
        drop(replaced);
        for waiter in flush.waiters {
            // A writer whose client has gone no longer listens.
            let _ = waiter.send(outcome.clone());
        }
    }
}

impl Backing {
    fn schedule(&self, head: &mut Head) {
        if head.due.is_none() {
            let delay = if self.mode == Mode::Hybrid { self.flush_interval } else { Duration::ZERO };
            head.due = Some(Instant::now() + delay);
            self.signal.wake();
        }
    }
}
