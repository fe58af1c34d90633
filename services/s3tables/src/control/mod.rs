//! The S3 Tables API: one file of handlers for each kind of resource or setting.

mod buckets;
mod encryption;
mod logging;
mod maintenance;
mod metrics;
mod namespaces;
mod policies;
mod record_expiration;
mod replication;
mod rows;
mod storage_class;
mod storage_lens;
mod tables;
mod tags;

use growler_protocol::{Call, Facts, Result};

pub(crate) use self::maintenance::job_statuses;
use crate::S3Tables;
use crate::address::{BucketAddress, TableAddress};
use crate::errors::no_such_table;
use crate::records::{Bucket, Table};

/// The IAM action of the call's operation.
fn action(call: &Call) -> String {
    ["s3tables:", call.operation()].concat()
}

impl S3Tables {
    fn table_address<'a>(
        &self,
        call: &'a Call,
        bucket_arn: &str,
        namespace: &'a str,
        name: &'a str,
    ) -> Result<TableAddress<'a>> {
        BucketAddress::parse(call, bucket_arn)?.table(namespace, name, self.strictness)
    }

    /// Reads from the bucket at `arn`, if the caller may perform the call's operation on it.
    fn read_bucket<T>(&self, call: &Call, arn: &str, read: impl FnOnce(&Bucket) -> Result<T>) -> Result<T> {
        read(BucketAddress::parse(call, arn)?.open(&self.store.read(), &action(call))?)
    }

    fn read_table<T>(&self, address: &TableAddress<'_>, read: impl FnOnce(&Table) -> Result<T>) -> Result<T> {
        read(address.open(&self.store.read(), &action(address.bucket.call))?)
    }

    /// Changes the bucket at `arn`, if the caller may perform the call's operation on it.
    async fn change_bucket<T>(
        &self,
        call: &Call,
        arn: &str,
        change: impl FnOnce(&mut Bucket) -> Result<T>,
    ) -> Result<T> {
        self.change_bucket_with(&BucketAddress::parse(call, arn)?, |_| {}, change).await
    }

    /// `keys` adds the operation's own condition keys.
    async fn change_bucket_with<T>(
        &self,
        address: &BucketAddress<'_>,
        keys: impl Fn(&mut Facts),
        change: impl FnOnce(&mut Bucket) -> Result<T>,
    ) -> Result<T> {
        let write = self.store.write(|transaction| {
            address.authorize(transaction, &action(address.call), keys)?;
            let mut bucket = address.name.bucket(transaction)?.clone();
            let output = change(&mut bucket)?;
            transaction.put(&address.name.key(), bucket);
            Ok(output)
        });
        write.await
    }

    async fn change_table<T>(
        &self,
        address: &TableAddress<'_>,
        change: impl FnOnce(&mut Table) -> Result<T>,
    ) -> Result<T> {
        self.change_table_with(address, |_| {}, change).await
    }

    async fn change_table_with<T>(
        &self,
        address: &TableAddress<'_>,
        keys: impl Fn(&mut Facts),
        change: impl FnOnce(&mut Table) -> Result<T>,
    ) -> Result<T> {
        let write = self.store.write(|transaction| {
            let found = address.authorize(transaction, &action(address.bucket.call), keys)?;
            let mut table = found.ok_or_else(no_such_table)?.clone();
            let output = change(&mut table)?;
            table.save(transaction);
            Ok(output)
        });
        write.await
    }
}
