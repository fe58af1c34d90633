//! Wakes the long polls of a queue.

use std::collections::HashMap;
use std::sync::Arc;

use growler_storage::Key;
use parking_lot::Mutex;
use tokio::sync::Notify;
use tokio::sync::futures::Notified;

/// One bell for each queue that somebody is waiting on.
#[derive(Default)]
pub(crate) struct Bells(Mutex<HashMap<Key, Bell>>);

#[derive(Default)]
struct Bell {
    notify: Arc<Notify>,
    listeners: usize,
}

pub(crate) struct Listener<'a> {
    bells: &'a Bells,
    queue: Key,
    notify: Arc<Notify>,
}

impl Bells {
    pub(crate) fn listen(&self, queue: Key) -> Listener<'_> {
        let mut bells = self.0.lock();
        let bell = bells.entry(queue.clone()).or_default();
        bell.listeners += 1;
        Listener { bells: self, queue, notify: bell.notify.clone() }
    }

    pub(crate) fn ring(&self, queue: &Key) {
        if let Some(bell) = self.0.lock().get(queue) {
            bell.notify.notify_waiters();
        }
    }

    pub(crate) fn ring_all(&self) {
        self.0.lock().values().for_each(|bell| bell.notify.notify_waiters());
    }
}

impl Listener<'_> {
    /// Completes at the first ring after this call, even one that comes before it is awaited.
    pub(crate) fn next_ring(&self) -> Notified<'_> {
        self.notify.notified()
    }
}

impl Drop for Listener<'_> {
    fn drop(&mut self) {
        let mut bells = self.bells.0.lock();
        if let Some(bell) = bells.get_mut(&self.queue) {
            bell.listeners -= 1;
            if bell.listeners == 0 {
                bells.remove(&self.queue);
            }
        }
    }
}
