//! What S3 Tables stores.

mod bucket;
mod settings;
mod table;

pub(crate) use bucket::{Bucket, BucketName, Namespace, Usage};
use growler_storage::Table as Declared;
pub(crate) use settings::{
    Compaction, Destination, Encryption, FileRemoval, Replication, SnapshotManagement, StorageClass, Strategy, Tags,
};
pub(crate) use table::{NameInBucket, NameInNamespace, Table};

pub(crate) fn tables() -> Vec<Declared> {
    let own = [
        Declared::of::<Bucket>(),
        Declared::of::<Usage>(),
        Declared::of::<Namespace>(),
        Declared::of::<Table>(),
        Declared::of::<NameInNamespace>(),
        Declared::of::<NameInBucket>(),
    ];
    [own.to_vec(), growler_s3::Engine::tables()].concat()
}
