//! "The meaning of public", from the S3 user guide.

use ipnet::IpNet;

use crate::condition::{Condition, Test, network};
use crate::{Effect, Principal, Statement};

/// Keys that, held to fixed values, narrow "everyone" to known callers.
const NARROWING_KEYS: [&str; 14] = [
    "aws:principalaccount",
    "aws:principalarn",
    "aws:principalorgid",
    "aws:principalorgpaths",
    "aws:sourceaccount",
    "aws:sourcearn",
    "aws:sourceorgid",
    "aws:sourceorgpaths",
    "aws:sourceowner",
    "aws:sourcevpc",
    "aws:sourcevpce",
    "aws:userid",
    "s3:dataaccesspointaccount",
    "s3:dataaccesspointarn",
];

pub(crate) fn is_public(statement: &Statement) -> bool {
    statement.effect == Effect::Allow
        && statement.principals.covers(|principal| *principal == Principal::Everyone)
        && !statement.conditions.iter().any(narrows)
}

fn narrows(condition: &Condition) -> bool {
    let mut values = condition.values.iter();
    condition.operator.demands_a_listed_value()
        && match (condition.key.as_str(), condition.operator.test) {
            ("aws:sourceip", Test::IpAddress) => values.all(|range| network(range).is_some_and(is_narrow)),
            (key, _) => NARROWING_KEYS.contains(&key) && values.all(|value| is_fixed(value)),
        }
}

fn is_narrow(range: IpNet) -> bool {
    range.prefix_len() >= if matches!(range, IpNet::V4(_)) { 8 } else { 32 }
}

/// Without wildcards or variables, except within one account's ARNs or one role's sessions.
fn is_fixed(value: &str) -> bool {
    let account = value.strip_prefix("arn:").and_then(|arn| arn.split(':').nth(3)).filter(|id| !id.is_empty());
    let role = value.strip_suffix(":*").filter(|id| id.starts_with("AROA"));
    let decisive = account.or(role).unwrap_or(value);
    !decisive.contains(['*', '?']) && !decisive.contains("${")
}
