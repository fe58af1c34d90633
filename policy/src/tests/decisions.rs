use serde_json::{Value, json};

use super::{ACCOUNT, named, no_keys};
use crate::{Decision, Grant, Kind, Layer, Named, Policies, Request, Requester, evaluate};

const OTHER: &str = "222222222222";
const USER_ARN: &str = "arn:aws:iam::111111111111:user/ana";
const ROLE_ARN: &str = "arn:aws:iam::111111111111:role/etl";
const SESSION_ARN: &str = "arn:aws:sts::111111111111:assumed-role/etl/job";
const ROOT: Requester = Requester::Root { account: ACCOUNT };
const USER: Requester = Requester::User { account: ACCOUNT, arn: USER_ARN };
const SESSION: Requester = Requester::Session { account: ACCOUNT, arn: SESSION_ARN, issuer: ROLE_ARN };

fn identity(effect: &str, action: &str) -> Named {
    named(Kind::Identity, json!({"Effect": effect, "Action": action, "Resource": "*"}))
}

fn resource(effect: &str, element: &str, principal: Value) -> [Named; 1] {
    [named(Kind::Resource, json!({"Effect": effect, element: principal, "Action": "s3:*", "Resource": "*"}))]
}

fn decide<'a>(requester: Requester<'a>, owner: &'a str, policies: Policies<'a>) -> Decision<'a> {
    let request =
        Request { requester, action: "s3:ListBucket", resource: "arn:aws:s3:::lake", owner, context: &no_keys };
    evaluate(&request, &policies)
}

/// The layer that refuses, if any does.
fn refuser(requester: Requester<'_>, owner: &str, policies: Policies<'_>) -> Option<Layer> {
    match decide(requester, owner, policies) {
        Decision::Allowed(_) => None,
        Decision::Denied(denial) => Some(denial.layer),
    }
}

#[test]
fn identity_and_resource_policies_combine_by_account() {
    use Layer::{Identity, Resource};
    let allow = [identity("Allow", "S3:list*")];
    for (requester, owner, kind, has_identity, principal, expected) in [
        (ROOT, ACCOUNT, Kind::Resource, false, None, None),
        (ROOT, OTHER, Kind::Resource, false, None, Some(Resource)),
        (ROOT, OTHER, Kind::Resource, false, Some(ACCOUNT), None),
        (ROOT, ACCOUNT, Kind::Key, false, Some(USER_ARN), Some(Resource)),
        (USER, ACCOUNT, Kind::Resource, false, None, Some(Identity)),
        (USER, ACCOUNT, Kind::Resource, true, None, None),
        (USER, ACCOUNT, Kind::Resource, false, Some(USER_ARN), None),
        (USER, ACCOUNT, Kind::Resource, false, Some(ACCOUNT), Some(Identity)),
        (USER, OTHER, Kind::Resource, true, None, Some(Resource)),
        (USER, OTHER, Kind::Resource, false, Some(USER_ARN), Some(Identity)),
        (USER, OTHER, Kind::Resource, true, Some(ACCOUNT), None),
        (USER, ACCOUNT, Kind::Key, true, None, Some(Resource)),
        (USER, ACCOUNT, Kind::Key, true, Some(ACCOUNT), None),
        (USER, ACCOUNT, Kind::Trust, false, Some(USER_ARN), None),
        (SESSION, ACCOUNT, Kind::Resource, false, Some(ROLE_ARN), None),
        (Requester::Anonymous, ACCOUNT, Kind::Resource, false, Some(ACCOUNT), Some(Resource)),
        (Requester::Anonymous, ACCOUNT, Kind::Resource, false, Some("*"), None),
    ] {
        let attached: Vec<_> =
            principal.iter().flat_map(|arn| resource("Allow", "Principal", json!({"AWS": arn}))).collect();
        let identity = if has_identity { &allow[..] } else { &[] };
        let policies = Policies { identity, resource: &attached, resource_kind: kind, ..Policies::default() };
        assert_eq!(refuser(requester, owner, policies), expected, "{requester:?} {owner} {kind:?} {principal:?}");
    }
}

#[test]
fn boundaries_and_session_policies_limit_all_but_a_direct_grant() {
    let (all, other) = ([identity("Allow", "*")], [identity("Allow", "sqs:*")]);
    let base = Policies { identity: &all, ..Policies::default() };
    assert_eq!(refuser(USER, ACCOUNT, Policies { boundary: Some(&other[0]), ..base }), Some(Layer::Boundary));
    assert_eq!(refuser(SESSION, ACCOUNT, Policies { session: Some(&[]), ..base }), Some(Layer::Session));
    assert_eq!(refuser(SESSION, ACCOUNT, Policies { session: Some(&all), boundary: Some(&all[0]), ..base }), None);
    for (arn, expected) in [(ROLE_ARN, Some(Layer::Session)), (SESSION_ARN, None)] {
        let attached = resource("Allow", "Principal", json!({"AWS": arn}));
        assert_eq!(
            refuser(SESSION, ACCOUNT, Policies { resource: &attached, session: Some(&other), ..base }),
            expected
        );
    }
}

#[test]
fn an_explicit_deny_wins_in_every_layer() {
    let both = [identity("Allow", "*"), identity("Deny", "s3:*")];
    let denying = resource("Deny", "Principal", json!({"AWS": ACCOUNT}));
    let base = Policies { grant: Grant::Principal, ..Policies::default() };
    for (requester, policies, cause) in [
        (USER, Policies { identity: &both, ..base }, "an identity-based policy"),
        (ROOT, Policies { resource: &denying, ..base }, "a resource-based policy"),
        (USER, Policies { boundary: Some(&both[1]), ..base }, "a permissions boundary"),
        (SESSION, Policies { session: Some(&both), ..base }, "a session policy"),
    ] {
        let Decision::Denied(denial) = decide(requester, ACCOUNT, policies) else { panic!("{cause} did not deny") };
        assert_eq!(denial.aws_cause("s3:ListBucket"), format!("with an explicit deny in {cause}"));
    }
}

#[test]
fn grants_count_as_resource_policies() {
    let with = |grant| Policies { grant, ..Policies::default() };
    assert_eq!(refuser(ROOT, OTHER, with(Grant::Account)), None);
    assert_eq!(refuser(USER, OTHER, with(Grant::Account)), Some(Layer::Identity));
    assert_eq!(refuser(USER, ACCOUNT, Policies { resource_kind: Kind::Key, ..with(Grant::Principal) }), None);
    assert_eq!(refuser(Requester::Anonymous, ACCOUNT, with(Grant::Principal)), None);
    assert_eq!(refuser(Requester::Anonymous, ACCOUNT, with(Grant::Account)), Some(Layer::Resource));
}

#[test]
fn a_service_needs_a_resource_policy_that_names_it() {
    let attached = resource("Allow", "Principal", json!({"Service": "sns.amazonaws.com"}));
    let policies = Policies { resource: &attached, ..Policies::default() };
    assert_eq!(refuser(Requester::Service("sns.amazonaws.com"), ACCOUNT, policies), None);
    assert_eq!(refuser(Requester::Service("s3.amazonaws.com"), ACCOUNT, policies), Some(Layer::Resource));
}

#[test]
fn not_principal_spares_only_those_listed_at_each_level() {
    let all = [identity("Allow", "*")];
    for (requester, listed, spared) in [
        (USER, json!(USER_ARN), true),
        (USER, json!(ACCOUNT), false),
        (SESSION, json!(ROLE_ARN), false),
        (SESSION, json!([ROLE_ARN, SESSION_ARN]), true),
    ] {
        let attached = resource("Deny", "NotPrincipal", json!({"AWS": listed}));
        let policies = Policies { identity: &all, resource: &attached, ..Policies::default() };
        assert_eq!(refuser(requester, ACCOUNT, policies).is_none(), spared, "{listed}");
    }
}

#[test]
fn a_denial_explains_the_nearest_statement() {
    let far = json!({"Effect": "Allow", "Action": "sqs:*", "Resource": "*"});
    for (near, why) in [
        (
            json!({"Sid": "A", "Effect": "Allow", "Action": "s3:*", "Resource": "arn:aws:s3:::lake/*"}),
            "its Resource [arn:aws:s3:::lake/*] does not match arn:aws:s3:::lake",
        ),
        (
            json!({"Sid": "A", "Effect": "Allow", "NotAction": "iam:*", "NotResource": "arn:aws:s3:::l*"}),
            "its NotResource [arn:aws:s3:::l*] excludes arn:aws:s3:::lake",
        ),
        (
            json!({"Sid": "A", "Effect": "Allow", "Action": "*", "Resource": "*",
                "Condition": {"StringLike": {"s3:prefix": "a/*"}}}),
            "its condition StringLike s3:prefix [a/*] fails: the request has no such key",
        ),
    ] {
        let identity = [named(Kind::Identity, json!([far, near]))];
        let decision = decide(USER, ACCOUNT, Policies { identity: &identity, ..Policies::default() });
        let Decision::Denied(denial) = decision else { panic!("{near} allowed it") };
        assert_eq!(denial.to_string(), format!("the nearest is statement 2 (A) of identity-based policy p, but {why}"));
    }
}
