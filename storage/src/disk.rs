//! The database behind the disk modes.

use std::io;
use std::path::Path;

use crate::Key;

const SEPARATOR: u8 = 0;
/// Reads are served from our own maps, so sled's cache only has to hold the pages being written.
const CACHE_BYTES: u64 = 8 << 20;

/// A record's new JSON, or its removal.
pub(crate) struct Change<'a> {
    pub(crate) service: &'a str,
    pub(crate) table: &'a str,
    pub(crate) key: &'a Key,
    pub(crate) record: Option<Vec<u8>>,
}

/// Takes a table's name, a key and a record's JSON.
pub(crate) type Visit<'a> = &'a mut dyn FnMut(&str, Key, &[u8]) -> io::Result<()>;

pub(crate) trait Disk: Send {
    fn load(&self, service: &str, visit: Visit<'_>) -> io::Result<()>;

    /// Applies all of `changes` or none, and returns once they would survive the death of the process.
    fn save(&self, changes: Vec<Change<'_>>) -> io::Result<()>;
}

/// One tree for all services, since a batch is atomic only within a tree.
pub(crate) struct Sled(sled::Db);

impl Sled {
    pub(crate) fn open(path: &Path) -> io::Result<Self> {
        Ok(Self(sled::Config::new().path(path).flush_every_ms(None).cache_capacity(CACHE_BYTES).open()?))
    }
}

impl Disk for Sled {
    fn load(&self, service: &str, visit: Visit<'_>) -> io::Result<()> {
        let prefix = [service.as_bytes(), &[SEPARATOR]].concat();
        for entry in self.0.scan_prefix(&prefix) {
            let (name, record) = entry?;
            let mut parts = name[prefix.len()..].splitn(2, |byte| *byte == SEPARATOR);
            let table = String::from_utf8_lossy(parts.next().unwrap_or_default());
            visit(&table, Key::from_bytes(parts.next().unwrap_or_default().to_vec()), &record)?;
        }
        Ok(())
    }

    fn save(&self, changes: Vec<Change<'_>>) -> io::Result<()> {
        let mut batch = sled::Batch::default();
        for Change { service, table, key, record } in changes {
            let name = [service.as_bytes(), table.as_bytes(), key.as_bytes()].join(&SEPARATOR);
            match record {
                Some(record) => batch.insert(name, record),
                None => batch.remove(name),
            }
        }
        self.0.apply_batch(batch)?;
        // Not `flush_async`, which can deadlock.
        self.0.flush()?;
        Ok(())
    }
}
