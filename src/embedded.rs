//! A server inside the caller's process.

use std::io;
use std::net::SocketAddr;
use std::sync::{Arc, mpsc};
use std::thread::JoinHandle;

use growler_config::{Settings, Sources};
use tokio_util::sync::CancellationToken;

use crate::endpoint::{aws_variables, local_url};
use crate::hooks::Progress;
use crate::server::{Running, runtime};
use crate::services::load_settings;

/// A growler on a free loopback port, with threads and state of its own. Dropping it stops it.
///
/// It works inside and outside an async runtime. It ignores the process's environment, runs no init hooks, and logs
/// through the caller's [`tracing`] subscriber, if there is one.
#[derive(Debug)]
pub struct Server {
    address: SocketAddr,
    url: String,
    variables: Vec<(&'static str, String)>,
    stop: CancellationToken,
    thread: Option<JoinHandle<anyhow::Result<()>>>,
}

impl Server {
    /// Starts with the default settings, and returns once requests are answered.
    pub fn start() -> io::Result<Self> {
        Self::with_settings(&[])
    }

    /// As [`start`](Self::start), with settings by their variable's name or their key in the file. A name that is no
    /// setting is an error.
    ///
    /// ```no_run
    /// let server = growler::Server::with_settings(&[("FLOCI_SERVICES_IAM_ENFORCEMENT_ENABLED", "true")])?;
    /// # std::io::Result::Ok(())
    /// ```
    pub fn with_settings(settings: &[(&str, &str)]) -> io::Result<Self> {
        let settings = Arc::new(check(settings).map_err(|why| io::Error::new(io::ErrorKind::InvalidInput, why))?);
        let (stop, (started, address)) = (CancellationToken::new(), mpsc::channel());
        let thread = std::thread::Builder::new().name("growler".to_owned()).spawn({
            let (settings, stop) = (settings.clone(), stop.clone());
            move || serve(&settings, started, &stop)
        })?;
        let Ok(address) = address.recv() else {
            return Err(join(thread).err().unwrap_or_else(|| io::Error::other("growler ended before it started")));
        };
        let url = local_url(&settings, address.port());
        Ok(Self { address, variables: aws_variables(&settings, &url), url, stop, thread: Some(thread) })
    }

    /// The endpoint to give an SDK, such as `http://127.0.0.1:40123`.
    pub fn url(&self) -> &str {
        &self.url
    }

    /// The address that it listens on.
    pub fn address(&self) -> SocketAddr {
        self.address
    }

    /// The variables that point AWS tools at this server, for [`Command::envs`](std::process::Command::envs).
    pub fn env(&self) -> impl Iterator<Item = (&str, &str)> {
        self.variables.iter().map(|(name, value)| (*name, value.as_str()))
    }

    /// As dropping it, but reports a failure to save.
    pub fn stop(mut self) -> io::Result<()> {
        self.finish()
    }

    fn finish(&mut self) -> io::Result<()> {
        self.stop.cancel();
        self.thread.take().map_or(Ok(()), join)
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        if let Err(error) = self.finish() {
            tracing::error!("growler did not stop cleanly: {error}");
        }
    }
}

fn check(given: &[(&str, &str)]) -> Result<Settings, String> {
    let flags = [("port", "0")].iter().chain(given).map(|&(name, value)| (name.to_owned(), value.to_owned())).collect();
    let settings = load_settings(Sources { flags, ..Sources::default() }).map_err(|error| error.to_string())?;
    // There may be no log in which a warning could be seen.
    settings.warnings().first().cloned().map_or(Ok(settings), Err)
}

fn serve(settings: &Settings, started: mpsc::Sender<SocketAddr>, stop: &CancellationToken) -> anyhow::Result<()> {
    runtime()?.block_on(async {
        let server = Running::start(settings, Arc::new(Progress::without_hooks()))?;
        started.send(server.address)?;
        stop.cancelled().await;
        server.stop().await
    })
}

fn join(thread: JoinHandle<anyhow::Result<()>>) -> io::Result<()> {
    let outcome = thread.join().map_err(|_| io::Error::other("growler panicked"))?;
    outcome.map_err(|error| io::Error::other(format!("{error:#}")))
}
