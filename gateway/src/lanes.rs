//! The threads that serve connections.
//!
//! Each has a runtime of its own, and a connection stays with one. On a shared runtime, every step of a
//! [crowd](crate::crowd) wakes another thread to take half of it away.

use std::io;

use parking_lot::Mutex;
use tokio::runtime::{Builder, Handle};
use tokio::sync::oneshot;

/// They start when they are needed, and end with the current runtime.
pub(crate) struct Lanes {
    started: Mutex<Vec<Handle>>,
    most: usize,
}

impl Lanes {
    pub(crate) fn up_to(most: usize) -> Self {
        Self { started: Mutex::default(), most }
    }

    /// The one with the fewest connections.
    pub(crate) fn emptiest(&self) -> Handle {
        let (mut lanes, current) = (self.started.lock(), Handle::current());
        let load = |lane: &&Handle| lane.metrics().num_alive_tasks();
        if lanes.len() < self.most && lanes.iter().all(|lane| load(&lane) > 0) {
            match start(&current) {
                Ok(lane) => lanes.push(lane),
                Err(error) => tracing::debug!("cannot start another thread for connections: {error}"),
            }
        }
        lanes.iter().min_by_key(load).cloned().unwrap_or(current)
    }
}

fn start(parent: &Handle) -> io::Result<Handle> {
    let runtime = Builder::new_current_thread().enable_all().build()?;
    let lane = runtime.handle().clone();
    let (mut alive, ended) = oneshot::channel::<()>();
    // A runtime that shuts down drops its tasks, and then waits for its blocking ones.
    parent.spawn(async move { alive.closed().await });
    parent.spawn_blocking(move || runtime.block_on(ended));
    Ok(lane)
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;
    use std::future::pending;
    use std::sync::{Arc, mpsc};

    use super::*;

    #[test]
    fn connections_are_spread_over_lanes_that_end_with_their_runtime() {
        let runtime = Builder::new_current_thread().build().unwrap();
        let (lanes, held, (report, threads)) = (Lanes::up_to(2), Arc::new(()), mpsc::channel());
        runtime.block_on(async {
            for (held, report) in vec![(held.clone(), report); 6] {
                lanes.emptiest().spawn(async move {
                    report.send(std::thread::current().id()).unwrap();
                    pending::<()>().await;
                    drop(held);
                });
            }
        });
        assert_eq!(threads.iter().take(6).collect::<HashSet<_>>().len(), 2);
        assert_eq!(Arc::strong_count(&held), 7);
        drop(runtime);
        assert_eq!(Arc::strong_count(&held), 1);
    }
}
