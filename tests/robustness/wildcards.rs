//! The worst patterns that fit in a policy or a filter. Done naively, each would outlast the client's patience.

use growler_testkit::{Reply, Server};
use serde_json::{Value, json};

fn simulate(server: &Server, operator: &str, pattern: &str, value: &str) -> Reply {
    let statement =
        json!({"Effect": "Allow", "Action": "*", "Resource": "*", "Condition": {operator: {"aws:Referer": pattern}}});
    let given = [
        ("PolicyInputList.member.1", &*json!({"Version": "2012-10-17", "Statement": statement}).to_string()),
        ("ActionNames.member.1", "s3:GetObject"),
        ("ContextEntries.member.1.ContextKeyName", "aws:Referer"),
        ("ContextEntries.member.1.ContextKeyValues.member.1", value),
    ];
    server.client("iam").query("SimulateCustomPolicy", &given)
}

#[test]
fn a_policy_is_decided() {
    let (server, letters) = (Server::start(), "a".repeat(30_000));
    for pattern in
        ["*a".repeat(15_000) + "*b", format!("*{}b*", "a?".repeat(2000)), format!("*{}b*", &letters[..15_000])]
    {
        for (value, decision) in [(letters.clone(), "implicitDeny"), (letters.clone() + "b", "allowed")] {
            assert_eq!(simulate(&server, "StringLike", &pattern, &value).xml("EvalDecision"), decision);
        }
    }
    for operator in ["StringLike", "StringEquals", "ArnLike"] {
        let reply = simulate(&server, operator, &"${aws:Referer}".repeat(9000), &letters);
        assert_eq!(reply.xml("EvalDecision"), "implicitDeny");
    }
    assert_eq!(simulate(&server, "StringLike", "*", &letters.repeat(2)).outcome(), "400 InvalidInput");
    server.assert_peak_memory_under(128);
}

/// Whether a message passes a filter.
fn passes(server: &Server, filter: &Value, message: &Value) -> bool {
    let (sns, sqs) = (server.client("sns"), server.client("sqs"));
    server.client("admin").request("POST", "/_floci/state/reset").send().ok();
    let topic = sns.query("CreateTopic", &[("Name", "news")]).xml("TopicArn");
    let queue = sqs.query("CreateQueue", &[("QueueName", "inbox")]).xml("QueueUrl");
    let subscription = [
        ("TopicArn", &*topic),
        ("Protocol", "sqs"),
        ("Endpoint", "arn:aws:sqs:us-east-1:000000000000:inbox"),
        ("Attributes.entry.1.key", "FilterPolicyScope"),
        ("Attributes.entry.1.value", "MessageBody"),
        ("Attributes.entry.2.key", "FilterPolicy"),
        ("Attributes.entry.2.value", &filter.to_string()),
    ];
    sns.query("Subscribe", &subscription).ok();
    sns.query("Publish", &[("TopicArn", &topic), ("Message", &message.to_string())]).ok();
    !sqs.query("ReceiveMessage", &[("QueueUrl", &queue)]).ok().xml_all("Body").is_empty()
}

#[test]
fn a_filter_is_decided() {
    let (server, letters) = (Server::start(), "a".repeat(240_000));
    let field = |test: Value| json!({"k": [test]});
    for (filter, message, passed) in [
        (field(json!({"wildcard": "*a".repeat(120_000) + "*"})), json!({"k": letters}), true),
        (field(json!({"wildcard": "*a".repeat(120_000) + "b*"})), json!({"k": letters}), false),
        (field(json!({"wildcard": format!("*{letters}*")})), json!({"k": vec!["a"; 60_000]}), false),
        (field(json!({"anything-but": ([vec![1; 120_000], vec![2]].concat())})), json!({"k": vec![2; 120_000]}), false),
        (json!({"k": {&letters: [1]}}), json!({"k": vec![json!({"a": 1, "b": 1}); 18_000]}), false),
    ] {
        assert_eq!(passes(&server, &filter, &message), passed);
    }
    server.assert_peak_memory_under(192);
}
