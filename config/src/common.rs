//! The settings that belong to no single crate.

use std::num::NonZeroU64;

use crate::{AccountId, BindAddress, Declaration, Host, HttpUrl, LogLevel, Region, Setting};

/// Names that lead to the local machine, with everything below them.
pub const LOCAL_DOMAINS: [&str; 3] = ["localhost", "localhost.floci.io", "localhost.localstack.cloud"];

pub static PORT: Setting<u16> = Setting::new("port", "4566");
pub static BIND_ADDRESS: Setting<BindAddress> = Setting::new("bind_address", "loopback");
pub static BASE_URL: Setting<Option<HttpUrl>> = Setting::new("base_url", "");
pub static HOSTNAME: Setting<Option<Host>> = Setting::new("hostname", "");
pub static DEFAULT_REGION: Setting<Region> = Setting::new("default_region", "us-east-1");
pub static DEFAULT_ACCOUNT_ID: Setting<AccountId> = Setting::new("default_account_id", "000000000000");
/// Megabytes, for one object or part.
pub static MAX_REQUEST_SIZE: Setting<NonZeroU64> = Setting::new("max_request_size", "512");
pub static LOG_LEVEL: Setting<LogLevel> = Setting::new("log_level", "info");
pub static ENFORCE_POLICIES: Setting<bool> = Setting::new("services.iam.enforcement_enabled", "false");
pub static VALIDATE_SIGNATURES: Setting<bool> = Setting::new("auth.validate_signatures", "false");
pub static ROOT_ACCESS_KEY_ID: Setting<String> = Setting::new("auth.root_access_key_id", "test");
pub static ROOT_SECRET_ACCESS_KEY: Setting<String> = Setting::secret("auth.root_secret_access_key", "test");

pub static ALL: &[&Declaration] = &[
    PORT.declaration(),
    BIND_ADDRESS.declaration(),
    BASE_URL.declaration(),
    HOSTNAME.declaration(),
    DEFAULT_REGION.declaration(),
    DEFAULT_ACCOUNT_ID.declaration(),
    MAX_REQUEST_SIZE.declaration(),
    LOG_LEVEL.declaration(),
    ENFORCE_POLICIES.declaration(),
    VALIDATE_SIGNATURES.declaration(),
    ROOT_ACCESS_KEY_ID.declaration(),
    ROOT_SECRET_ACCESS_KEY.declaration(),
];
