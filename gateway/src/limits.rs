//! How many clients may be connected, and for how long without doing anything.

use std::num::NonZeroU64;
use std::time::Duration;

use growler_config::{Setting, Settings};

pub(crate) static MAX_CONNECTIONS: Setting<NonZeroU64> = Setting::new("max_connections", "10000");
pub(crate) static IDLE_TIMEOUT: Setting<NonZeroU64> = Setting::new("idle_timeout_seconds", "60");

#[derive(Clone, Copy)]
pub(crate) struct Limits {
    pub(crate) connections: u64,
    /// For a client that sends no request, stops in the middle of one, or does not read a reply.
    pub(crate) idle: Duration,
}

impl Limits {
    pub(crate) fn from_settings(settings: &Settings) -> Self {
        Self {
            connections: settings.get(&MAX_CONNECTIONS).get(),
            idle: Duration::from_secs(settings.get(&IDLE_TIMEOUT).get()),
        }
    }
}
