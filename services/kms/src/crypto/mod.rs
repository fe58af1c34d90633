//! Key material and the ciphers, all from the RustCrypto crates.

pub(crate) mod asymmetric;
mod spec;
pub(crate) mod symmetric;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use growler_protocol::{Error, Result};
use rand::Rng;
use serde::{Deserialize, Serialize};
use tokio::sync::Semaphore;

pub(crate) use spec::{Curve, Hash, SYMMETRIC_DEFAULT, Spec, Usage};

/// Bytes that are stored in Base64. It has no `Debug`, since they are secret.
#[derive(Clone, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub(crate) struct Octets(pub(crate) Vec<u8>);

impl From<Octets> for String {
    fn from(octets: Octets) -> Self {
        BASE64_STANDARD.encode(octets.0)
    }
}

impl TryFrom<String> for Octets {
    type Error = base64::DecodeError;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        BASE64_STANDARD.decode(text).map(Self)
    }
}

pub(crate) fn random(len: usize) -> Vec<u8> {
    let mut bytes = vec![0; len];
    rand::rng().fill_bytes(&mut bytes);
    bytes
}

/// New material for a key: random bytes, or a private key in PKCS #8.
pub(crate) async fn generate(spec: Spec) -> Result<Vec<u8>> {
    /// An RSA key takes up to seconds. Without a bound, a burst of them would fill the pool that file I/O also uses.
    static RSA_WORKERS: Semaphore = Semaphore::const_new(4);
    match spec {
        Spec::Symmetric => Ok(random(symmetric::KEY_LEN)),
        Spec::Hmac(hash) => Ok(random(hash.len())),
        Spec::Ecc(curve) => offload(move || asymmetric::generate_ecc(curve)).await,
        Spec::Rsa(bits) => {
            let permit = RSA_WORKERS.acquire().await.map_err(Error::internal)?;
            offload(move || {
                let _held_even_if_the_client_leaves = permit;
                asymmetric::generate_rsa(bits)
            })
            .await
        }
    }
}

/// A new private key, and its public key.
pub(crate) async fn generate_pair(spec: Spec) -> Result<(Vec<u8>, Vec<u8>)> {
    let private = generate(spec).await?;
    offload(move || asymmetric::public_key(spec, &private).map(|public| (private, public))).await
}

/// Runs public-key arithmetic off the threads that serve requests.
pub(crate) async fn offload<T: Send + 'static>(work: impl FnOnce() -> Result<T> + Send + 'static) -> Result<T> {
    tokio::task::spawn_blocking(work).await.map_err(Error::internal)?
}

/// Evaluates `$body` with `$digest` as the type of a [`Hash`].
macro_rules! with_digest {
    ($hash:expr, $digest:ident => $body:expr) => {
        match $hash {
            Hash::Sha224 => with_digest!(@as sha2::Sha224, $digest => $body),
            Hash::Sha256 => with_digest!(@as sha2::Sha256, $digest => $body),
            Hash::Sha384 => with_digest!(@as sha2::Sha384, $digest => $body),
            Hash::Sha512 => with_digest!(@as sha2::Sha512, $digest => $body),
        }
    };
    (@as $type:ty, $digest:ident => $body:expr) => {{
        type $digest = $type;
        $body
    }};
}
use with_digest;
