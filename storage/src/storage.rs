//! Every service's store, and the data folder that the durable ones share.

use std::io;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;

use crate::blob::{BlobFolder, context};
use crate::disk::{Disk, Generations, damaged};
use crate::folder::Folder;
use crate::saver::{Saver, Signal};
use crate::snapshot::SharedKey;
use crate::store::Backing;
use crate::{Archive, ArchiveError, Mode, OpenError, Plan, Snapshot, StorageError, Store};

pub struct Storage {
    stores: Stores,
    signal: Arc<Signal>,
    open: Mutex<Option<(Saver, Folder)>>,
}

impl Storage {
    /// Loads what `path` holds for each plan. If every plan is in memory, `path` is not touched.
    pub fn open(path: &Path, plans: Vec<Plan>) -> Result<Self, OpenError> {
        Self::open_with(path, plans, |disk| Box::new(disk))
    }

    pub(crate) fn open_with(
        path: &Path,
        plans: Vec<Plan>,
        wrap: impl FnOnce(Generations) -> Box<dyn Disk>,
    ) -> Result<Self, OpenError> {
        let (volatile, durable): (Vec<_>, Vec<_>) = plans.into_iter().partition(|plan| plan.mode == Mode::Memory);
        let mut stores: Vec<_> =
            volatile.into_iter().map(|plan| (plan.service, Store::in_memory(plan.tables))).collect();
        let (signal, mut open) = (Arc::<Signal>::default(), None);
        if !durable.is_empty() {
            let folder = Folder::open(path)?;
            let (disk, loaded) = load(&folder, durable, &signal).map_err(|cause| folder.explain(cause))?;
            stores.extend(loaded.iter().cloned());
            open = Some((
                Saver::start(wrap(disk), loaded, signal.clone()).map_err(|cause| folder.explain(cause))?,
                folder,
            ));
        }
        Ok(Self { stores, signal, open: Mutex::new(open) })
    }

    /// Panics if no plan named `service`.
    pub fn store(&self, service: &str) -> Store {
        let found = self.stores.iter().find(|(name, _)| *name == service);
        found.unwrap_or_else(|| panic!("{service} has no storage plan")).1.clone()
    }

    /// Why changes are not being saved, if they are not.
    pub fn fault(&self) -> Option<StorageError> {
        self.signal.any_fault()
    }

    /// Empties every store.
    pub async fn reset(&self) -> Result<(), StorageError> {
        let empty = self.stores.iter().map(|(service, store)| (*service, Arc::new(Snapshot::empty(store.tables()))));
        self.restore(Archive(empty.collect())).await
    }

    /// All state as it is now.
    pub fn archive(&self) -> Archive {
        let _frozen: Vec<_> = self.stores.iter().map(|(_, store)| store.lock()).collect();
        Archive(self.stores.iter().map(|(service, store)| (*service, store.read())).collect())
    }

    /// Reads and checks an archive for [`Self::restore`], and changes nothing yet. It blocks, and needs a tokio runtime.
    pub fn read_archive(&self, input: impl io::Read) -> Result<Archive, ArchiveError> {
        Archive::read(&self.stores, input)
    }

    /// Replaces all state with an archive that this storage has read. It is one change on disk too, and is saved at
    /// once in every disk mode.
    pub async fn restore(&self, archive: Archive) -> Result<(), StorageError> {
        let mut savings = Vec::new();
        {
            let mut locked: Vec<_> = self.stores.iter().map(|(_, store)| store.lock()).collect();
            self.signal.check()?;
            for (store, (_, state)) in locked.iter_mut().zip(archive.0) {
                store.replace(state)?;
                savings.push(store.save_now());
            }
        }
        for saving in savings {
            saving.done().await?;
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

type Stores = Vec<(&'static str, Store)>;

/// Records of a service without a plan here, as one that is in memory mode for now, stay on disk unread.
fn load(folder: &Folder, plans: Vec<Plan>, signal: &Arc<Signal>) -> io::Result<(Generations, Stores)> {
    let start =
        |plan: Plan| (Snapshot::empty(&plan.tables), BlobFolder::new(folder.blobs(plan.service), signal.clone()), plan);
    let mut services: Vec<_> = plans.into_iter().map(start).collect();
    let disk = Generations::open(&folder.records()?, &mut |service, table, key, json| {
        let Some((state, blobs, plan)) = services.iter_mut().find(|(_, _, plan)| plan.service == service) else {
            return Ok(());
        };
        context::loading(blobs, || state.load(service, &plan.tables, table, SharedKey::new(&key), json))
            .map_err(damaged)
    })?;

    let mut stores = Vec::new();
    for (state, blobs, Plan { service, tables, mode, flush_interval }) in services {
        // Files go only now that every record has been read: a folder that is refused stays as it was.
        blobs.sweep()?;
        let flush_interval = if mode == Mode::Hybrid { flush_interval } else { Duration::ZERO };
        stores.push((
            service,
            Store::new(state, tables, Some(Backing { mode, flush_interval, blobs, signal: signal.clone() })),
        ));
    }
    Ok((disk, stores))
}
