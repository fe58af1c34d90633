use growler_testkit::Damage;
use proptest::prelude::*;
use serde_json::json;

use super::{ACCOUNT, text};
use crate::{Context, Glob, Kind, Named, Policies, Policy, Request, Requester, evaluate};

/// An operator, its negation, and a value of their type.
const CONDITIONS: [(&str, &str, &str); 6] = [
    ("StringLike", "StringNotLike", "home/${aws:username, 'x'}/*.c?v"),
    ("StringEqualsIgnoreCase", "StringNotEqualsIgnoreCase", "Été"),
    ("NumericEquals", "NumericNotEquals", "-1.5e3"),
    ("DateEquals", "DateNotEquals", "2026-01-02T03:04:05+01:00"),
    ("IpAddress", "NotIpAddress", "2001:db8::/32"),
    ("ArnLike", "ArnNotLike", "arn:aws:iam::*:role/a?"),
];

fn allows(policy: Policy, resource: &str, context: &dyn Context) -> bool {
    let requester = Requester::User { account: ACCOUNT, arn: "ana" };
    let request = Request { requester, action: "a:b", resource, owner: ACCOUNT, context };
    let identity = [Named { name: "p".into(), policy }];
    evaluate(&request, &Policies { identity: &identity, ..Policies::default() }).is_allowed()
}

/// The definition of a match, by exhaustive search.
fn by_definition(pattern: &[char], text: &[char]) -> bool {
    match (pattern.split_first(), text.split_first()) {
        (None, rest) => rest.is_none(),
        (Some(('*', rest)), _) => (0..=text.len()).any(|taken| by_definition(rest, &text[taken..])),
        (Some((wanted, pattern)), Some((found, text))) => {
            (*wanted == '?' || wanted == found) && by_definition(pattern, text)
        }
        (Some(_), None) => false,
    }
}

#[test]
fn patterns_that_defeat_backtracking_are_decided() {
    let text = "a".repeat(20_000);
    assert!(!Glob::new(&format!("{}b", "*a".repeat(5_000))).matches(&text));
    let holes = Glob::new(&format!("*{}b*", "a?".repeat(200)));
    assert!(!holes.matches(&text));
    assert!(holes.matches(&format!("{text}bc")));
}

proptest! {
    #[test]
    fn globs_agree_with_the_definition(pattern in "[aé*?]{0,7}", texts in prop::collection::vec("[aé]{0,8}", 16)) {
        let symbols: Vec<_> = pattern.chars().collect();
        for text in texts {
            let expected = by_definition(&symbols, &text.chars().collect::<Vec<_>>());
            prop_assert_eq!(Glob::new(&pattern).matches(&text), expected, "{}", text);
        }
    }

    #[test]
    fn a_damaged_document_is_refused_or_keeps_a_stable_normal_form(damage: Damage) {
        let given = damage.to_text(&text(json!([{"Effect": "Allow", "Principal": {"AWS": [ACCOUNT]}, "Action": ["s3:*"],
            "Resource": "arn:aws:s3:::${aws:username}", "Condition": {"Bool": {"k": true}}}])));
        if let Ok(policy) = Policy::parse(&given, Kind::Resource) {
            let normal = policy.normalized();
            prop_assert_eq!(Policy::parse(&normal, Kind::Resource).unwrap().normalized(), normal);
        } else {
            prop_assert_eq!(Policy::lenient(&given).text().len(), given.len());
        }
    }

    #[test]
    fn a_deny_cancels_the_same_allow(pattern in "[a:*?${},']{0,12}", resource in "[a:]{0,12}") {
        let statement = |effect| json!({"Effect": effect, "Action": "*", "Resource": pattern});
        let policy = Policy::lenient(&text(json!([statement("Allow"), statement("Deny")])));
        prop_assert!(!allows(policy, &resource, &|key: &str| vec![key.to_owned()]));
    }

    #[test]
    fn a_condition_on_a_damaged_value_is_the_opposite_of_its_negation(
        (test, negation, value) in prop::sample::select(&CONDITIONS),
        damage: Damage,
        is_in_policy: bool,
    ) {
        let damaged = damage.to_text(value);
        let (wanted, found) = if is_in_policy { (&*damaged, value) } else { (value, &*damaged) };
        let holds = |operator: &str| {
            let statement = json!({"Effect": "Allow", "Action": "*", "Resource": "*", "Condition": {operator: {"k": wanted}}});
            let policy = Policy::parse(&text(json!([statement])), Kind::Identity).ok()?;
            Some(allows(policy, "*", &|_: &str| vec![found.to_owned()]))
        };
        prop_assert_eq!(holds(test), holds(negation).map(|holds| !holds));
    }
}
