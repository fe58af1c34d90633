//! Guards the admin routes that show what every account holds and does.
//!
//! They are stricter than the AWS API: none answers under a foreign host name, and no setting opens the console's to a
//! page of another origin.

use growler_protocol::{Call, Error, Result};

use crate::cors::{foreign_origin, is_link, is_private_name};
use crate::route::{ADMIN, SERVICE_ROUTES};

const DATA: [&str; 3] = ["console", "faults", "requests"];
/// The console's own files, which hold no data.
const PAGE: &str = "ui";
/// What a container calls its host. No stranger can own that name.
const DOCKER_HOST: &str = "host.docker.internal";

/// Whether even a read of this admin route needs a root's signature, when signatures are checked.
pub(crate) fn holds_data(call: &Call) -> bool {
    DATA.contains(&route_name(call))
}

pub(crate) fn is_console_read(call: &Call) -> bool {
    call.trace().service == ADMIN && call.method().is_safe() && (route_name(call) == PAGE || holds_data(call))
}

/// Refuses an admin request that a foreign web page may be behind.
pub(crate) fn keep_pages_out(call: &Call) -> Result<()> {
    let is_page = route_name(call) == PAGE;
    let is_of_console = is_page || holds_data(call);
    if !is_of_console && !shows_messages(call) {
        return Ok(());
    }
    call.reply_header("cache-control", "no-store");
    call.reply_header("cross-origin-resource-policy", "same-origin");
    call.reply_header("x-content-type-options", "nosniff");
    // Whoever points a name of theirs at this machine makes their page our origin, and its reads carry no `Origin`.
    let host = call.host().to_ascii_lowercase();
    if host != DOCKER_HOST && !is_private_name(&host, &call.world().hostname) {
        let advice = "This route does not answer under that host name. Use localhost, an IP address or FLOCI_HOSTNAME.";
        return Err(Error::new(403, "AccessForbidden", advice));
    }
    if is_of_console && foreign_origin(call).is_some() && !(is_page && is_link(call)) {
        return Err(Error::new(403, "AccessForbidden", "No page of another origin may use this route."));
    }
    Ok(())
}

/// The routes that look into one service. A certificate among them is public.
fn shows_messages(call: &Call) -> bool {
    call.path().starts_with(SERVICE_ROUTES) && call.path().rsplit('.').next() != Some("pem")
}

/// What follows `/_floci/` or its alias.
fn route_name(call: &Call) -> &str {
    call.path().split('/').nth(2).unwrap_or_default()
}
