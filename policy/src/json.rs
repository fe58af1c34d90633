//! JSON as policies use it: no repeated keys, and one value may stand for a list of one.

use std::collections::HashSet;
use std::fmt;

use serde::de::{Deserialize, Deserializer, Error, MapAccess, SeqAccess, Visitor};
use serde_json::{Map, Value};

use crate::PolicyError;

/// Far above any service's own limit, some of which apply only once white space is removed.
const MOST_BYTES: usize = 256 << 10;

/// Reads one JSON object. `serde_json` refuses nesting beyond 128 levels.
pub(crate) fn object(text: &str) -> Result<Map<String, Value>, PolicyError> {
    if text.starts_with('\u{feff}') {
        return Err(PolicyError::Json("it starts with a byte-order mark".into()));
    }
    if text.len() > MOST_BYTES {
        return Err(PolicyError::Json(format!("it is longer than {MOST_BYTES} bytes")));
    }
    let unreadable = |error: serde_json::Error| PolicyError::Json(error.to_string());
    serde_json::from_str::<UniqueKeys>(text).map_err(unreadable)?;
    match serde_json::from_str(text).map_err(unreadable)? {
        Value::Object(members) => Ok(members),
        _ => Err(PolicyError::Json("it is not a JSON object".into())),
    }
}

pub(crate) fn one_or_many(value: &Value) -> &[Value] {
    value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice)
}

pub(crate) fn string<'a>(element: &str, value: &'a Value) -> Result<&'a str, PolicyError> {
    value.as_str().ok_or_else(|| PolicyError::Grammar(format!("{element} must be a string")))
}

/// Accepts any JSON in which no object repeats a key. A repeat would silently drop part of a policy.
struct UniqueKeys;

impl<'de> Deserialize<'de> for UniqueKeys {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(Self)
    }
}

impl<'de> Visitor<'de> for UniqueKeys {
    type Value = Self;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("JSON")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Self, A::Error> {
        let mut seen = HashSet::new();
        while let Some((key, Self)) = map.next_entry::<String, Self>()? {
            if let Some(repeated) = seen.replace(key) {
                return Err(Error::custom(format_args!("the key {repeated} is repeated")));
            }
        }
        Ok(self)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Self, A::Error> {
        while items.next_element::<Self>()?.is_some() {}
        Ok(self)
    }

    fn visit_str<E>(self, _: &str) -> Result<Self, E> {
        Ok(self)
    }

    fn visit_bool<E>(self, _: bool) -> Result<Self, E> {
        Ok(self)
    }

    fn visit_i64<E>(self, _: i64) -> Result<Self, E> {
        Ok(self)
    }

    fn visit_u64<E>(self, _: u64) -> Result<Self, E> {
        Ok(self)
    }

    fn visit_f64<E>(self, _: f64) -> Result<Self, E> {
        Ok(self)
    }

    fn visit_unit<E>(self) -> Result<Self, E> {
        Ok(self)
    }
}
