//! Avro container files, read and written by Iceberg field id.
//!
//! The `apache-avro` crate resolves fields by name, cannot write Iceberg's UUIDs, and allocates
//! whatever a file's lengths ask for. Rows from the network need a decoder with a budget.

mod container;
mod datum;
mod schema;
#[cfg(test)]
mod tests;

pub(crate) use self::container::{Reader, Writer};
pub(crate) use self::schema::{Field, Kind, Logical, Schema};

/// Why a file or a value is not Avro of the expected shape. Callers add which file it was.
pub(crate) type Fault = String;
