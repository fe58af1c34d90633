//! What a service stores.

use std::any::Any;
use std::sync::Arc;

use serde::Serialize;
use serde::de::DeserializeOwned;

/// A type with a table of its own.
///
/// Its JSON form is what the data folder holds, so a field is never renamed or removed, and a new one has a
/// `#[serde(default)]`.
pub trait Record: Serialize + DeserializeOwned + Send + Sync + 'static {
    /// The table's name on disk, unique within its service.
    const TABLE: &'static str;
}

/// The declaration of one table.
#[derive(Clone, Copy)]
pub struct Table {
    pub(crate) name: &'static str,
    pub(crate) decode: fn(&[u8]) -> serde_json::Result<Arc<dyn Stored>>,
}

impl Table {
    pub const fn of<R: Record>() -> Self {
        Self { name: R::TABLE, decode: |json| Ok(Arc::new(serde_json::from_slice::<R>(json)?)) }
    }

    pub fn name(&self) -> &'static str {
        self.name
    }
}

/// A record of any type.
pub(crate) trait Stored: Any + Send + Sync {
    fn encode(&self) -> serde_json::Result<Vec<u8>>;
}

impl<R: Record> Stored for R {
    fn encode(&self) -> serde_json::Result<Vec<u8>> {
        serde_json::to_vec(self)
    }
}
