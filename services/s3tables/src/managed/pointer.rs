//! A table's metadata location, as `lakehouse` commits to it: the same compare-and-swap as every other writer's.

use std::sync::Arc;

use async_trait::async_trait;
use growler_lakehouse::{self as lakehouse, Catalog};
use growler_protocol::{Clock, Error, Result};
use growler_storage::{Store, Transaction};
use parking_lot::Mutex;

use crate::S3Tables;
use crate::records::Table;

/// More that must hold, or happen, in the transaction of a commit.
type Rider = Box<dyn Fn(&mut Transaction, &Table) -> Result<()> + Send + Sync>;

pub(super) struct Pointer {
    store: Store,
    clock: Clock,
    table_id: String,
    rider: Rider,
    /// The newest location that no commit but this pointer's own has led to.
    accounted_for: Mutex<Option<String>>,
}

impl Pointer {
    pub(super) fn accounted_for(&self) -> Option<String> {
        self.accounted_for.lock().clone()
    }
}

#[async_trait]
impl Catalog for Pointer {
    async fn metadata_location(&self) -> lakehouse::Result<Option<String>> {
        let state = self.store.read();
        Ok(Table::by_id(&state, &self.table_id).map_err(to_lakehouse)?.metadata_location().map(str::to_owned))
    }

    async fn swap(&self, expected: Option<&str>, next: &str) -> lakehouse::Result<bool> {
        let swap = self.store.write(|transaction| {
            let mut table = Table::by_id(transaction, &self.table_id)?.clone();
            if table.metadata_location() != expected {
                return Ok(false);
            }
            (self.rider)(transaction, &table)?;
            table.set_metadata_location(next);
            table.touch(self.clock.now());
            table.save(transaction);
            Ok(true)
        });
        let swapped = swap.await.map_err(to_lakehouse)?;
        let mut accounted_for = self.accounted_for.lock();
        if swapped && accounted_for.as_deref() == expected {
            *accounted_for = Some(next.to_owned());
        }
        Ok(swapped)
    }

    fn now_ms(&self) -> i64 {
        self.clock.now().millis()
    }
}

fn to_lakehouse(error: Error) -> lakehouse::Error {
    lakehouse::Error::storage(error.message())
}

impl S3Tables {
    pub(crate) fn lake(&self, table: &Table) -> lakehouse::Table {
        self.lake_with(table, |_, _| Ok(())).0
    }

    pub(super) fn lake_with(
        &self,
        table: &Table,
        rider: impl Fn(&mut Transaction, &Table) -> Result<()> + Send + Sync + 'static,
    ) -> (lakehouse::Table, Arc<Pointer>) {
        let pointer = Arc::new(Pointer {
            store: self.store.clone(),
            clock: self.managed.world.clock.clone(),
            table_id: table.id.clone(),
            rider: Box::new(rider),
            accounted_for: table.metadata_location().map(str::to_owned).into(),
        });
        (
            lakehouse::Table::new(Arc::new(self.files_of(table, self.managed.world.clock.now())), pointer.clone()),
            pointer,
        )
    }
}
