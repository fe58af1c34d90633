use serde_json::{Value, json};

use super::{ACCOUNT, named};
use crate::{Kind, Named, Policies, Policy, Request, Requester, evaluate};

fn allows(policy: Named, resource: &str, found: &[&str]) -> bool {
    let context = |key: &str| match key {
        "test:key" => found.iter().map(ToString::to_string).collect(),
        "aws:username" => vec!["ana".to_owned()],
        "aws:principaltag/team" => vec!["*".to_owned()],
        _ => Vec::new(),
    };
    let requester = Requester::User { account: ACCOUNT, arn: "arn:aws:iam::111111111111:user/ana" };
    let request = Request { requester, action: "s3:GetObject", resource, owner: ACCOUNT, context: &context };
    evaluate(&request, &Policies { identity: &[policy], ..Policies::default() }).is_allowed()
}

#[test]
fn operators() {
    let cases: &[(&str, Value, &[&str], bool)] = &[
        ("StringEquals", json!(["a", "b"]), &["b"], true),
        ("StringEquals", json!("a*"), &["ab"], false),
        ("StringEquals", json!("a"), &["A"], false),
        ("StringEquals", json!("a"), &[], false),
        ("StringEquals", json!("${aws:username}"), &["ana"], true),
        ("StringEquals", json!("${aws:absent}"), &[""], false),
        ("StringNotEquals", json!("${aws:absent}"), &["x"], true),
        ("StringNotEquals", json!(["a", "b"]), &["b"], false),
        ("StringNotEquals", json!("a"), &[], true),
        ("StringEqualsIgnoreCase", json!("É"), &["é"], true),
        ("StringNotEqualsIgnoreCase", json!("A"), &["a"], false),
        ("StringLike", json!("a?c*"), &["aécd"], true),
        ("StringNotLike", json!("a*"), &["ab"], false),
        ("StringEqualsIfExists", json!("a"), &[], true),
        ("StringEqualsIfExists", json!("a"), &["b"], false),
        ("NumericEquals", json!(10), &["10.0"], true),
        ("NumericNotEquals", json!(10), &["10"], false),
        ("NumericLessThan", json!("10"), &["9"], true),
        ("NumericLessThan", json!("10"), &["10"], false),
        ("NumericLessThanEquals", json!("10"), &["10"], true),
        ("NumericGreaterThan", json!("1.2"), &["1.3"], true),
        ("NumericGreaterThanEquals", json!("1"), &["many"], false),
        ("DateEquals", json!("2020-01-01"), &["1577836800"], true),
        ("DateNotEquals", json!("2020-01-01T01:00+01:00"), &["2020-01-01T00:00:00Z"], false),
        ("DateLessThan", json!("2020-01-01T00:00Z"), &["2019-12-31T23:59:59Z"], true),
        ("DateGreaterThan", json!("2020-01-01T00:00:00Z"), &["2019-12-31T23:59:59Z"], false),
        ("Bool", json!(true), &["true"], true),
        ("Bool", json!("false"), &[], false),
        ("BoolIfExists", json!("false"), &[], true),
        ("BinaryEquals", json!("YQ=="), &["YQ=="], true),
        ("BinaryEquals", json!("YQ=="), &["Yg=="], false),
        ("IpAddress", json!("10.0.0.0/8"), &["::ffff:10.1.2.3"], true),
        ("IpAddress", json!("10.0.0.1"), &["10.0.0.2"], false),
        ("NotIpAddress", json!("2001:db8::/32"), &["2001:db8::1"], false),
        ("ArnEquals", json!("arn:aws:sns:*:1:t*"), &["arn:aws:sns:eu:1:t:x"], true),
        ("ArnLike", json!("arn:aws:sns:*:1:t"), &["arn:aws:sns:eu:2:x:1:t"], false),
        ("ArnNotLike", json!("arn:aws:iam::*:user/${aws:username}"), &["arn:aws:iam::1:user/ana"], false),
        ("Null", json!("true"), &[], true),
        ("Null", json!(false), &[], false),
        ("Null", json!(false), &["a"], true),
        ("ForAllValues:StringEquals", json!(["a", "b"]), &["a", "b"], true),
        ("ForAllValues:StringEquals", json!(["a", "b"]), &["a", "c"], false),
        ("ForAllValues:StringEquals", json!("a"), &[], true),
        ("ForAllValues:StringNotEquals", json!("a"), &["a", "c"], false),
        ("ForAnyValue:StringEquals", json!("a"), &["c", "a"], true),
        ("ForAnyValue:StringNotEquals", json!("a"), &["a", "c"], true),
        ("ForAnyValue:StringNotEquals", json!("a"), &[], false),
        ("ForAnyValue:StringLikeIfExists", json!("a"), &[], true),
    ];
    for (operator, wanted, found, expected) in cases {
        let condition = json!({*operator: {"Test:Key": wanted}});
        let policy =
            named(Kind::Identity, json!({"Effect": "Allow", "Action": "*", "Resource": "*", "Condition": condition}));
        assert_eq!(allows(policy, "*", found), *expected, "{condition} on {found:?}");
    }
}

#[test]
fn variables_in_resources() {
    for (pattern, key, expected) in [
        ("${aws:username}/*", "ana/x", true),
        ("${aws:username}/*", "bob/x", false),
        ("${aws:PrincipalTag/team}", "any", false),
        ("${aws:PrincipalTag/team}", "*", true),
        ("${aws:absent}*", "x", false),
        ("${aws:absent, 'all'}/*", "all/x", true),
        ("a${*}${?}${$}", "a*?$", true),
        ("a${*}", "ab", false),
    ] {
        let statement = json!({"Effect": "Allow", "Action": "*", "Resource": format!("arn:aws:s3:::{pattern}")});
        let found = allows(named(Kind::Identity, statement), &format!("arn:aws:s3:::{key}"), &[]);
        assert_eq!(found, expected, "{pattern} on {key}");
    }
}

#[test]
fn variables_are_plain_text_without_a_version() {
    let text = r#"{"Statement": {"Effect": "Allow", "Action": "*", "Resource": "arn:aws:s3:::${aws:username}"}}"#;
    let policy = Named { name: "p".into(), policy: Policy::parse(text, Kind::Identity).unwrap() };
    assert!(!allows(policy.clone(), "arn:aws:s3:::ana", &[]));
    assert!(allows(policy, "arn:aws:s3:::${aws:username}", &[]));
}
