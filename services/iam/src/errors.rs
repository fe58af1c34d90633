//! IAM's errors.

use growler_policy::PolicyError;
use growler_protocol::Error;

pub(crate) fn no_such_entity(message: String) -> Error {
    Error::new(404, "NoSuchEntity", message)
}

pub(crate) fn already_exists(message: String) -> Error {
    Error::new(409, "EntityAlreadyExists", message)
}

pub(crate) fn delete_conflict(message: &'static str) -> Error {
    Error::new(409, "DeleteConflict", message)
}

pub(crate) fn limit_exceeded(message: String) -> Error {
    Error::new(409, "LimitExceeded", message)
}

pub(crate) fn invalid_input(message: impl Into<String>) -> Error {
    Error::new(400, "InvalidInput", message.into())
}

pub(crate) fn validation(message: impl Into<String>) -> Error {
    Error::new(400, "ValidationError", message.into())
}

pub(crate) fn malformed_policy(message: impl Into<String>) -> Error {
    Error::new(400, "MalformedPolicyDocument", message.into())
}

/// AWS does not say where a syntax error is, so that goes to the log.
pub(crate) fn unreadable_policy(error: PolicyError) -> Error {
    match error {
        PolicyError::Json(_) | PolicyError::Grammar(_) | PolicyError::NoStatement => {
            malformed_policy("Syntax errors in policy.").with_hint(error.to_string())
        }
        _ => malformed_policy(error.to_string()),
    }
}

/// One of AWS's default quotas.
#[derive(Clone, Copy)]
pub(crate) struct Quota(pub(crate) &'static str, pub(crate) usize);

impl Quota {
    pub(crate) fn allow(self, amount: usize) -> Result<(), Error> {
        let Self(name, limit) = self;
        if amount > limit { Err(limit_exceeded(format!("Cannot exceed quota for {name}: {limit}"))) } else { Ok(()) }
    }
}
