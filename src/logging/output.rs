//! Standard output, written by a thread of its own: a request pays no system call for its line, and a reader that
//! has stopped reading costs lines, not the server.

use std::fmt::Write as _;
use std::io::{self, Write};
use std::sync::Arc;
use std::time::Duration;

use parking_lot::{Condvar, Mutex};

const MOST_WAITING_BYTES: usize = 4 << 20;
/// The pause between writes, in which lines gather.
const GATHER: Duration = Duration::from_millis(5);
/// How long the exit waits for a reader that is not reading.
const PATIENCE: Duration = Duration::from_secs(1);

#[derive(Default)]
pub(super) struct Output {
    queue: Mutex<Queue>,
    filled: Condvar,
    written: Condvar,
}

#[derive(Default)]
struct Queue {
    text: String,
    dropped: u64,
    writing: bool,
}

impl Output {
    pub(super) fn start() -> io::Result<Arc<Self>> {
        let output = Arc::<Self>::default();
        let shared = output.clone();
        std::thread::Builder::new().name("log".to_owned()).spawn(move || shared.run())?;
        Ok(output)
    }

    pub(super) fn push(&self, line: &str) {
        let mut queue = self.queue.lock();
        if queue.text.len() < MOST_WAITING_BYTES {
            queue.text.push_str(line);
        } else {
            queue.dropped += 1;
        }
        drop(queue);
        self.filled.notify_one();
    }

    pub(super) fn flush(&self) {
        self.written.wait_while_for(&mut self.queue.lock(), |queue| queue.writing || !queue.text.is_empty(), PATIENCE);
    }

    fn run(&self) {
        let mut batch = String::new();
        loop {
            let mut queue = self.queue.lock();
            self.filled.wait_while(&mut queue, |queue| queue.text.is_empty());
            std::mem::swap(&mut batch, &mut queue.text);
            if queue.dropped > 0 {
                let _ = writeln!(batch, "{} log lines were dropped: standard output was not read", queue.dropped);
            }
            (queue.dropped, queue.writing) = (0, true);
            drop(queue);

            // With standard output closed there is nowhere to report that it is.
            let _ = io::stdout().write_all(batch.as_bytes());
            batch.clear();
            self.queue.lock().writing = false;
            self.written.notify_all();
            std::thread::sleep(GATHER);
        }
    }
}
