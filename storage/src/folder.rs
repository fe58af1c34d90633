//! The data folder: its format number, its lock and its layout.

use std::fs::{self, File, TryLockError};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};

use crate::OpenError;
use crate::disk::damaged;

/// Of data folders and of archives.
pub(crate) const FORMAT: u32 = 1;
/// Holds the format number, and carries the lock.
const FORMAT_FILE: &str = "FORMAT";
const BLOBS: &str = "blobs";
/// What a folder may hold before its first use, besides hidden files: a fresh volume's entry, and a certificate.
const HARMLESS: [&str; 2] = ["lost+found", "tls"];

/// A data folder that this process alone may use, until it is dropped.
pub(crate) struct Folder {
    path: PathBuf,
    _lock: File,
}

impl Folder {
    /// Changes nothing in a folder that it refuses.
    pub(crate) fn open(path: &Path) -> Result<Self, OpenError> {
        let failed = |cause| OpenError::Io { path: path.to_owned(), cause };
        fs::create_dir_all(path).map_err(failed)?;
        let marker = path.join(FORMAT_FILE);
        if !marker.exists()
            && let Some(entry) = first_entry(path).map_err(failed)?
        {
            return Err(OpenError::Foreign { path: path.to_owned(), entry });
        }
        let mut lock = File::options().read(true).append(true).create(true).open(marker).map_err(failed)?;
        lock.try_lock().map_err(|error| match error {
            TryLockError::WouldBlock => OpenError::InUse(path.to_owned()),
            TryLockError::Error(cause) => failed(cause),
        })?;

        let mut content = Vec::new();
        (&lock).take(64).read_to_end(&mut content).map_err(failed)?;
        match String::from_utf8_lossy(&content).trim().parse::<u32>() {
            Ok(FORMAT) => {}
            Ok(found) if found > FORMAT => {
                return Err(OpenError::Newer { path: path.to_owned(), found, known: FORMAT });
            }
            _ if content.is_empty() && first_entry(path).map_err(failed)?.is_none() => {
                lock.write_all(format!("{FORMAT}\n").as_bytes()).map_err(failed)?;
            }
            _ => {
                let cause = format!("{FORMAT_FILE} holds no format number");
                return Err(OpenError::Damaged { path: path.to_owned(), cause });
            }
        }
        Ok(Self { path: path.to_owned(), _lock: lock })
    }

    /// Creates it at the folder's first use.
    pub(crate) fn records(&self) -> io::Result<PathBuf> {
        let path = self.path.join("records");
        if !path.exists() {
            if self.path.join(BLOBS).exists() {
                return Err(damaged("it has blobs, but its records are gone"));
            }
            fs::create_dir(&path)?;
        }
        Ok(path)
    }

    pub(crate) fn blobs(&self, service: &str) -> PathBuf {
        self.path.join(BLOBS).join(service)
    }

    pub(crate) fn explain(&self, cause: io::Error) -> OpenError {
        let path = self.path.clone();
        match cause.kind() {
            io::ErrorKind::InvalidData => OpenError::Damaged { path, cause: cause.to_string() },
            _ => OpenError::Io { path, cause },
        }
    }
}

/// The name of something in the folder that an unused one would not have.
fn first_entry(path: &Path) -> io::Result<Option<String>> {
    for entry in fs::read_dir(path)? {
        let name = entry?.file_name().to_string_lossy().into_owned();
        if !name.starts_with('.') && name != FORMAT_FILE && !HARMLESS.contains(&name.as_str()) {
            return Ok(Some(name));
        }
    }
    Ok(None)
}
