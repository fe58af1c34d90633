use growler_policy::{Named, Policies, Policy, Request, Requester, evaluate};
use proptest::prelude::*;
use serde_json::json;

use super::{Book, MAX_TOTAL_BYTES, RESOURCES_PER_ACTION};

fn recorded<'a>(calls: impl IntoIterator<Item = (&'a str, &'a str)>) -> serde_json::Value {
    let mut book = Book::default();
    calls.into_iter().for_each(|(action, arn)| book.learn("job", action, arn));
    book.principals["job"].policy()
}

#[test]
fn only_names_that_will_change_are_widened() {
    let policy = recorded([
        ("s3:PutObject", "arn:aws:s3:::lake/data/0-6f1c2d3e-0000-4000-8000-0123456789ab.parquet"),
        ("s3:PutObject", "arn:aws:s3:::lake/why?"),
        ("s3tables:CreateTable", "arn:aws:s3tables:r:1:bucket/new"),
        ("s3tables:GetTable", "arn:aws:s3tables:r:1:bucket/new/table/1"),
        ("s3tables:GetTable", "arn:aws:s3tables:r:1:bucket/old/table/2"),
    ]);
    let resources: Vec<_> = policy["Statement"].as_array().unwrap().iter().map(|found| &found["Resource"]).collect();
    let expected = json!([
        ["arn:aws:s3:::lake/data/*", "arn:aws:s3:::lake/why${?}"],
        ["arn:aws:s3tables:r:1:bucket/new"],
        ["arn:aws:s3tables:r:1:bucket/new/table/*", "arn:aws:s3tables:r:1:bucket/old/table/2"],
    ]);
    assert_eq!(json!(resources), expected);
}

#[test]
fn the_oldest_principals_make_room() {
    let (mut book, arn) = (Book::default(), "x".repeat(5000));
    for number in 0..15_000 {
        book.learn(&number.to_string(), "a:B", &arn);
    }
    assert!(book.bytes <= MAX_TOTAL_BYTES);
    assert_eq!(book.principals.len(), book.by_change.len());
    assert!(book.knows("14999", "a:B", &arn) && !book.knows("0", "a:B", &arn));
}

proptest! {
    #![proptest_config(ProptestConfig::with_cases(64))]

    #[test]
    fn the_policy_is_small_and_allows_every_call(arns in prop::collection::vec("arn:aws:s3:::[ab]/[aé/*?${}]{1,6}", 1..80)) {
        let document = recorded(arns.iter().map(|arn| ("s3:GetObject", arn.as_str())));
        prop_assert!(document["Statement"][0]["Resource"].as_array().unwrap().len() <= RESOURCES_PER_ACTION);
        let identity = [Named { name: String::new(), policy: Policy::lenient(&document.to_string()) }];
        let (requester, context) = (Requester::User { account: "1", arn: "job" }, |_: &str| Vec::new());
        let allows = |resource| {
            let request = Request { requester, action: "s3:GetObject", resource, owner: "1", context: &context };
            evaluate(&request, &Policies { identity: &identity, ..Policies::default() }).is_allowed()
        };
        prop_assert!(arns.iter().all(|arn| allows(arn)));
        prop_assert!(!allows("arn:aws:s3:::c/a"));
    }
}
