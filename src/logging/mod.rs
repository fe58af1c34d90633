//! The log: one line an event, on standard output.

mod format;
mod output;

use std::sync::Arc;

use anyhow::Context as _;
use growler_config::{Settings, common};
use output::Output;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::layer::SubscriberExt;

/// Writes out what is left when dropped.
pub(crate) struct Log(Arc<Output>);

impl Log {
    pub(crate) fn start(settings: &Settings) -> anyhow::Result<Self> {
        let filter: Targets = match std::env::var("RUST_LOG").ok().filter(|value| !value.trim().is_empty()) {
            Some(value) => value
                .trim()
                .parse()
                .with_context(|| format!("RUST_LOG is {value:?}, but must be a filter such as debug"))?,
            // A dependency's debug output is noise, and may hold what a client sent.
            None => match settings.get(&common::LOG_LEVEL).0 {
                quiet @ ("off" | "error") => quiet.parse()?,
                level => format!("warn,growler={level}").parse()?,
            },
        };
        let output = Output::start()?;
        tracing::subscriber::set_global_default(
            tracing_subscriber::registry().with(filter).with(format::Lines(output.clone())),
        )?;
        Ok(Self(output))
    }

    /// Writes `text` alone on a line, at any log level.
    pub(crate) fn plain_line(&self, text: &str) {
        self.0.push(&format!("{text}\n"));
    }
}

impl Drop for Log {
    fn drop(&mut self) {
        self.0.flush();
    }
}
