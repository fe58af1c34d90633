//! IAM's errors.

use growler_policy::PolicyError;
use growler_protocol::Error;
use growler_protocol::model::{Rule, Violation};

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

pub fn validation(message: impl Into<String>) -> Error {
    Error::new(400, "ValidationError", message.into())
}

pub fn malformed_policy(message: impl Into<String>) -> Error {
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

/// Names the character that makes a policy document unacceptable, since it may be an invisible one.
pub(crate) fn stray_character(violation: &Violation) -> Option<Error> {
    let is_about_text = violation.shape == "policyDocumentType" && matches!(violation.rule, Rule::Pattern(_));
    let text = violation.value.as_ref().filter(|_| is_about_text)?;
    let found = match text.chars().find(|symbol| !matches!(symbol, '\t' | '\n' | '\r' | ' '..='\u{ff}'))? {
        '\u{feff}' => "a byte-order mark".to_owned(),
        symbol => format!("U+{:04X}", u32::from(symbol)),
    };
    Some(validation(format!(
        "The specified value for {} is invalid. It must contain only printable ASCII characters. (It holds {found}.)",
        violation.path
    )))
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
