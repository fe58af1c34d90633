//! Tells whether several clients are calling at once.

use std::net::SocketAddr;
use std::time::{Duration, Instant};

use parking_lot::Mutex;

/// Requests that are further apart than this have nothing to gain from each other.
const CLOSE: Duration = Duration::from_millis(1);

/// The latest request's connection and time.
#[derive(Default)]
pub(crate) struct Crowd(Mutex<Option<(SocketAddr, Instant)>>);

impl Crowd {
    /// Notes a request. Returns whether it follows closely on one of another connection.
    pub(crate) fn join(&self, peer: SocketAddr, now: Instant) -> bool {
        let before = self.0.lock().replace((peer, now));
        before.is_some_and(|(other, then)| other != peer && now.saturating_duration_since(then) < CLOSE)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_close_requests_of_different_connections_are_a_crowd() {
        let (crowd, start) = (Crowd::default(), Instant::now());
        let requests = [(1, 0), (1, 10), (2, 20), (1, 5000)];
        let join = |(port, micros)| crowd.join(([127, 0, 0, 1], port).into(), start + Duration::from_micros(micros));
        assert_eq!(requests.map(join), [false, false, true, false]);
    }
}
