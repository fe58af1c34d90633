//! Apache Iceberg tables in a warehouse of files: their metadata, commits and maintenance.
//!
//! This crate knows nothing of HTTP, accounts or storage modes, and no type of the `iceberg`
//! crate appears in its API. Times are milliseconds since the Unix epoch, supplied by the caller.

mod error;
mod files;
mod metadata;

pub use error::{Error, ErrorKind, Result};
pub use files::{FileInfo, FileWriter, Files};
pub use metadata::{Commit, MAX_METADATA_BYTES, Metadata, TableDefinition};
