//! Values, which are stored only encrypted under a KMS key.

use growler_kms::{Fault, KeyError, KeyRef, Sealed};
use growler_protocol::{Bytes, Call, Error, Result};
use growler_storage::{Key, Record, Snapshot};
use serde::{Deserialize, Serialize};

use crate::SecretsManager;
use crate::errors::{invalid_parameter, no_such_secret, validation};
use crate::secret::Secret;
use crate::versions::Version;

const DEFAULT_KEY_ALIAS: &str = "alias/aws/secretsmanager";
/// The version id in the encryption context when a key is tried before it is needed.
const KEY_TRIAL: &str = "RequestToValidateKeyAccess";
const MOST_BYTES: usize = 64 << 10;

/// What one version holds.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Value {
    pub(crate) version_id: String,
    is_binary: bool,
    sealed: Sealed,
    /// As ListSecretVersionIds names it.
    pub(crate) key_name: String,
}

impl Record for Value {
    const TABLE: &'static str = "values";
}

impl Value {
    pub(crate) fn place(secret: &Secret, version: &Version) -> Key {
        secret.place().and_number(version.serial)
    }

    pub(crate) fn of(state: &Snapshot, secret: &Secret, version: &Version) -> Result<Self> {
        state.get(&Self::place(secret, version)).cloned().ok_or_else(no_such_secret)
    }
}

/// A value in the clear. It has no `Debug`, so that it cannot reach the log.
#[derive(PartialEq, Eq)]
pub(crate) enum Plain {
    Text(String),
    Binary(Bytes),
}

impl Plain {
    /// From a request's `SecretString` and `SecretBinary`.
    pub(crate) fn given(text: Option<String>, binary: Option<Bytes>) -> Result<Option<Self>> {
        match (text, binary) {
            (Some(_), Some(_)) => Err(invalid_parameter(
                "You can't specify both a binary secret value and a string secret value in the same secret.",
            )),
            // The model counts characters, and the limit is in bytes.
            (Some(text), _) if text.len() > MOST_BYTES => {
                Err(validation(format!("SecretString must not be longer than {MOST_BYTES} bytes.")))
            }
            (text, binary) => Ok(text.map(Self::Text).or(binary.map(Self::Binary))),
        }
    }

    /// As a reply's `SecretString` and `SecretBinary`.
    pub(crate) fn into_members(self) -> (Option<String>, Option<Bytes>) {
        match self {
            Self::Text(text) => (Some(text), None),
            Self::Binary(binary) => (None, Some(binary)),
        }
    }
}

/// A request's `KmsKeyId` as it is stored. An empty one means the AWS-managed key.
pub(crate) fn chosen_key(key_id: String) -> Option<String> {
    (!key_id.is_empty()).then_some(key_id)
}

pub(crate) fn key_or_default(key_id: Option<&String>) -> String {
    key_id.map_or(DEFAULT_KEY_ALIAS, String::as_str).to_owned()
}

fn key_of(secret: &Secret) -> KeyRef<'_> {
    KeyRef { account: &secret.account, region: &secret.region, id: secret.kms_key_id.as_deref() }
}

fn context<'a>(arn: &'a str, version_id: &'a str) -> [(&'static str, &'a str); 2] {
    [("SecretARN", arn), ("SecretVersionId", version_id)]
}

impl SecretsManager {
    /// Fails unless the caller could both store and read a value under the secret's own key.
    pub(crate) async fn try_key(&self, call: &Call, secret: &Secret) -> Result<()> {
        if secret.kms_key_id.is_none() {
            return Ok(());
        }
        let arn = secret.arn();
        for action in ["kms:GenerateDataKey", "kms:Decrypt"] {
            self.keys
                .authorize(call, key_of(secret), action, &context(&arn, KEY_TRIAL))
                .await
                .map_err(cannot_encrypt)?;
        }
        Ok(())
    }

    /// The value of `secretsmanager:KmsKeyArn` for a request that names `key_id`.
    pub(crate) fn key_arn(&self, call: &Call, key_id: Option<&str>) -> Option<String> {
        self.keys.find(call, KeyRef::of(call, Some(key_id?))).ok().map(|key| key.arn().to_owned())
    }

    pub(crate) async fn seal(&self, call: &Call, secret: &Secret, version_id: &str, plain: &Plain) -> Result<Value> {
        self.seal_as("kms:GenerateDataKey", call, secret, version_id, plain).await
    }

    /// The value of `from`, encrypted anew for `to`: its replica, or itself with another key.
    pub(crate) async fn reseal(&self, call: &Call, value: &Value, from: &Secret, to: &Secret) -> Result<Value> {
        let plain = self.unseal(call, from, value).await?;
        self.seal_as("kms:Encrypt", call, to, &value.version_id, &plain).await
    }

    pub(crate) async fn unseal(&self, call: &Call, secret: &Secret, value: &Value) -> Result<Plain> {
        let decrypted = self.keys.decrypt(call, &value.sealed, &context(&secret.arn(), &value.version_id)).await;
        let bytes = decrypted.map_err(|failure| reword(failure, "DecryptionFailure", "decrypt"))?;
        if value.is_binary {
            return Ok(Plain::Binary(bytes.into()));
        }
        String::from_utf8(bytes).map(Plain::Text).map_err(Error::internal)
    }

    async fn seal_as(
        &self,
        action: &str,
        call: &Call,
        secret: &Secret,
        version_id: &str,
        plain: &Plain,
    ) -> Result<Value> {
        let (bytes, is_binary) = match plain {
            Plain::Text(text) => (text.as_bytes(), false),
            Plain::Binary(binary) => (&binary[..], true),
        };
        let sealed = self.keys.encrypt(call, key_of(secret), action, &context(&secret.arn(), version_id), bytes).await;
        let sealed = sealed.map_err(cannot_encrypt)?;
        let key_name = if secret.kms_key_id.is_some() { sealed.key_arn() } else { "DefaultEncryptionKey" }.to_owned();
        Ok(Value { version_id: version_id.to_owned(), is_binary, sealed, key_name })
    }
}

fn cannot_encrypt(failure: KeyError) -> Error {
    reword(failure, "EncryptionFailure", "encrypt")
}

fn reword(KeyError { fault, error }: KeyError, code: &'static str, verb: &str) -> Error {
    match fault {
        Fault::Internal => error,
        Fault::Denied => Error::new(400, "AccessDeniedException", "Access to KMS is not allowed").with_hint(format!(
            "{} {}",
            error.message(),
            error.hint().unwrap_or_default()
        )),
        _ => Error::new(
            400,
            code,
            format!(
                "Secrets Manager can't {verb} the secret value: {} (Service: AWSKMS; Error Code: {})",
                error.message(),
                error.code()
            ),
        ),
    }
}
