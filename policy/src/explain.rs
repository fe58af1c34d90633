//! Why a request was denied, for people who are mending a policy.

use std::fmt;

use crate::evaluate::Case;
use crate::{Effect, Layer, Statement};

/// A statement, and where it is.
#[derive(Debug, Clone, Copy)]
pub struct Citation<'a> {
    pub layer: Layer,
    /// The policy's name.
    pub policy: &'a str,
    /// From zero.
    pub index: usize,
    pub statement: &'a Statement,
}

/// A refusal. It displays as a sentence that explains it, with the policy's own text unescaped.
#[derive(Debug, Clone)]
pub struct Denial<'a> {
    /// The layer that denied, or that had to allow and did not.
    pub layer: Layer,
    pub reason: Reason<'a>,
}

#[derive(Debug, Clone)]
pub enum Reason<'a> {
    /// An explicit deny.
    Denied(Citation<'a>),
    /// Nothing allows it; this statement comes nearest.
    Nearest(Citation<'a>, Mismatch<'a>),
    /// There is no Allow statement to look at.
    NoStatement,
}

/// The first element of a statement that does not fit the request.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Mismatch<'a> {
    Action(&'a str),
    Principal,
    Resource(&'a str),
    Condition { operator: &'a str, key: &'a str, wanted: &'a [String], found: Vec<String> },
}

impl Denial<'_> {
    /// How AWS ends its message, after "… is not authorized to perform: <action> on resource: <arn> ".
    pub fn aws_cause(&self, action: &str) -> String {
        match (&self.reason, self.layer) {
            (Reason::Denied(_), layer @ Layer::Identity) => format!("with an explicit deny in an {layer}"),
            (Reason::Denied(_), layer) => format!("with an explicit deny in a {layer}"),
            (_, layer) => format!("because no {layer} allows the {action} action"),
        }
    }
}

/// Finds the Allow statement that comes nearest, in the layer that failed or in the resource's own policy.
pub(crate) fn nearest<'a>(case: &Case<'a>, layer: Layer) -> Reason<'a> {
    let from_resource = case.statements(Layer::Resource, Effect::Allow).filter(|_| layer == Layer::Identity);
    case.statements(layer, Effect::Allow)
        .chain(from_resource)
        .filter_map(|cited| Some((cited, mismatch(case, cited)?)))
        .min_by_key(|(cited, _)| distance(case, *cited))
        .map_or(Reason::NoStatement, |(cited, mismatch)| Reason::Nearest(cited, mismatch))
}

/// Orders statements by what they get wrong, the weightiest element first.
fn distance(case: &Case<'_>, cited: Citation<'_>) -> impl Ord + use<> {
    let unshared = |written: &str| {
        let wanted = case.request.resource;
        wanted.len() - written.bytes().zip(wanted.bytes()).take_while(|(left, right)| left == right).count()
    };
    let statement = cited.statement;
    let resource = (!case.covers_resource(statement)).then(|| statement.resources().map(unshared).min());
    (!case.covers_action(statement), case.reach(cited).is_none(), resource)
}

fn mismatch<'a>(case: &Case<'a>, cited: Citation<'a>) -> Option<Mismatch<'a>> {
    if !case.covers_action(cited.statement) {
        return Some(Mismatch::Action(case.request.action));
    }
    if case.reach(cited).is_none() {
        return Some(Mismatch::Principal);
    }
    if !case.covers_resource(cited.statement) {
        return Some(Mismatch::Resource(case.request.resource));
    }
    case.failed_condition(cited.statement).map(|condition| Mismatch::Condition {
        operator: &condition.operator.name,
        key: &condition.name,
        wanted: &condition.values,
        found: case.request.context.values(&condition.key),
    })
}

impl fmt::Display for Citation<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "statement {}", self.index + 1)?;
        if let Some(sid) = self.statement.sid().filter(|sid| !sid.is_empty()) {
            write!(formatter, " ({sid})")?;
        }
        write!(formatter, " of {} {}", self.layer, self.policy)
    }
}

impl fmt::Display for Denial<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match &self.reason {
            Reason::Denied(cited) => write!(formatter, "denied by {cited}"),
            Reason::NoStatement => write!(formatter, "no {} has a statement that could allow it", self.layer),
            Reason::Nearest(cited, mismatch) => {
                write!(formatter, "the nearest is {cited}, but {}", describe(mismatch, cited.statement))
            }
        }
    }
}

fn describe(mismatch: &Mismatch<'_>, statement: &Statement) -> String {
    let misses = |element: &str, negated: bool, entries: Vec<&str>, wanted: &str| {
        let (not, verb) = if negated { ("Not", "excludes") } else { ("", "does not match") };
        format!("its {not}{element} [{}] {verb} {wanted}", entries.join(", "))
    };
    match mismatch {
        Mismatch::Action(action) => misses("Action", statement.actions.negated, statement.actions().collect(), action),
        Mismatch::Resource(resource) => {
            misses("Resource", statement.resources.negated, statement.resources().collect(), resource)
        }
        Mismatch::Principal => "it does not name the caller as a principal".to_owned(),
        Mismatch::Condition { operator, key, wanted, found } => {
            let found = if found.is_empty() { "no such key".to_owned() } else { format!("[{}]", found.join(", ")) };
            format!("its condition {operator} {key} [{}] fails: the request has {found}", wanted.join(", "))
        }
    }
}
