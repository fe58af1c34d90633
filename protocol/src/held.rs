//! Request bodies that are held in memory. They share one budget, since each is within its limit and all may come at once.

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use crate::{Error, Result};

/// So much of each body is not counted, so that large requests cannot crowd out ordinary ones.
const UNCOUNTED: usize = 256 << 10;
const BUDGET: usize = 512 << 20;

/// For the process, as memory is.
static SPENT: AtomicUsize = AtomicUsize::new(0);

/// Bytes that count against the budget until they are dropped.
#[derive(Default)]
pub(crate) struct Held {
    bytes: Vec<u8>,
    counted: usize,
}

impl Held {
    /// Refuses and does not wait, since bodies that waited for each other's room would never end.
    pub(crate) fn push(&mut self, piece: &[u8]) -> Result<()> {
        let more = (self.bytes.len() + piece.len()).saturating_sub(UNCOUNTED) - self.counted;
        if more > 0
            && SPENT.fetch_update(Relaxed, Relaxed, |spent| Some(spent + more).filter(|sum| *sum <= BUDGET)).is_err()
        {
            return Err(Error::new(
                503,
                "SlowDown",
                "growler holds too many large request bodies. Send fewer at once.",
            ));
        }
        self.counted += more;
        self.bytes.extend_from_slice(piece);
        Ok(())
    }
}

impl AsRef<[u8]> for Held {
    fn as_ref(&self) -> &[u8] {
        &self.bytes
    }
}

impl Drop for Held {
    fn drop(&mut self) {
        if self.counted > 0 {
            SPENT.fetch_sub(self.counted, Relaxed);
        }
    }
}
