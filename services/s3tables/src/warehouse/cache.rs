//! Parsed metadata files, so that a load or a commit need not parse what the last one did.

use std::collections::HashMap;
use std::sync::Arc;

use growler_lakehouse::Revision;
use growler_s3::{ObjectIdentity, StoredObject};
use parking_lot::Mutex;

/// Counted as JSON text. The parsed forms take two to ten times as much.
const BUDGET_BYTES: usize = 8 << 20;

/// At most one file for each table. An entry is used only for the very object that it was parsed from, so it cannot be
/// stale, and nothing has to invalidate it.
#[derive(Default)]
pub(super) struct MetadataCache(Mutex<Entries>);

#[derive(Default)]
struct Entries {
    by_table: HashMap<String, Entry>,
    bytes: usize,
}

struct Entry {
    file: ObjectIdentity,
    metadata: Arc<Revision>,
}

impl Entry {
    fn bytes(&self) -> usize {
        self.metadata.json().len()
    }
}

impl MetadataCache {
    pub(super) fn get(&self, table_id: &str, file: &StoredObject) -> Option<Arc<Revision>> {
        let entries = self.0.lock();
        let entry = entries.by_table.get(table_id)?;
        (entry.file == file.identity()).then(|| entry.metadata.clone())
    }

    /// Keeps the newest entry even if it alone is over the budget: the largest files gain the most.
    pub(super) fn put(&self, table_id: &str, file: &StoredObject, metadata: Arc<Revision>) {
        let entry = Entry { file: file.identity(), metadata };
        // Freeing a parsed file takes a while, so these outlive the lock.
        let mut evicted = Vec::new();
        let mut entries = self.0.lock();
        let mut victim = Some(table_id.to_owned());
        while let Some(id) = victim {
            if let Some(old) = entries.by_table.remove(&id) {
                entries.bytes -= old.bytes();
                evicted.push(old);
            }
            victim = entries.by_table.keys().next().filter(|_| entries.bytes + entry.bytes() > BUDGET_BYTES).cloned();
        }
        entries.bytes += entry.bytes();
        entries.by_table.insert(table_id.to_owned(), entry);
    }
}
