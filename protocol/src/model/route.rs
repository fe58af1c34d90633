//! Finds the operation that a request names.

use std::cmp::Reverse;

use super::{Model, Operation};
use crate::{Call, Error, Protocol, Result};

/// A request URI's template.
pub struct Uri {
    pub path: &'static [Segment],
    /// Parameters that must be there: a name, and a value unless any will do.
    pub query: &'static [(&'static str, Option<&'static str>)],
}

pub enum Segment {
    Literal(&'static str),
    Label(&'static str),
    /// The rest of the path, slashes included.
    Greedy(&'static str),
}

/// An operation, and the parts of the path that are its input.
pub struct Route<'a> {
    pub operation: &'static Operation,
    pub(crate) index: usize,
    labels: Vec<(&'static str, &'a str)>,
}

impl<'a> Route<'a> {
    /// A part of the path, still percent-encoded: it is split before it is decoded, since an ARN holds `%2F`.
    pub fn label(&self, name: &str) -> Option<&'a str> {
        self.labels.iter().find(|(label, _)| *label == name).map(|(_, value)| *value)
    }
}

impl Model {
    /// Routes a REST request as if it had been sent to `path`.
    ///
    /// Operations that are not served are routed too. Otherwise their requests would reach a neighbour with a
    /// plainer URI, which in S3 is one that deletes or overwrites.
    pub fn route<'a>(&self, call: &Call, path: &'a str) -> Result<Route<'a>> {
        let method = call.method().as_str();
        let lax = self.protocol == Protocol::RestXml;
        let mut best = None;
        for (index, operation) in self.operations.iter().enumerate() {
            for uri in operation.uris {
                // The cheapest tests first: this runs for every operation on every request.
                if uri.may_match(call, path)
                    && operation.method == method
                    && uri.has_query_of(call)
                    && uri.walk(path, lax, |_, _| ())
                {
                    let rank = (operation.fit(uri, call), operation.served.is_some());
                    if best.as_ref().is_none_or(|(best_rank, _)| rank > *best_rank) {
                        best = Some((rank, (index, operation, uri)));
                    }
                }
            }
        }
        let best = best.map(|(_, found)| found);
        let asks_subresource = || call.query_pairs().iter().any(|(name, _)| self.subresources.contains(&name.as_str()));
        let Some((index, operation, uri)) = best.filter(|(_, _, uri)| !uri.query.is_empty() || !asks_subresource())
        else {
            return Err(self.unknown(call, &format!("{method} {path}")));
        };
        let mut labels = Vec::new();
        uri.walk(path, lax, |name, value| labels.push((name, value)));
        call.trace().operation = operation.name;
        Ok(Route { operation, index, labels })
    }

    pub(crate) fn route_target(&self, call: &Call) -> Result<Route<'static>> {
        let target = call.header("x-amz-target").unwrap_or_default();
        let name = target.rsplit_once('.').filter(|(prefix, _)| prefix.ends_with(self.target_prefix));
        self.route_name(call, name.map_or(target, |(_, name)| name))
    }

    pub(crate) fn route_action(&self, call: &Call, parameters: &[(String, String)]) -> Result<Route<'static>> {
        match parameters.iter().find(|(name, _)| name == "Action") {
            Some((_, action)) => self.route_name(call, action),
            None => Err(Error::new(400, "MissingAction", "Missing Action")),
        }
    }

    fn route_name(&self, call: &Call, name: &str) -> Result<Route<'static>> {
        let (index, operation) = self.operation(name).ok_or_else(|| self.unknown(call, name))?;
        call.trace().operation = operation.name;
        Ok(Route { operation, index, labels: Vec::new() })
    }

    fn unknown(&self, call: &Call, asked: &str) -> Error {
        let lacking = || format!("{} has no operation {asked:?}", self.name);
        match call.protocol() {
            Protocol::RestJson => Error::new(404, "UnknownOperationException", lacking()),
            Protocol::Json(_) => Error::new(400, "UnknownOperationException", lacking()),
            Protocol::RestXml => {
                Error::new(405, "MethodNotAllowed", "The specified method is not allowed against this resource.")
                    .with_field("Method", call.method().as_str())
            }
            Protocol::Query => Error::new(
                400,
                "InvalidAction",
                format!("Could not find operation {asked} for version {}", self.version),
            ),
        }
    }
}

impl Operation {
    /// How closely a request that matches `uri` describes this operation; more is closer.
    fn fit(&self, uri: &Uri, call: &Call) -> impl Ord + use<> {
        let in_query = self.required_query.iter().filter(|name| call.query(name).is_some()).count();
        let present = in_query + self.required_headers.iter().filter(|name| call.amz_header(name).is_some()).count();
        let missing = self.required_query.len() + self.required_headers.len() - present;
        let literals = uri.path.iter().filter(|segment| matches!(segment, Segment::Literal(_))).count();
        (literals, uri.query.len(), present, Reverse(missing))
    }
}

impl Uri {
    fn may_match(&self, call: &Call, path: &str) -> bool {
        let begins_alike = match self.path.first() {
            Some(Segment::Literal(first)) => path.as_bytes().get(1) == first.as_bytes().first(),
            _ => true,
        };
        begins_alike && self.query.len() <= call.query_pairs().len()
    }

    fn has_query_of(&self, call: &Call) -> bool {
        self.query
            .iter()
            .all(|(name, wanted)| call.query(name).is_some_and(|value| wanted.is_none_or(|only| only == value)))
    }

    /// Whether `path` fits, which with `lax` it does despite a final slash. Gives each label to `found`.
    fn walk<'a>(&self, path: &'a str, lax: bool, mut found: impl FnMut(&'static str, &'a str)) -> bool {
        let mut rest = path;
        for segment in self.path {
            let Some(after_slash) = rest.strip_prefix('/') else { return false };
            let end = match segment {
                Segment::Greedy(_) => None,
                _ => after_slash.find('/'),
            };
            let text;
            (text, rest) = after_slash.split_at(end.unwrap_or(after_slash.len()));
            match segment {
                Segment::Literal(literal) if *literal == text => {}
                Segment::Label(name) | Segment::Greedy(name) if !text.is_empty() => found(name, text),
                _ => return false,
            }
        }
        rest.is_empty() || (rest == "/" && (lax || self.path.is_empty()))
    }
}
