//! Who is calling.

use growler_policy::Requester;

/// The principal behind a call.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Caller {
    account: String,
    kind: Kind,
}

#[derive(Clone, Debug, PartialEq, Eq)]
enum Kind {
    Anonymous,
    Root,
    Service(&'static str),
}

impl Caller {
    pub fn root(account: &str) -> Self {
        Self { account: account.to_owned(), kind: Kind::Root }
    }

    /// Nobody. `account` only says where to look for what the call names.
    pub fn anonymous(account: &str) -> Self {
        Self { account: account.to_owned(), kind: Kind::Anonymous }
    }

    /// An AWS service, such as `sns.amazonaws.com`, that acts for `account`.
    pub fn service(name: &'static str, account: &str) -> Self {
        Self { account: account.to_owned(), kind: Kind::Service(name) }
    }

    pub fn account(&self) -> &str {
        &self.account
    }

    pub fn is_anonymous(&self) -> bool {
        self.kind == Kind::Anonymous
    }

    /// As GetCallerIdentity gives it.
    pub fn arn(&self, partition: &str) -> String {
        match self.kind {
            Kind::Anonymous => "anonymous".to_owned(),
            Kind::Root => format!("arn:{partition}:iam::{}:root", self.account),
            Kind::Service(name) => name.to_owned(),
        }
    }

    /// As GetCallerIdentity gives it.
    pub fn user_id(&self) -> &str {
        &self.account
    }

    pub fn requester(&self) -> Requester<'_> {
        match self.kind {
            Kind::Anonymous => Requester::Anonymous,
            Kind::Root => Requester::Root { account: &self.account },
            Kind::Service(name) => Requester::Service(name),
        }
    }
}
