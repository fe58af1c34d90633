//! Strict mode refuses what AWS refuses. Lenient mode also accepts what suites written against Floci send.

use growler_config::{Setting, Settings};
use growler_protocol::{Error, Result};

pub(crate) static LENIENT: Setting<bool> = Setting::new("services.s3tables.lenient", "false");

#[derive(Clone, Copy)]
pub(crate) struct Strictness {
    pub(crate) lenient: bool,
}

impl Strictness {
    pub(crate) fn from_settings(settings: &Settings) -> Self {
        Self { lenient: settings.get(&LENIENT) }
    }

    /// Refuses what only lenient mode accepts, and tells the log about that mode.
    pub(crate) fn refuse(self, refusal: Error) -> Result<()> {
        if self.lenient {
            return Ok(());
        }
        let cause = refusal.hint().unwrap_or("AWS refuses this");
        let hint = format!("{cause}; {}=true accepts it", LENIENT.variable());
        Err(refusal.with_hint(hint))
    }
}
