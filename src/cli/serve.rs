//! Serves until a signal comes.

use growler_config::Settings;
use tokio::signal::unix::{SignalKind, signal};

use crate::logging::Log;
use crate::server::Running;

pub(super) fn run(settings: &Settings) -> anyhow::Result<()> {
    let log = Log::start(settings)?;
    for warning in settings.warnings() {
        tracing::warn!("{warning}");
    }
    let runtime = tokio::runtime::Runtime::new()?;
    let outcome = runtime.block_on(serve(settings, &log));
    // Everything is saved by now, and a job that is still computing must not hold up the exit.
    runtime.shutdown_background();
    outcome
}

async fn serve(settings: &Settings, log: &Log) -> anyhow::Result<()> {
    let (mut terminate, mut interrupt) = (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
    let server = Running::start(settings)?;
    let version = env!("CARGO_PKG_VERSION");
    tracing::info!("growler {version} is listening on http://{} as {}", server.address, server.world.base_url);
    // Testcontainers waits for exactly this line.
    log.plain_line("Ready.");

    tokio::select! {
        _ = terminate.recv() => {}
        _ = interrupt.recv() => {}
    }
    tracing::info!("stopping");
    server.stop().await
}
