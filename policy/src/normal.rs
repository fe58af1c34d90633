//! The form in which AWS hands a resource policy back.

use serde_json::{Map, Value};

use crate::json::{self, one_or_many};
use crate::parse::{DOCUMENT_ELEMENTS, FIRST_VERSION, STATEMENT_ELEMENTS};
use crate::principal::is_account;

/// `None` if the text is not shaped like a policy.
pub(crate) fn normalize(text: &str) -> Option<String> {
    let mut document = json::object(text).ok()?;
    let statements = one_or_many(document.get("Statement")?).iter().map(statement).collect::<Option<Value>>()?;
    document.insert("Statement".into(), statements);
    document.entry("Version").or_insert(FIRST_VERSION.into());
    Some(in_order(document, &DOCUMENT_ELEMENTS).to_string())
}

fn statement(value: &Value) -> Option<Value> {
    let mut members = value.as_object()?.clone();
    for (name, value) in &mut members {
        match name.as_str() {
            "Principal" | "NotPrincipal" => value.get_mut("AWS").into_iter().for_each(account_to_arn),
            "Condition" => scalars_to_strings(value),
            _ => {}
        }
        collapse_lists(value);
    }
    Some(in_order(members, &STATEMENT_ELEMENTS))
}

fn in_order(members: Map<String, Value>, order: &[&str]) -> Value {
    let mut members: Vec<_> = members.into_iter().collect();
    members.sort_by_key(|(name, _)| order.iter().position(|known| known == name));
    members.into_iter().collect()
}

fn account_to_arn(value: &mut Value) {
    match value {
        Value::String(id) if is_account(id) => *id = format!("arn:aws:iam::{id}:root"),
        Value::Array(entries) => entries.iter_mut().for_each(account_to_arn),
        _ => {}
    }
}

fn scalars_to_strings(value: &mut Value) {
    match value {
        Value::Bool(_) | Value::Number(_) => *value = value.to_string().into(),
        Value::Array(entries) => entries.iter_mut().for_each(scalars_to_strings),
        Value::Object(members) => members.values_mut().for_each(scalars_to_strings),
        _ => {}
    }
}

fn collapse_lists(value: &mut Value) {
    match value {
        Value::Array(entries) if entries.len() == 1 => *value = entries.remove(0),
        Value::Object(members) => members.values_mut().for_each(collapse_lists),
        _ => {}
    }
}
