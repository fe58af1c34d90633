//! Who is calling.

use growler_policy::Requester;

/// The principal behind a call.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Caller {
    account: String,
    kind: Kind,
    session_key: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
enum Kind {
    Anonymous,
    Root,
    Service(&'static str),
    Federated(String),
    Member { arn: String, user_id: String, issuer: Option<String> },
}

impl Caller {
    fn new(account: &str, kind: Kind) -> Self {
        Self { account: account.to_owned(), kind, session_key: None }
    }

    pub fn root(account: &str) -> Self {
        Self::new(account, Kind::Root)
    }

    /// Nobody. `account` only says where to look for what the call names.
    pub fn anonymous(account: &str) -> Self {
        Self::new(account, Kind::Anonymous)
    }

    /// An AWS service, such as `sns.amazonaws.com`, that acts for `account`.
    pub fn service(name: &'static str, account: &str) -> Self {
        Self::new(account, Kind::Service(name))
    }

    /// The bearer of a token from the identity provider with this ARN.
    pub fn federated(provider: &str, account: &str) -> Self {
        Self::new(account, Kind::Federated(provider.to_owned()))
    }

    /// A user; or, with the ARN of the role or user that is its `issuer`, an assumed role or a federated user.
    pub fn member(account: &str, arn: String, user_id: String, issuer: Option<String>) -> Self {
        Self::new(account, Kind::Member { arn, user_id, issuer })
    }

    /// The same caller, signing with temporary credentials.
    pub fn in_session(self, access_key: &str) -> Self {
        Self { session_key: Some(access_key.to_owned()), ..self }
    }

    pub fn account(&self) -> &str {
        &self.account
    }

    pub fn is_anonymous(&self) -> bool {
        self.kind == Kind::Anonymous
    }

    pub fn is_root(&self) -> bool {
        self.kind == Kind::Root
    }

    /// The access key of its temporary credentials, if it has those.
    pub fn session_key(&self) -> Option<&str> {
        self.session_key.as_deref()
    }

    /// The ARN of the user or role whose policies apply to it.
    pub fn identity(&self) -> Option<&str> {
        match &self.kind {
            Kind::Member { arn, issuer, .. } => Some(issuer.as_ref().unwrap_or(arn)),
            _ => None,
        }
    }

    /// As GetCallerIdentity gives it.
    pub fn arn(&self, partition: &str) -> String {
        self.arn_parts(partition).concat()
    }

    /// [`Self::arn`], for those who have a buffer of their own.
    pub fn arn_parts<'a>(&'a self, partition: &'a str) -> [&'a str; 5] {
        let whole = match &self.kind {
            Kind::Root => return ["arn:", partition, ":iam::", &self.account, ":root"],
            Kind::Anonymous => "anonymous",
            Kind::Service(name) => name,
            Kind::Federated(arn) | Kind::Member { arn, .. } => arn,
        };
        [whole, "", "", "", ""]
    }

    /// As GetCallerIdentity gives it.
    pub fn user_id(&self) -> &str {
        match &self.kind {
            Kind::Member { user_id, .. } => user_id,
            _ => &self.account,
        }
    }

    pub fn requester(&self) -> Requester<'_> {
        let account = &self.account;
        match &self.kind {
            Kind::Anonymous => Requester::Anonymous,
            Kind::Root => Requester::Root { account },
            Kind::Service(name) => Requester::Service(name),
            Kind::Federated(provider) => Requester::Federated(provider),
            Kind::Member { arn, issuer: None, .. } => Requester::User { account, arn },
            Kind::Member { arn, issuer: Some(issuer), .. } => Requester::Session { account, arn, issuer },
        }
    }
}
