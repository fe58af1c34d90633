//! Every service's store, and the data folder that the durable ones share.

use std::io;
use std::path::Path;
use std::sync::Arc;

use parking_lot::Mutex;

use crate::blob::BlobFolder;
use crate::disk::{Disk, Sled};
use crate::folder::Folder;
use crate::saver::{Saver, Signal};
use crate::snapshot::SharedKey;
use crate::store::Backing;
use crate::{Mode, OpenError, Plan, Snapshot, StorageError, Store};

pub struct Storage {
    stores: Vec<(&'static str, Store)>,
    signal: Arc<Signal>,
    open: Mutex<Option<(Saver, Folder)>>,
}

impl Storage {
    /// Loads what `path` holds for each plan. If every plan is in memory, `path` is not touched.
    pub fn open(path: &Path, plans: Vec<Plan>) -> Result<Self, OpenError> {
        Self::open_with(path, plans, |path| Ok(Box::new(Sled::open(path)?)))
    }

    pub(crate) fn open_with(
        path: &Path,
        plans: Vec<Plan>,
        open_disk: impl FnOnce(&Path) -> io::Result<Box<dyn Disk>>,
    ) -> Result<Self, OpenError> {
        let (volatile, durable): (Vec<_>, Vec<_>) = plans.into_iter().partition(|plan| plan.mode == Mode::Memory);
        let mut stores: Vec<_> =
            volatile.into_iter().map(|plan| (plan.service, Store::in_memory(plan.tables))).collect();
        let signal = Arc::<Signal>::default();
        if durable.is_empty() {
            return Ok(Self { stores, signal, open: Mutex::new(None) });
        }

        let folder = Folder::open(path)?;
        let start = || {
            let disk = open_disk(&folder.records())?;
            let loaded: Vec<_> =
                durable.into_iter().map(|plan| load(&*disk, &folder, plan, &signal)).collect::<io::Result<_>>()?;
            // Files go only now that every record has been read: a folder that is refused stays as it was.
            for (_, _, blobs) in &loaded {
                blobs.sweep()?;
            }
            let saved: Vec<_> = loaded.into_iter().map(|(service, store, _)| (service, store)).collect();
            stores.extend(saved.iter().cloned());
            Saver::start(disk, saved, signal.clone())
        };
        let saver = { start }().map_err(|cause| folder.explain(cause))?;
        Ok(Self { stores, signal, open: Mutex::new(Some((saver, folder))) })
    }

    /// Panics if no plan named `service`.
    pub fn store(&self, service: &str) -> Store {
        let found = self.stores.iter().find(|(name, _)| *name == service);
        found.unwrap_or_else(|| panic!("{service} has no storage plan")).1.clone()
    }

    /// The failure that stopped changes from being saved, if there was one.
    pub fn fault(&self) -> Option<&StorageError> {
        self.signal.fault()
    }

    /// Empties every store.
    pub async fn reset(&self) -> Result<(), StorageError> {
        for (_, store) in &self.stores {
            store.clear().await?;
        }
        Ok(())
    }

    /// Saves what is unsaved and frees the folder. The durable stores refuse changes from then on.
    pub fn close(&self) -> Result<(), StorageError> {
        self.open.lock().take().map_or(Ok(()), |(saver, _folder)| saver.close())
    }
}

impl Drop for Storage {
    fn drop(&mut self) {
        // The saver has logged any failure.
        let _ = self.close();
    }
}

fn load(
    disk: &dyn Disk,
    folder: &Folder,
    plan: Plan,
    signal: &Arc<Signal>,
) -> io::Result<(&'static str, Store, Arc<BlobFolder>)> {
    let Plan { service, tables, mode, flush_interval } = plan;
    let blobs = BlobFolder::new(folder.blobs(service), signal.clone());
    let mut state = Snapshot::empty(&tables);
    let damaged = |cause: String| io::Error::new(io::ErrorKind::InvalidData, cause);
    blobs.loading(|| {
        disk.load(service, &mut |table, key, json| {
            let place = tables.iter().position(|known| known.name == table);
            let place =
                place.ok_or_else(|| damaged(format!("{service} has a table {table:?} that this growler lacks")))?;
            let record = (tables[place].decode)(json)
                .map_err(|error| damaged(format!("a record in {service}'s {table} cannot be read: {error}")))?;
            state.tables[place].1.insert(SharedKey::new(&key), record);
            Ok(())
        })
    })?;
    let backing = Backing { mode, flush_interval, blobs: blobs.clone(), signal: signal.clone() };
    Ok((service, Store::new(state, tables, Some(backing)), blobs))
}
