//! Runs the buckets' lifecycle rules.

use std::ops::Bound;
use std::sync::Arc;
use std::time::Duration;

use growler_protocol::{Timestamp, World};
use growler_storage::{Key, Snapshot, Transaction};

use crate::error::Result;
use crate::events::Event;
use crate::records::{Bucket, Upload};
use crate::rules::lifecycle::{Due, abort_time, midnight_after};
use crate::service::S3;
use crate::versions::{self, Versions};

/// How many keys are looked at before other requests get a turn.
const BATCH: usize = 500;
/// The least time between two sweeps, however often one is asked for.
const REST: Duration = Duration::from_millis(200);

impl S3 {
    /// Sweeps now, at each midnight UTC, since rules fall due only then, and whenever something is overdue already.
    pub async fn run_lifecycles(&self, world: &Arc<World>) {
        loop {
            let now = world.clock.now();
            let ruled: Vec<_> = {
                let state = self.store.read();
                state.values::<Bucket>(&Key::ALL).filter(|bucket| !bucket.lifecycle.is_empty()).cloned().collect()
            };
            for bucket in &ruled {
                if let Err(error) = self.sweep(world, bucket, now).await
                    && error.status().is_server_error()
                {
                    tracing::warn!("the lifecycle rules of {} did not finish: {error}", bucket.name);
                }
            }
            if !ruled.is_empty() {
                tokio::time::sleep(REST).await;
            }
            tokio::select! {
                () = world.clock.sleep_until(midnight_after(now, 0)) => {}
                () = self.expiry_due.notified() => {}
            }
        }
    }

    async fn sweep(&self, world: &Arc<World>, bucket: &Bucket, now: Timestamp) -> Result<()> {
        let mut after = Some(Bucket::key(&bucket.name));
        while let Some(start) = after {
            let due;
            (due, after) = due_keys(&self.store.read(), bucket, start, now);
            if !due.is_empty() {
                // Requests may have changed the keys or the rules meanwhile, so each key is judged again.
                let events = self.store.write(|transaction| expire(transaction, bucket, &due, now)).await?;
                self.announce_expiry(world, bucket, events).await;
            }
            tokio::task::yield_now().await;
        }
        self.store.write(|transaction| abort_uploads(transaction, bucket, now)).await
    }
}

/// The keys for which something is due, in the batch after `start`, and where the next batch starts.
fn due_keys(state: &Snapshot, bucket: &Bucket, mut start: Key, now: Timestamp) -> (Vec<String>, Option<Key>) {
    let (within, mut due) = (Bucket::key(&bucket.name), Vec::new());
    for _ in 0..BATCH {
        let Some(next) = versions::scan(state, &within, Bound::Excluded(&start)).next() else {
            return (due, None);
        };
        let key = &next.stamp().key;
        if !judge(state, bucket, key, now).is_nothing() {
            due.push(key.clone());
        }
        start = within.clone().and(key).beyond();
    }
    (due, Some(start))
}

fn judge(state: &Snapshot, bucket: &Bucket, key: &str, now: Timestamp) -> Due {
    Due::of(&bucket.lifecycle, &Versions::of(bucket, key).all(state).collect::<Vec<_>>(), now)
}

fn expire(transaction: &mut Transaction, bucket: &Bucket, keys: &[String], now: Timestamp) -> Result<Vec<Event>> {
    let (bucket, mut events) = (bucket.latest(transaction)?, Vec::new());
    for key in keys {
        let (versions, due) = (Versions::of(&bucket, key), judge(transaction, &bucket, key, now));
        for stamp in due.removals {
            versions.remove(transaction, &stamp);
            events.push(Event::about("LifecycleExpiration:Delete", &stamp));
        }
        if due.current_expires {
            events.push(match versions.delete(transaction, bucket.owner.clone(), now) {
                Some(marker) => Event::about("LifecycleExpiration:DeleteMarkerCreated", &marker),
                None => Event::about_key("LifecycleExpiration:Delete", key, now),
            });
        }
    }
    Ok(events)
}

fn abort_uploads(transaction: &mut Transaction, bucket: &Bucket, now: Timestamp) -> Result<()> {
    let bucket = bucket.latest(transaction)?;
    let before = Snapshot::clone(transaction);
    for upload in before.values::<Upload>(&Bucket::key(&bucket.name)) {
        if abort_time(&bucket.lifecycle, upload).is_some_and(|(time, _)| time <= now) {
            Upload::remove(transaction, &bucket.name, &upload.key, &upload.id);
        }
    }
    Ok(())
}
