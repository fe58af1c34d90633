//! Amazon S3 for growler.
//!
//! [`DESCRIPTOR`] is the service. [`Engine`] is the same object store over another service's [`Store`], for buckets
//! whose access rules are that service's.
//!
//! [`Store`]: growler_storage::Store

mod access;
mod address;
mod body;
mod console;
mod control;
mod cors;
mod dialect;
mod directory;
mod encryption;
mod engine;
mod error;
mod events;
mod expiry;
mod form;
mod handlers;
mod headers;
mod records;
mod reply;
mod rules;
mod service;
mod settings;
mod versions;
mod walk;

growler_protocol::generated!(api, "s3");
growler_protocol::generated!(control_api, "s3control");

pub use address::addressed_bucket;
pub use body::verify_checksum;
pub use directory::{BucketSummary, Directory};
pub use engine::{Engine, ObjectIdentity, ObjectWriter, StagedObject, StoredObject};
pub use service::DESCRIPTOR;
