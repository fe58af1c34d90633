//! The server's one source of time.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use tokio::sync::Notify;

use crate::Timestamp;

/// The machine's time plus an offset, so that expiry can be tested without sleeping. Clones share the offset.
#[derive(Clone, Default)]
pub struct Clock(Arc<Offset>);

#[derive(Default)]
struct Offset {
    millis: AtomicU64,
    moved: Notify,
}

impl Clock {
    pub fn now(&self) -> Timestamp {
        match self.0.millis.load(Ordering::Acquire) {
            0 => Timestamp::system(),
            millis => Timestamp::system() + Duration::from_millis(millis),
        }
    }

    pub fn advance(&self, span: Duration) {
        let span = u64::try_from(span.as_millis()).unwrap_or(u64::MAX);
        self.0.millis.update(Ordering::AcqRel, Ordering::Acquire, |millis| millis.saturating_add(span));
        self.0.moved.notify_waiters();
    }

    /// Returns to the machine's time.
    pub fn reset(&self) {
        self.0.millis.store(0, Ordering::Release);
        self.0.moved.notify_waiters();
    }

    /// Returns once this clock has reached `deadline`, by waiting or by being advanced.
    pub async fn sleep_until(&self, deadline: Timestamp) {
        loop {
            let moved = self.0.moved.notified();
            let left = deadline.since(self.now());
            if left.is_zero() {
                return;
            }
            let _ = tokio::time::timeout(left, moved).await;
        }
    }
}
