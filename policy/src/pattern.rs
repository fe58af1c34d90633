//! Policy text that may hold wildcards and variables such as `${aws:username}`.

use std::borrow::Cow;

use crate::{Context, Glob};

const ARN_FIELDS: usize = 6;

/// Whether `${…}` is a variable. Before version 2012-10-17 it is ordinary text.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Variables {
    Expanded,
    Literal,
}

#[derive(Debug, Clone)]
enum Part {
    Text(String),
    /// `${*}`, `${?}` or `${$}`.
    Escaped(String),
    Variable {
        key: String,
        written: String,
        default: Option<String>,
    },
}

impl Part {
    fn variable(inside: &str) -> Self {
        if matches!(inside, "*" | "?" | "$") {
            return Self::Escaped(inside.to_owned());
        }
        let (key, default) = match inside.split_once(',') {
            Some((key, default)) => (key.trim(), Some(default.trim().trim_matches('\'').to_owned())),
            None => (inside.trim(), None),
        };
        Self::Variable { key: key.to_lowercase(), written: key.to_owned(), default }
    }

    /// `None` for a variable that has no single value: such a pattern matches nothing.
    fn value(&self, context: &dyn Context) -> Option<Cow<'_, str>> {
        match self {
            Self::Text(text) | Self::Escaped(text) => Some(text.into()),
            Self::Variable { key, default, .. } => match <[String; 1]>::try_from(context.values(key)) {
                Ok([value]) => Some(value.into()),
                Err(_) => default.as_deref().map(Cow::from),
            },
        }
    }
}

fn parts(mut text: &str, variables: Variables) -> Vec<Part> {
    let mut parts = Vec::new();
    while variables == Variables::Expanded
        && let Some((before, after)) = text.split_once("${")
        && let Some((inside, after)) = after.split_once('}')
    {
        parts.extend([Part::Text(before.to_owned()), Part::variable(inside)]);
        text = after;
    }
    parts.push(Part::Text(text.to_owned()));
    parts
}

#[derive(Debug, Clone)]
pub(crate) struct Pattern {
    parts: Vec<Part>,
    /// Compiled ahead of time when there is no variable.
    fixed: Option<Glob>,
}

impl Pattern {
    pub(crate) fn new(text: &str, variables: Variables) -> Self {
        Self::from_parts(parts(text, variables))
    }

    fn from_parts(parts: Vec<Part>) -> Self {
        let mut pattern = Self { parts, fixed: None };
        if pattern.variables().next().is_none() {
            pattern.fixed = pattern.compile(&|_: &str| Vec::new(), usize::MAX);
        }
        pattern
    }

    pub(crate) fn variables(&self) -> impl Iterator<Item = &str> {
        self.parts.iter().filter_map(|part| match part {
            Part::Variable { written, .. } => Some(written.as_str()),
            _ => None,
        })
    }

    /// The text with its variables filled in, unless they come to more than `most` bytes.
    pub(crate) fn expand(&self, context: &dyn Context, most: usize) -> Option<String> {
        self.values(context, most).collect()
    }

    pub(crate) fn matches(&self, text: &str, context: &dyn Context) -> bool {
        match &self.fixed {
            Some(glob) => glob.matches(text),
            None => self.compile(context, text.len()).is_some_and(|glob| glob.matches(text)),
        }
    }

    fn compile(&self, context: &dyn Context, most: usize) -> Option<Glob> {
        let mut glob = Glob::new("");
        for (part, value) in self.parts.iter().zip(self.values(context, most)) {
            match part {
                Part::Text(text) => glob.push_pattern(text),
                // A star in a tag or a user name must not widen the policy.
                _ => glob.push_literal(&value?),
            }
        }
        Some(glob)
    }

    /// Each part's value. Variables get `room` bytes in all, or one long value named often would fill the memory.
    fn values(&self, context: &dyn Context, mut room: usize) -> impl Iterator<Item = Option<Cow<'_, str>>> {
        self.parts.iter().map(move |part| {
            let value = part.value(context)?;
            if matches!(part, Part::Variable { .. }) {
                room = room.checked_sub(value.len())?;
            }
            Some(value)
        })
    }
}

/// A pattern for ARNs. It is matched field by field, so a wildcard in the account cannot reach into the resource.
#[derive(Debug, Clone)]
pub(crate) struct ArnPattern {
    /// Six, or fewer for a pattern such as `*` or `arn:aws:s3:*`, whose last field takes all that is left.
    fields: Vec<Pattern>,
}

impl ArnPattern {
    pub(crate) fn new(text: &str, variables: Variables) -> Self {
        let mut fields = Vec::new();
        let mut field = Vec::new();
        for part in parts(text, variables) {
            let Part::Text(text) = part else {
                field.push(part);
                continue;
            };
            for (index, piece) in text.splitn(ARN_FIELDS - fields.len(), ':').enumerate() {
                if index > 0 {
                    fields.push(Pattern::from_parts(std::mem::take(&mut field)));
                }
                field.push(Part::Text(piece.to_owned()));
            }
        }
        fields.push(Pattern::from_parts(field));
        Self { fields }
    }

    pub(crate) fn variables(&self) -> impl Iterator<Item = &str> {
        self.fields.iter().flat_map(Pattern::variables)
    }

    pub(crate) fn matches(&self, arn: &str, context: &dyn Context) -> bool {
        let mut found = arn.splitn(self.fields.len(), ':');
        self.fields.iter().all(|field| found.next().is_some_and(|text| field.matches(text, context)))
    }
}
