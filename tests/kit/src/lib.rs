//! Starts the growler binary and talks to it over sockets, for tests.

mod api;
mod client;
mod damage;
mod reply;
mod server;

pub use api::Api;
pub use client::{Client, Request, encode};
pub use damage::Damage;
pub use reply::Reply;
pub use server::{Server, command};
