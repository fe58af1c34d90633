use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::json;

use super::{ACCOUNT, text};
use crate::{Glob, Kind, Named, Policies, Policy, Request, Requester, evaluate};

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
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(5), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn globs_agree_with_the_definition(pattern in "[aé*?]{0,7}", texts in prop::collection::vec("[aé]{0,8}", 16)) {
        let symbols: Vec<_> = pattern.chars().collect();
        for text in texts {
            let expected = by_definition(&symbols, &text.chars().collect::<Vec<_>>());
            prop_assert_eq!(Glob::new(&pattern).matches(&text), expected, "{}", text);
        }
    }

    #[test]
    fn a_damaged_document_is_refused_or_keeps_a_stable_normal_form(at in 0..150_usize, noise in r#"[\[\]{}",:*$0a ]{0,3}"#) {
        let mut given = text(json!([{"Effect": "Allow", "Principal": {"AWS": [ACCOUNT]}, "Action": ["s3:*"],
            "Resource": "arn:aws:s3:::${aws:username}", "Condition": {"Bool": {"k": true}}}]));
        given.insert_str(at, &noise);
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
        let context = |key: &str| vec![key.to_owned()];
        let requester = Requester::User { account: ACCOUNT, arn: "ana" };
        let request = Request { requester, action: "a:b", resource: &resource, owner: ACCOUNT, context: &context };
        let identity = [Named { name: "p".into(), policy }];
        let policies = Policies { identity: &identity, ..Policies::default() };
        prop_assert!(!evaluate(&request, &policies).is_allowed());
    }
}
