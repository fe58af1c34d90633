//! Why a document is not a policy.

/// A fault in a policy document. It displays in IAM's words; other services match on it and use their own.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum PolicyError {
    /// Not one JSON object. Holds the cause.
    #[error("Syntax errors in policy. ({0})")]
    Json(String),
    /// JSON, but outside the policy grammar: an unknown element, or a value of the wrong type. Holds the cause.
    #[error("Syntax errors in policy. ({0})")]
    Grammar(String),
    #[error("The policy must contain a valid version string")]
    BadVersion,
    #[error("Syntax errors in policy. (it has no statement)")]
    NoStatement,
    #[error(
        "Statement IDs (SID) must be alpha-numeric. Check that your input satisfies the regular expression [0-9A-Za-z]*"
    )]
    BadSid,
    #[error("Statement IDs (SID) in a single policy must be unique.")]
    DuplicateSid,
    #[error("Missing required field Effect")]
    NoEffect,
    #[error("Invalid effect: {0}")]
    BadEffect(String),
    #[error("Policy statement must contain actions.")]
    NoAction,
    #[error("Actions/Conditions must be prefaced by a vendor, e.g., iam, sdb, ec2, etc. (found {0})")]
    BadAction(String),
    #[error("Policy statement must contain resources.")]
    NoResource,
    #[error("Resource {0} must be in ARN format or \"*\".")]
    BadResource(String),
    /// A trust policy names a resource.
    #[error("Has prohibited field Resource")]
    UnexpectedResource,
    #[error("Missing required field Principal")]
    NoPrincipal,
    #[error("Invalid principal in policy: {0}")]
    BadPrincipal(String),
    /// An identity policy names a principal.
    #[error("Policy document should not specify a principal.")]
    UnexpectedPrincipal,
    /// Holds the unknown operator.
    #[error("Invalid Condition type : {0}")]
    BadCondition(String),
}
