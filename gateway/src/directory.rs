//! The services that the gateway can route to.

use std::sync::Arc;

use growler_protocol::model::Model;
use growler_protocol::{Descriptor, Service};

#[derive(Clone)]
pub struct Mounted {
    pub descriptor: &'static Descriptor,
    pub service: Arc<dyn Service>,
    pub enabled: bool,
}

pub struct Directory {
    pub services: Vec<Mounted>,
    /// The name of the service that takes an unsigned request which names no other.
    pub fallback: &'static str,
    /// Has the admin routes that belong to no AWS service.
    pub admin: Arc<dyn Service>,
}

impl Directory {
    pub(crate) fn named(&self, name: &str) -> Option<&Mounted> {
        self.services.iter().find(|mounted| mounted.descriptor.name == name)
    }

    pub(crate) fn with_model(&self, fits: impl Fn(&Model) -> bool) -> Option<&Mounted> {
        self.services.iter().find(|mounted| fits(mounted.model()))
    }

    pub(crate) fn enabled(&self) -> impl Iterator<Item = &Mounted> {
        self.services.iter().filter(|mounted| mounted.enabled)
    }
}

impl Mounted {
    pub(crate) fn model(&self) -> &'static Model {
        self.descriptor.models[0]
    }
}
