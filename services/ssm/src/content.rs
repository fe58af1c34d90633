//! What a parameter's value may be.

use std::net::{Ipv4Addr, Ipv6Addr};

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use growler_protocol::{Error, Result, is_account_id};
use regex::Regex;

use crate::errors::{refusal, validation};

pub(crate) const TEXT: &str = "text";
pub(crate) const STANDARD_BYTES: usize = 4 << 10;
const ADVANCED_BYTES: usize = 8 << 10;

pub(crate) fn check_size(value: &str, is_advanced: bool) -> Result<()> {
    if is_advanced && value.len() > ADVANCED_BYTES {
        return Err(validation("Advanced tier parameters support a maximum parameter value of 8192 characters."));
    }
    if !is_advanced && value.len() > STANDARD_BYTES {
        return Err(validation(
            "Standard tier parameters support a maximum parameter value of 4096 characters. To create a larger \
             parameter value, upgrade the parameter to use the advanced-parameter tier.",
        ));
    }
    Ok(())
}

pub(crate) fn check_not_nested(value: &str) -> Result<()> {
    if value.split_once("{{").is_some_and(|(_, rest)| rest.contains("}}")) {
        return Err(validation("Parameter value can't nest another parameter. Do not use \"{{}}\" in the value."));
    }
    Ok(())
}

/// The whole value must match. No message repeats it, since it may be secret.
pub(crate) fn check_pattern(value: &str, pattern: &str) -> Result<()> {
    // Compiled alone first, so that a stray parenthesis cannot pair with those added here.
    let whole = Regex::new(pattern).and_then(|_| Regex::new(&format!("^(?:{pattern})$"))).map_err(|fault| {
        if fault.to_string().contains("not supported") {
            return Error::not_implemented("An AllowedPattern with a look-around or a backreference");
        }
        refusal("InvalidAllowedPatternException", format!("AllowedPattern is not a regular expression: {pattern}"))
    })?;
    if whole.is_match(value) {
        return Ok(());
    }
    let message = format!("Parameter value, cannot be validated against allowedPattern: {pattern}");
    Err(refusal("ParameterPatternMismatchException", message))
}

pub(crate) fn check_data_type(value: &str, data_type: &str) -> Result<()> {
    let fits = match data_type {
        TEXT | "aws:ssm:integration" | "jsonc" => true,
        "aws:ec2:image" => value.strip_prefix("ami-").is_some_and(is_label),
        "aws:region" => {
            value.rsplit_once('-').is_some_and(|(area, number)| is_label(area) && number.parse::<u8>().is_ok())
        }
        "aws:account:id" => is_account_id(value),
        "boolean" => value.to_ascii_lowercase().parse::<bool>().is_ok(),
        "integer" => value.parse::<i128>().is_ok(),
        "float" => value.parse().is_ok_and(f64::is_finite),
        "binary" => BASE64_STANDARD.decode(value).is_ok(),
        "hostname" => is_hostname(value),
        "email" => value.split_once('@').is_some_and(|(user, host)| !user.is_empty() && is_hostname(host)),
        "ipv4-address" => value.parse::<Ipv4Addr>().is_ok(),
        "ipv6-address" => value.parse::<Ipv6Addr>().is_ok(),
        "url" => value.split_once("://").is_some_and(|(scheme, rest)| !scheme.is_empty() && !rest.is_empty()),
        "json" => serde_json::from_str::<serde::de::IgnoredAny>(value).is_ok(),
        _ => {
            return Err(validation(format!(
                "The following data type is not supported: {data_type} (Data type names are all lowercase.)"
            )));
        }
    };
    if fits {
        Ok(())
    } else {
        Err(validation(format!("The parameter value is not valid for the data type {data_type}.")))
    }
}

fn is_hostname(text: &str) -> bool {
    text.split('.').all(is_label)
}

fn is_label(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-')
}
