//! What all services of one server share.

use std::sync::{Arc, OnceLock};

use growler_config::{Host, HttpUrl, Settings, common};
use tokio_util::sync::CancellationToken;

use crate::signature::Keyring;
use crate::{Authorizer, Clock};

pub struct World {
    pub clock: Clock,
    /// The base of URLs inside replies, without a trailing slash.
    pub base_url: String,
    /// The host of `base_url`, without its port.
    pub hostname: String,
    pub default_region: String,
    pub default_account: String,
    /// In bytes, for one object or part.
    pub max_request_size: u64,
    pub enforces_policies: bool,
    pub validates_signatures: bool,
    /// Cancelled when the server begins to stop, so that calls that are waiting can answer.
    pub closing: CancellationToken,
    pub authorizer: OnceLock<Arc<dyn Authorizer>>,
    pub keyring: OnceLock<Arc<dyn Keyring>>,
}

impl World {
    /// `port` is the one that was bound.
    pub fn new(settings: &Settings, port: u16) -> Self {
        let local = || HttpUrl {
            scheme: "http",
            host: Host { name: "localhost".to_owned(), port: Some(port) },
            path: String::new(),
        };
        let HttpUrl { scheme, mut host, path } = settings.get(&common::BASE_URL).unwrap_or_else(local);
        if let Some(Host { name, port }) = settings.get(&common::HOSTNAME) {
            host = Host { name, port: port.or(host.port) };
        }
        Self {
            clock: Clock::default(),
            base_url: format!("{scheme}://{host}{path}"),
            hostname: host.name,
            default_region: settings.get(&common::DEFAULT_REGION).0,
            default_account: settings.get(&common::DEFAULT_ACCOUNT_ID).0,
            max_request_size: settings.get(&common::MAX_REQUEST_SIZE).get() << 20,
            enforces_policies: settings.get(&common::ENFORCE_POLICIES),
            validates_signatures: settings.get(&common::VALIDATE_SIGNATURES),
            closing: CancellationToken::new(),
            authorizer: OnceLock::new(),
            keyring: OnceLock::new(),
        }
    }

    /// Whether it matters who calls: under either switch, bad credentials are refused and no signature means nobody.
    pub fn checks_callers(&self) -> bool {
        self.enforces_policies || self.validates_signatures
    }
}
