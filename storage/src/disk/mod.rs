//! The database behind the disk modes.

mod database;
mod generations;
mod journal;

use std::collections::BTreeMap;
use std::fmt::Display;
use std::io;

pub(crate) use generations::Generations;

use crate::Key;

/// A record's new JSON, or its removal.
pub(crate) struct Change<'a> {
    pub(crate) service: &'a str,
    pub(crate) table: &'a str,
    pub(crate) key: &'a Key,
    pub(crate) record: Option<Vec<u8>>,
}

/// Changes that are saved together.
#[derive(Debug, Default, PartialEq)]
struct Batch {
    /// How many batches have been saved once this one is.
    number: u64,
    /// By their names in the database.
    records: BTreeMap<Vec<u8>, Option<Vec<u8>>>,
}

impl Batch {
    fn add(&mut self, later: Self) {
        self.number = later.number;
        self.records.extend(later.records);
    }
}

/// Takes a service's name, a table's name, a key and a record's JSON.
pub(crate) type Visit<'a> = &'a mut dyn FnMut(&str, &str, Key, &[u8]) -> io::Result<()>;

pub(crate) trait Disk: Send {
    /// Applies all of `changes` or none, and returns once they would survive the death of the process.
    fn save(&mut self, changes: Vec<Change<'_>>) -> io::Result<()>;
}

/// The error for data that is not what was saved.
pub(crate) fn damaged(cause: impl Display) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidData, cause.to_string())
}
