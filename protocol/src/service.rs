//! What a service is to the rest of growler.

use std::any::Any;
use std::sync::Arc;

use async_trait::async_trait;
use growler_config::{Declaration, Setting, Settings};
use growler_storage::{Store, Table};
use http::Method;

use crate::model::Model;
use crate::{Body, Call, Error, Response, Result, World};

/// A service as data.
pub struct Descriptor {
    /// Its signing name, and its name in settings, health and the data folder.
    pub name: &'static str,
    /// Its own first.
    pub models: &'static [&'static Model],
    /// Beside the switch and the storage settings that every service has.
    pub settings: &'static [&'static Declaration],
    pub tables: fn() -> Vec<Table>,
    /// Must be quick: it runs at every start-up, whether the service is on or off.
    pub open: fn(&mut Context<'_>) -> Arc<dyn Service>,
}

impl Descriptor {
    /// Controls only whether requests are routed to the service. Other services can use it either way.
    pub fn switch(&self) -> Setting<bool> {
        Setting::named(format!("services.{}.enabled", self.name), "true")
    }
}

/// What a service is opened with.
pub struct Context<'a> {
    pub world: &'a Arc<World>,
    pub settings: &'a Settings,
    pub store: Store,
    pub peers: &'a mut Peers,
}

/// What services offer to those opened after them, by type: a service itself, or a trait of this crate.
#[derive(Default)]
pub struct Peers(Vec<Box<dyn Any + Send + Sync>>);

impl Peers {
    pub fn offer<T: ?Sized + Send + Sync + 'static>(&mut self, peer: Arc<T>) {
        self.0.push(Box::new(peer));
    }

    pub fn all<T: ?Sized + 'static>(&self) -> impl Iterator<Item = Arc<T>> {
        self.0.iter().filter_map(|peer| peer.downcast_ref::<Arc<T>>()).cloned()
    }

    /// Panics if no earlier service offered a `T`: the list of services is out of order.
    pub fn one<T: ?Sized + 'static>(&self) -> Arc<T> {
        self.all().next().unwrap_or_else(|| panic!("nothing offers {}", std::any::type_name::<T>()))
    }
}

/// A route of growler's own. A path under `/_floci/` also answers under `/_localstack/`. A final `/*` matches any rest.
pub struct AdminRoute {
    pub method: Method,
    pub path: &'static str,
    /// Its name in the log, and for [`Service::admin`] to match on.
    pub operation: &'static str,
}

#[async_trait]
pub trait Service: Send + Sync {
    /// Answers an AWS request, usually with [`serve`](crate::serve).
    async fn serve(&self, call: &Call, body: Body) -> Result<Response>;

    /// Whether this service takes a request that would otherwise go to `addressee`: a service's name, or `admin`.
    fn claims(&self, _addressee: &str, _call: &Call) -> bool {
        false
    }

    fn admin_routes(&self) -> &'static [AdminRoute] {
        &[]
    }

    /// Answers the admin route that [`Call::operation`] names.
    async fn admin(&self, call: &Call, _body: Body) -> Result<Response> {
        Err(Error::not_implemented(call.operation()))
    }

    /// Background work. It is dropped when the server stops.
    async fn run(self: Arc<Self>) {}

    /// Forgets whatever is kept outside the store, whose content has just been replaced.
    fn reset(&self) {}
}
