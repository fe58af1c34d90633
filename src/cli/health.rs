//! `growler health`: the container's health check, and a script's way to wait for the server.

use std::io::{self, Write};
use std::time::{Duration, Instant};

use anyhow::{Context as _, ensure};
use clap::Args;
use growler_config::Settings;
use http::Method;

use super::client::{Address, Client};

const PATIENCE: Duration = Duration::from_secs(3);
const PAUSE: Duration = Duration::from_millis(20);

#[derive(Args)]
pub(super) struct Options {
    /// Also require that the init hooks have finished
    #[arg(long)]
    ready: bool,
    /// Keep trying for this long
    #[arg(long, value_name = "SECONDS", default_value_t = 0)]
    wait: u32,
    #[command(flatten)]
    address: Address,
}

pub(super) fn run(settings: &Settings, options: Options) -> anyhow::Result<()> {
    let client = options.address.client(settings)?.within(PATIENCE);
    let deadline = Instant::now() + Duration::from_secs(options.wait.into());
    let version = loop {
        match check(&client, options.ready) {
            Err(_) if Instant::now() < deadline => std::thread::sleep(PAUSE),
            outcome => break outcome?,
        }
    };
    Ok(writeln!(io::stdout(), "growler {version} is running at {}", client.url())?)
}

/// Returns the server's version.
fn check(client: &Client, needs_hooks: bool) -> anyhow::Result<String> {
    let health = client.json(Method::GET, "/_floci/health", None)?;
    let version = health["version"].as_str().with_context(|| format!("{} is not a growler", client.url()))?;
    if needs_hooks {
        let init = client.json(Method::GET, "/_floci/init", None)?;
        ensure!(init["completed"]["ready"] == true, "{} is still running its init hooks", client.url());
    }
    Ok(version.escape_debug().to_string())
}
