//! LocalStack's and Quarkus's variables, which lose to the `FLOCI_` name of the same setting.

use crate::SettingValue;

/// The settings, by their `FLOCI_` name, that an alias's value stands for; or what the alias allows.
type Expansion = Result<Vec<(&'static str, String)>, String>;
type Expand = fn(&str) -> Expansion;

/// Of two aliases for one setting, the later wins.
pub(crate) const ALIASES: &[(&str, Expand)] = &[
    ("PERSIST_STATE", persistence),
    ("PERSISTENCE", persistence),
    ("LOCALSTACK_HOSTNAME", |host| Ok(vec![("FLOCI_HOSTNAME", host.to_owned())])),
    ("LOCALSTACK_HOST", |host| Ok(vec![("FLOCI_HOSTNAME", host.to_owned())])),
    ("QUARKUS_HTTP_HOST", |address| Ok(vec![("FLOCI_BIND_ADDRESS", address.to_owned())])),
    ("EDGE_PORT", |port| Ok(vec![("FLOCI_PORT", port.to_owned())])),
    ("GATEWAY_LISTEN", |list| Ok(gateway_listen(list))),
    ("USE_SSL", |on| Ok(when(bool::parse(on)?, "FLOCI_TLS_ENABLED", "true"))),
    // Many programs read DEBUG, each in its own way, so a value that is not ours is no error.
    ("DEBUG", |on| Ok(when(bool::parse(on) == Ok(true), "FLOCI_LOG_LEVEL", "debug"))),
    ("LS_LOG", |level| Ok(vec![("FLOCI_LOG_LEVEL", level.to_owned())])),
    ("QUARKUS_LOG_LEVEL", |level| Ok(vec![("FLOCI_LOG_LEVEL", level.to_owned())])),
];

fn when(on: bool, variable: &'static str, value: &str) -> Vec<(&'static str, String)> {
    on.then(|| (variable, value.to_owned())).into_iter().collect()
}

fn persistence(on: &str) -> Expansion {
    Ok(when(bool::parse(on)?, "FLOCI_STORAGE_MODE", "persistent"))
}

/// LocalStack takes a list of `host:port`, with either half optional. There is one port here: the first.
fn gateway_listen(list: &str) -> Vec<(&'static str, String)> {
    let first = list.split(',').next().unwrap_or_default().trim();
    let (host, port) = first.rsplit_once(':').filter(|_| !first.ends_with(']')).unwrap_or((first, ""));
    [when(!host.is_empty(), "FLOCI_BIND_ADDRESS", host), when(!port.is_empty(), "FLOCI_PORT", port)].concat()
}
