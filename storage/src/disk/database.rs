//! One sled database, with a tally of what it should hold.
//!
//! sled treats a damaged log as one cut short by a crash, and carries on without the rest. The tally, which is saved in
//! the same batch as the changes, shows when that has happened.

use std::io;
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::{Batch, Change, Visit, damaged};
use crate::Key;

const SEPARATOR: u8 = 0;
/// No service has an empty name, so no record has this key.
const TALLY_KEY: [u8; 1] = [SEPARATOR];
/// Reads are served from our own maps, so sled's cache only has to hold the pages being written.
const CACHE_BYTES: u64 = 8 << 20;

#[derive(Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Tally {
    /// How many batches have been saved.
    pub(super) batches: u64,
    /// Of all keys and records.
    pub(super) bytes: u64,
    /// The sum of every record's CRC-32.
    checksum: u64,
}

impl Tally {
    fn add(&mut self, name: &[u8], record: &[u8]) {
        self.bytes = self.bytes.wrapping_add((name.len() + record.len()) as u64);
        self.checksum = self.checksum.wrapping_add(checksum(name, record));
    }

    fn subtract(&mut self, name: &[u8], record: &[u8]) {
        self.bytes = self.bytes.wrapping_sub((name.len() + record.len()) as u64);
        self.checksum = self.checksum.wrapping_sub(checksum(name, record));
    }
}

fn checksum(name: &[u8], record: &[u8]) -> u64 {
    let mut crc = crc32fast::Hasher::new();
    crc.update(name);
    crc.update(record);
    crc.finalize().into()
}

impl Change<'_> {
    /// The record's name in the database.
    pub(super) fn name(&self) -> Vec<u8> {
        [self.service.as_bytes(), self.table.as_bytes(), self.key.as_bytes()].join(&SEPARATOR)
    }
}

/// All services share one tree, since a batch is atomic only within a tree.
pub(super) struct Database {
    sled: sled::Db,
    pub(super) tally: Tally,
}

impl Database {
    /// Opens or creates the database at `path`.
    pub(super) fn open(path: &Path) -> io::Result<Self> {
        let sled =
            sled::Config::new().path(path).flush_every_ms(None).cache_capacity(CACHE_BYTES).open().map_err(explain)?;
        let saved = sled.get(TALLY_KEY).map_err(explain)?;
        let tally: Tally =
            saved.map(|json| serde_json::from_slice(&json)).transpose().map_err(damaged)?.unwrap_or_default();
        Ok(Self { sled, tally })
    }

    /// Gives every record to `visit`, and checks that none is missing.
    pub(super) fn visit(&self, visit: Visit<'_>) -> io::Result<()> {
        let mut found = Tally { batches: self.tally.batches, ..Tally::default() };
        for entry in self.sled.range([SEPARATOR + 1]..) {
            let (name, record) = entry.map_err(explain)?;
            found.add(&name, &record);
            let mut parts = name.splitn(3, |byte| *byte == SEPARATOR);
            let [service, table, key] = [(); 3].map(|()| parts.next().unwrap_or_default());
            visit(
                &String::from_utf8_lossy(service),
                &String::from_utf8_lossy(table),
                Key::from_bytes(key.to_vec()),
                &record,
            )?;
        }
        if found != self.tally {
            return Err(damaged("its records do not match their checksum"));
        }
        Ok(())
    }

    pub(super) fn save(&mut self, Batch { number, records }: Batch) -> io::Result<()> {
        let mut batch = sled::Batch::default();
        for (name, record) in records {
            if let Some(old) = self.sled.get(&name).map_err(explain)? {
                self.tally.subtract(&name, &old);
            }
            match record {
                Some(record) => {
                    self.tally.add(&name, &record);
                    batch.insert(name, record);
                }
                None => batch.remove(name),
            }
        }
        self.tally.batches = number;
        batch.insert(&TALLY_KEY, serde_json::to_vec(&self.tally)?);
        self.sled.apply_batch(batch).map_err(explain)?;
        self.flush()
    }

    /// A new database at `path` with the same records, and none of the log's dead entries.
    pub(super) fn rewrite(&self, path: &Path) -> io::Result<Self> {
        let copy = Self { tally: self.tally, ..Self::open(path)? };
        for entry in self.sled.iter() {
            let (name, record) = entry?;
            copy.sled.insert(name, record)?;
        }
        copy.flush()?;
        Ok(copy)
    }

    pub(super) fn size_on_disk(&self) -> io::Result<u64> {
        Ok(self.sled.size_on_disk()?)
    }

    // Not `flush_async`, which can deadlock.
    fn flush(&self) -> io::Result<()> {
        self.sled.flush().map(drop).map_err(explain)
    }
}

/// Tells a fault of the machine from one of the data.
fn explain(error: sled::Error) -> io::Error {
    match error {
        sled::Error::Io(cause) if cause.raw_os_error().is_some() => cause,
        other => damaged(other),
    }
}
