//! The files behind blobs, and their removal.

use std::collections::HashMap;
use std::fs::{self, File};
use std::io;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Weak};

use parking_lot::Mutex;
use uuid::Uuid;

use crate::saver::Signal;

/// One service's blob files.
pub(crate) struct BlobFolder {
    path: PathBuf,
    pub(super) signal: Arc<Signal>,
    /// The files that loaded records name, until the sweep.
    adopted: Mutex<HashMap<Uuid, Weak<BlobFile>>>,
    swept: AtomicBool,
}

impl BlobFolder {
    pub(crate) fn new(path: PathBuf, signal: Arc<Signal>) -> Arc<Self> {
        Arc::new(Self { path, signal, adopted: Mutex::default(), swept: AtomicBool::new(false) })
    }

    /// The handle on a file that a loaded record names. Records that name one file share one handle.
    pub(super) fn adopt(self: &Arc<Self>, name: &str, len: u64) -> Result<Arc<BlobFile>, String> {
        let id = Uuid::try_parse(name).map_err(|_| format!("{name:?} is no blob's name"))?;
        let mut adopted = self.adopted.lock();
        if let Some(shared) = adopted.get(&id).and_then(Weak::upgrade) {
            return Ok(shared);
        }
        let blob = Arc::new(BlobFile { id, folder: self.clone() });
        let found = fs::metadata(blob.path()).map_err(|error| format!("{}: {error}", blob.path().display()))?.len();
        if found != len {
            return Err(format!("{} has {found} bytes and not {len}", blob.path().display()));
        }
        adopted.insert(id, Arc::downgrade(&blob));
        Ok(blob)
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

/// Owns a file, and removes it when dropped.
pub(super) struct BlobFile {
    id: Uuid,
    pub(super) folder: Arc<BlobFolder>,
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
