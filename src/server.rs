//! Start-up and shutdown.

use std::net::SocketAddr;
use std::sync::Arc;

use anyhow::Context as _;
use growler_config::{Settings, common};
use growler_gateway::{Directory, Listeners, Mounted};
use growler_protocol::{Context, Peers, World};
use growler_storage::{Plan, Storage};
use tokio::task::{JoinHandle, JoinSet};
use tokio_util::sync::CancellationToken;

use crate::admin::Admin;
use crate::services::{FALLBACK, SERVICES};

/// A server that is answering requests.
pub(crate) struct Running {
    pub(crate) address: SocketAddr,
    pub(crate) world: Arc<World>,
    storage: Arc<Storage>,
    gateway: JoinHandle<()>,
    background: JoinSet<()>,
    stop: CancellationToken,
}

impl Running {
    /// Needs a tokio runtime.
    pub(crate) fn start(settings: &Settings) -> anyhow::Result<Self> {
        // The folder comes first: of two servers with the same settings, the second is told what really clashes.
        let plans = SERVICES.iter().map(|service| Plan::from_settings(settings, service.name, (service.tables)()));
        let storage = Arc::new(Storage::open(&growler_storage::data_folder(settings), plans.collect())?);
        let port = settings.get(&common::PORT);
        let listeners = Listeners::bind(settings.get(&common::BIND_ADDRESS), port)
            .with_context(|| format!("cannot listen on port {port} (FLOCI_PORT, FLOCI_BIND_ADDRESS)"))?;
        let address = listeners.address();
        let world = Arc::new(World::new(settings, address.port()));

        let services = open_services(settings, &world, &storage);
        let background = services.iter().map(|mounted| mounted.service.clone().run()).collect();
        let admin = Arc::new(Admin::new(services.clone(), storage.clone()));
        let directory = Directory { services, fallback: FALLBACK.name, admin };
        let stop = CancellationToken::new();
        let gateway = tokio::spawn(growler_gateway::serve(listeners, world.clone(), directory, stop.clone()));
        Ok(Self { address, world, storage, gateway, background, stop })
    }

    /// Lets requests in flight finish, and saves what is unsaved.
    pub(crate) async fn stop(mut self) -> anyhow::Result<()> {
        self.stop.cancel();
        let drained = self.gateway.await;
        self.background.abort_all();
        self.storage.close()?;
        Ok(drained?)
    }
}

fn open_services(settings: &Settings, world: &Arc<World>, storage: &Storage) -> Vec<Mounted> {
    let mut peers = Peers::default();
    let open = SERVICES.iter().map(|&descriptor| {
        let mut context = Context { world, settings, store: storage.store(descriptor.name), peers: &mut peers };
        Mounted { descriptor, service: (descriptor.open)(&mut context), enabled: settings.get(&descriptor.switch()) }
    });
    open.collect()
}
