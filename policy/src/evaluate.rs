//! AWS's policy evaluation logic.

use std::fmt;

use crate::condition::Condition;
use crate::explain::{self, Citation, Denial, Reason};
use crate::principal::Reach;
use crate::{Effect, Kind, Policy, Requester, Statement};

/// The condition keys of a request. One is looked up only when a statement that otherwise applies uses it.
pub trait Context {
    /// The values of `key`, which is in lower case. Empty if the request lacks it.
    fn values(&self, key: &str) -> Vec<String>;
}

impl<F: Fn(&str) -> Vec<String>> Context for F {
    fn values(&self, key: &str) -> Vec<String> {
        self(key)
    }
}

/// One action on one resource.
#[derive(Clone, Copy)]
pub struct Request<'a> {
    pub requester: Requester<'a>,
    pub action: &'a str,
    /// An ARN, or `*`.
    pub resource: &'a str,
    /// The account that owns the resource.
    pub owner: &'a str,
    pub context: &'a dyn Context,
}

/// A policy, with the name by which a decision cites it.
#[derive(Debug, Clone)]
pub struct Named {
    pub name: String,
    pub policy: Policy,
}

/// Permission given outside policies, by an S3 ACL or a KMS grant. It counts as an Allow in a resource policy.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Grant {
    #[default]
    None,
    /// To the requester's account, which must still delegate it.
    Account,
    /// To the requester's user or role, or to everyone.
    Principal,
}

/// Everything that bears on a request.
#[derive(Debug, Clone, Copy, Default)]
pub struct Policies<'a> {
    pub identity: &'a [Named],
    pub resource: &'a [Named],
    /// The kind of the resource's policies, even if it has none.
    pub resource_kind: Kind,
    pub boundary: Option<&'a Named>,
    /// `None` sets no limit; an empty list allows nothing.
    pub session: Option<&'a [Named]>,
    pub grant: Grant,
}

/// The part that a policy plays in a decision. It displays as in AWS's messages.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Layer {
    Resource,
    Identity,
    Boundary,
    Session,
}

impl fmt::Display for Layer {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(match self {
            Self::Resource => "resource-based policy",
            Self::Identity => "identity-based policy",
            Self::Boundary => "permissions boundary",
            Self::Session => "session policy",
        })
    }
}

#[derive(Debug, Clone)]
pub enum Decision<'a> {
    /// With the statement that allowed it, unless the requester is a root or holds a grant.
    Allowed(Option<Citation<'a>>),
    Denied(Denial<'a>),
}

impl Decision<'_> {
    pub fn is_allowed(&self) -> bool {
        matches!(self, Self::Allowed(_))
    }
}

/// Decides a request as AWS does: an explicit deny wins, and otherwise each layer that applies must allow.
pub fn evaluate<'a>(request: &Request<'a>, policies: &Policies<'a>) -> Decision<'a> {
    let case = Case { request: *request, policies: *policies, action: request.action.to_ascii_lowercase() };
    let layers = [Layer::Resource, Layer::Identity, Layer::Boundary, Layer::Session];
    if let Some((statement, _)) = layers.into_iter().find_map(|layer| case.applying(layer, Effect::Deny).next()) {
        return Decision::Denied(Denial { layer: statement.layer, reason: Reason::Denied(statement) });
    }
    match case.allowance() {
        Ok(statement) => Decision::Allowed(statement),
        Err(layer) => Decision::Denied(Denial { layer, reason: explain::nearest(&case, layer) }),
    }
}

/// A request under evaluation.
pub(crate) struct Case<'a> {
    pub(crate) request: Request<'a>,
    policies: Policies<'a>,
    /// In lower case.
    action: String,
}

impl<'a> Case<'a> {
    /// The statement that allows the request, or the layer that fails to.
    fn allowance(&self) -> Result<Option<Citation<'a>>, Layer> {
        let (statement, reach) = self.resource_allowance();
        if self.request.requester.account().is_none() {
            return reach.map(|_| statement).ok_or(Layer::Resource);
        }
        let foreign = self.is_cross_account();
        if reach.is_none() && (foreign || matches!(self.policies.resource_kind, Kind::Key | Kind::Trust)) {
            return Err(Layer::Resource);
        }
        let statement = match (self.request.requester, reach) {
            (Requester::Root { .. }, _) => return Ok(statement),
            (_, Some(Reach::Requester)) if !foreign => return Ok(statement),
            (_, Some(Reach::Issuer)) if !foreign => statement,
            _ => Some(self.allowing(Layer::Identity)?),
        };
        if self.policies.boundary.is_some() {
            self.allowing(Layer::Boundary)?;
        }
        if self.policies.session.is_some() {
            self.allowing(Layer::Session)?;
        }
        Ok(statement)
    }

    /// The resource's statement that names the requester most closely, and the reach of that or of a grant.
    fn resource_allowance(&self) -> (Option<Citation<'a>>, Option<Reach>) {
        let closest = self.applying(Layer::Resource, Effect::Allow).max_by_key(|(_, reach)| *reach);
        let (statement, reach) = closest.unzip();
        let granted = match (self.policies.grant, self.request.requester) {
            (Grant::None, _) => None,
            (Grant::Account, requester) => requester.account().map(|_| Reach::Account),
            (Grant::Principal, Requester::Session { .. }) => Some(Reach::Issuer),
            (Grant::Principal, _) => Some(Reach::Requester),
        };
        (statement, reach.max(granted))
    }

    fn allowing(&self, layer: Layer) -> Result<Citation<'a>, Layer> {
        self.applying(layer, Effect::Allow).map(|(statement, _)| statement).next().ok_or(layer)
    }

    fn is_cross_account(&self) -> bool {
        self.request.requester.account() != Some(self.request.owner)
    }

    pub(crate) fn statements(&self, layer: Layer, effect: Effect) -> impl Iterator<Item = Citation<'a>> {
        let policies = match layer {
            Layer::Resource => self.policies.resource,
            Layer::Identity => self.policies.identity,
            Layer::Boundary => self.policies.boundary.map(std::slice::from_ref).unwrap_or_default(),
            Layer::Session => self.policies.session.unwrap_or_default(),
        };
        let cite_all = move |named: &'a Named| {
            let statements = named.policy.statements().iter().enumerate();
            statements.map(move |(index, statement)| Citation { layer, policy: &named.name, index, statement })
        };
        policies.iter().flat_map(cite_all).filter(move |cited| cited.statement.effect == effect)
    }

    fn applying(&self, layer: Layer, effect: Effect) -> impl Iterator<Item = (Citation<'a>, Reach)> {
        self.statements(layer, effect).filter(|cited| self.covers_action(cited.statement)).filter_map(|cited| {
            let reach = self.reach(cited)?;
            let applies = self.covers_resource(cited.statement) && self.failed_condition(cited.statement).is_none();
            applies.then_some((cited, reach))
        })
    }

    pub(crate) fn covers_action(&self, statement: &Statement) -> bool {
        statement.covers_lowercase_action(&self.action)
    }

    pub(crate) fn covers_resource(&self, statement: &Statement) -> bool {
        if statement.resources.entries.is_empty() {
            return matches!(self.policies.resource_kind, Kind::Trust | Kind::Queue);
        }
        statement.resources.covers(|(_, pattern)| pattern.matches(self.request.resource, self.request.context))
    }

    pub(crate) fn failed_condition(&self, statement: &'a Statement) -> Option<&'a Condition> {
        statement.conditions.iter().find(|condition| !condition.holds(self.request.context))
    }

    /// How closely the statement names the requester, if it applies to it.
    pub(crate) fn reach(&self, cited: Citation<'_>) -> Option<Reach> {
        if cited.layer != Layer::Resource {
            return Some(Reach::Requester);
        }
        let statement = cited.statement;
        let reaches = statement.principals().iter().filter_map(|principal| principal.reach(self.request.requester));
        if statement.has_not_principal() {
            (!self.is_exempt(statement, &reaches.collect::<Vec<_>>())).then_some(Reach::Requester)
        } else {
            reaches.max()
        }
    }

    /// Whether `NotPrincipal` leaves the requester out. AWS tests the account, the role and the session one by one,
    /// so a Deny spares only a requester that is listed at each level, and never one that has a boundary.
    fn is_exempt(&self, statement: &Statement, listed: &[Reach]) -> bool {
        if statement.effect == Effect::Allow {
            return !listed.is_empty();
        }
        let requester = self.request.requester;
        let is_session = matches!(requester, Requester::Session { .. });
        let is_foreign_member = (is_session || matches!(requester, Requester::User { .. })) && self.is_cross_account();
        listed.contains(&Reach::Requester)
            && (!is_session || listed.contains(&Reach::Issuer))
            && (!is_foreign_member || listed.contains(&Reach::Account))
            && self.policies.boundary.is_none()
    }
}
