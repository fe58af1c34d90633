//! `growler env`: the exports that point AWS tools at the server.

use std::io::{self, Write};

use clap::{Args, ValueEnum};
use growler_config::{BindAddress, Settings, common};
use growler_protocol::World;

use super::client::Address;
use crate::endpoint::{STALE_VARIABLE, aws_variables, local_url};

/// PowerShell takes each of these for a single quote.
const POWERSHELL_QUOTES: [char; 5] = ['\'', '\u{2018}', '\u{2019}', '\u{201a}', '\u{201b}'];

#[derive(Args)]
pub(super) struct Options {
    /// The syntax to print
    #[arg(long, value_enum, default_value_t = Shell::Sh, ignore_case = true)]
    shell: Shell,
    #[command(flatten)]
    address: Address,
}

#[derive(Clone, Copy, ValueEnum)]
enum Shell {
    /// eval "$(growler env)"
    #[value(alias = "bash", alias = "zsh")]
    Sh,
    /// growler env --shell fish | source
    Fish,
    /// growler env --shell powershell | Invoke-Expression
    #[value(alias = "pwsh")]
    Powershell,
}

impl Shell {
    fn export(self, name: &str, value: &str) -> String {
        match self {
            Self::Sh if is_bare(value) => format!("export {name}={value}"),
            Self::Sh => format!("export {name}='{}'", value.replace('\'', r"'\''")),
            Self::Fish => format!("set -gx {name} '{}';", value.replace('\\', r"\\").replace('\'', r"\'")),
            Self::Powershell => {
                let doubled =
                    |letter| std::iter::repeat_n(letter, 1 + usize::from(POWERSHELL_QUOTES.contains(&letter)));
                format!("$env:{name} = '{}'", value.chars().flat_map(doubled).collect::<String>())
            }
        }
    }

    fn unset(self, name: &str) -> String {
        match self {
            Self::Sh => format!("unset {name}"),
            // Erasing nothing is a failure, whose status the `set` lines after it would keep.
            Self::Fish => format!("set -e {name}; or true;"),
            Self::Powershell => format!("$env:{name} = $null"),
        }
    }
}

fn is_bare(value: &str) -> bool {
    value.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.:/".contains(&byte))
}

pub(super) fn run(settings: &Settings, options: Options) -> anyhow::Result<()> {
    let url = options.address.url_or(settings, |port| advertised_url(settings, port))?;
    let mut out = io::stdout().lock();
    writeln!(out, "{}", options.shell.unset(STALE_VARIABLE))?;
    for (name, value) in aws_variables(settings, &url) {
        writeln!(out, "{}", options.shell.export(name, &value))?;
    }
    Ok(())
}

/// The base URL, unless that is a default which would miss the one address that the server listens on.
fn advertised_url(settings: &Settings, port: u16) -> String {
    let named = settings.get(&common::BASE_URL).is_some() || settings.get(&common::HOSTNAME).is_some();
    match settings.get(&common::BIND_ADDRESS) {
        BindAddress::Only(ip) if !named && !ip.is_unspecified() => local_url(settings, port),
        _ => World::new(settings, port).base_url,
    }
}
