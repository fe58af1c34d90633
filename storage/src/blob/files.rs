//! The files behind blobs, and their removal.

use std::cell::RefCell;
use std::collections::HashMap;
use std::fs::{self, File};
use std::io;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use parking_lot::Mutex;
use uuid::Uuid;

use crate::saver::Signal;

thread_local! {
    /// The folder whose records this thread is reading. serde has no other way to give a `Blob` its context.
    static LOADING: RefCell<Option<Arc<BlobFolder>>> = const { RefCell::new(None) };
}

/// One service's blob files.
pub(crate) struct BlobFolder {
    path: PathBuf,
    signal: Arc<Signal>,
    /// The files that loaded records name, until the sweep.
    adopted: Mutex<HashMap<Uuid, std::sync::Weak<BlobFile>>>,
    swept: AtomicBool,
}

impl BlobFolder {
    pub(crate) fn new(path: PathBuf, signal: Arc<Signal>) -> Arc<Self> {
        Arc::new(Self { path, signal, adopted: Mutex::default(), swept: AtomicBool::new(false) })
    }

    /// Runs `read`, during which deserialized blobs are those of this folder.
    pub(crate) fn loading<T>(self: &Arc<Self>, read: impl FnOnce() -> T) -> T {
        LOADING.set(Some(self.clone()));
        let result = read();
        LOADING.set(None);
        result
    }

    /// Removes the files that no loaded record names: a crash leaves them between a write and its record.
    pub(crate) fn sweep(&self) -> io::Result<()> {
        let adopted = std::mem::take(&mut *self.adopted.lock());
        if self.path.exists() {
            for entry in fs::read_dir(&self.path)? {
                let entry = entry?;
                let id = entry.file_name().to_str().and_then(|name| Uuid::try_parse(name).ok());
                if id.is_some_and(|id| !adopted.contains_key(&id)) {
                    fs::remove_file(entry.path())?;
                }
            }
        }
        self.swept.store(true, Ordering::Release);
        Ok(())
    }

    pub(super) fn create(self: &Arc<Self>) -> io::Result<(Arc<BlobFile>, File)> {
        let blob = Arc::new(BlobFile { id: Uuid::new_v4(), folder: self.clone() });
        let file = File::create_new(blob.path()).or_else(|_| {
            fs::create_dir_all(&self.path)?;
            File::create_new(blob.path())
        })?;
        Ok((blob, file))
    }

    /// Whether an unheld file is surely unnamed on disk: not while loading, after a failed flush, or once closed.
    fn may_remove(&self) -> bool {
        self.swept.load(Ordering::Acquire) && self.signal.check().is_ok()
    }
}

/// The handle on the file `name` of the folder being loaded. Records that name one file share one handle.
pub(super) fn adopt(name: &str) -> Result<Arc<BlobFile>, String> {
    let id = Uuid::try_parse(name).map_err(|_| format!("{name:?} is no blob's name"))?;
    let folder = LOADING.with_borrow(Clone::clone).ok_or("a blob can be read only by its store")?;
    let mut adopted = folder.adopted.lock();
    Ok(adopted.get(&id).and_then(std::sync::Weak::upgrade).unwrap_or_else(|| {
        let blob = Arc::new(BlobFile { id, folder: folder.clone() });
        adopted.insert(id, Arc::downgrade(&blob));
        blob
    }))
}

/// Owns a file, and removes it when dropped.
pub(super) struct BlobFile {
    id: Uuid,
    folder: Arc<BlobFolder>,
}

impl BlobFile {
    pub(super) fn name(&self) -> String {
        self.id.simple().to_string()
    }

    pub(super) fn path(&self) -> PathBuf {
        self.folder.path.join(self.name())
    }
}

impl Drop for BlobFile {
    fn drop(&mut self) {
        if self.folder.may_remove() {
            // What cannot be removed now is swept at the next start.
            let _ = fs::remove_file(self.path());
        }
    }
}
