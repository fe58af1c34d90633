//! Grants: permission to use a key, given outside its policy.

mod operations;
mod record;

pub(crate) use record::{Grant, held, remove_all};
