//! How a client on this machine reaches the server.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};

use growler_config::{BindAddress, Settings, common};

/// An address and not a name, so that it needs no lookup, and SDKs put a bucket's name in the path by themselves.
pub(crate) fn local_url(settings: &Settings, port: u16) -> String {
    let ip = match settings.get(&common::BIND_ADDRESS) {
        BindAddress::Only(ip) if !ip.is_unspecified() => ip,
        BindAddress::Only(IpAddr::V6(_)) => Ipv6Addr::LOCALHOST.into(),
        _ => Ipv4Addr::LOCALHOST.into(),
    };
    format!("http://{}", SocketAddr::new(ip, port))
}

/// Left over from other credentials, it would be sent along with the root's.
pub(crate) const STALE_VARIABLE: &str = "AWS_SESSION_TOKEN";

/// The variables that make AWS tools call `url` as the default account's root.
pub(crate) fn aws_variables(settings: &Settings, url: &str) -> Vec<(&'static str, String)> {
    let region = settings.get(&common::DEFAULT_REGION).0;
    vec![
        ("AWS_ENDPOINT_URL", url.to_owned()),
        ("AWS_ACCESS_KEY_ID", settings.get(&common::ROOT_ACCESS_KEY_ID)),
        ("AWS_SECRET_ACCESS_KEY", settings.get(&common::ROOT_SECRET_ACCESS_KEY)),
        ("AWS_REGION", region.clone()),
        ("AWS_DEFAULT_REGION", region),
    ]
}
