//! The keys of Signature Version 4.

use std::collections::HashMap;
use std::sync::{Arc, LazyLock};

use aws_sigv4::sign::v4::{calculate_signature, generate_signing_key};
use chrono::{DateTime, Utc};
use parking_lot::Mutex;
use sha2::{Digest, Sha256};
use subtle::ConstantTimeEq;

use super::claim::{ALGORITHM, Credential, basic_format};
use crate::wire;

const MAX_CACHED_KEYS: usize = 1024;

/// By secret and scope. Deriving a key costs more than all the rest of a check.
type Cache = HashMap<(String, String), Arc<[u8]>>;
static DERIVED: LazyLock<Mutex<Cache>> = LazyLock::new(Mutex::default);

/// Checks signatures made at one moment, with one secret, for one region and service.
#[derive(Clone)]
pub(super) struct SigningKey {
    key: Arc<[u8]>,
    /// The lines that every string to sign has in common.
    time_and_scope: String,
}

impl SigningKey {
    pub(super) fn new(secret: &str, credential: &Credential, time: DateTime<Utc>) -> Self {
        let derive =
            || generate_signing_key(secret, time.into(), &credential.region, &credential.service).as_ref().into();
        let mut cache = DERIVED.lock();
        if cache.len() >= MAX_CACHED_KEYS {
            cache.clear();
        }
        let key = cache.entry((secret.to_owned(), credential.scope.clone())).or_insert_with(derive).clone();
        Self { key, time_and_scope: [&basic_format(time), "\n", &credential.scope].concat() }
    }

    pub(super) fn signed(&self, text: &str, signature: &str) -> bool {
        same(&calculate_signature(&self.key, text.as_bytes()), signature)
    }

    pub(super) fn string_to_sign(&self, kind: &str, hashes: &str) -> String {
        [ALGORITHM, kind, "\n", &self.time_and_scope, "\n", hashes].concat()
    }
}

/// Compares in constant time.
pub(super) fn same(expected: &str, given: &str) -> bool {
    expected.as_bytes().ct_eq(given.as_bytes()).into()
}

pub(super) fn sha256(content: &[u8]) -> String {
    in_hex(Sha256::new_with_prefix(content))
}

pub(super) fn in_hex(hash: Sha256) -> String {
    wire::hex(&hash.finalize())
}
