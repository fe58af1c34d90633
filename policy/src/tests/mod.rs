mod conditions;
mod decisions;
mod documents;
mod properties;

use serde_json::{Value, json};

use crate::{Kind, Named, Policy};

const ACCOUNT: &str = "111111111111";

fn text(statements: Value) -> String {
    json!({"Version": "2012-10-17", "Statement": statements}).to_string()
}

fn named(kind: Kind, statements: Value) -> Named {
    Named { name: "p".into(), policy: Policy::parse(&text(statements), kind).unwrap() }
}

fn no_keys(_: &str) -> Vec<String> {
    Vec::new()
}
