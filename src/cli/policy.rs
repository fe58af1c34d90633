//! `growler policy`: the least-privilege policy for what a principal has done on a running server.

use std::io::{self, Write};

use clap::Args;
use growler_config::Settings;
use http::Method;

use super::client::Address;

#[derive(Args)]
pub(super) struct Options {
    /// The ARN of a user, a role, an assumed role or an account's root
    principal: String,
    #[command(flatten)]
    address: Address,
}

pub(super) fn run(settings: &Settings, options: Options) -> anyhow::Result<()> {
    let principal: String = form_urlencoded::byte_serialize(options.principal.as_bytes()).collect();
    let target = format!("/_floci/iam/policy?principal={principal}");
    let policy = options.address.client(settings)?.json(Method::GET, &target, None)?;
    if policy["Statement"].as_array().is_some_and(Vec::is_empty) {
        eprintln!("warning: this principal has made no call since the server was started or reset");
    }
    Ok(writeln!(io::stdout(), "{policy:#}")?)
}
