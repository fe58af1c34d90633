use super::*;

#[test]
fn a_topic_is_created_once_and_deleted_with_its_subscriptions() {
    let server = Server::start();
    let topic = Topic::create(&server, "news", &[("DisplayName", "A & B")]);
    assert_eq!(topic.arn, "arn:aws:sns:us-east-1:000000000000:news");
    assert_eq!(Topic::create(&server, "news", &[]).arn, topic.arn);
    let clash = call_with(&topic.client, "CreateTopic", &[("Name", "news")], &[("DisplayName", "C")]);
    assert!(clash.message().ends_with("already exists with different attributes"));

    topic.feed("jobs", &[]);
    let shown = topic.attributes();
    assert_eq!([&shown["DisplayName"], &shown["SubscriptionsConfirmed"]], ["A & B", "1"]);
    assert_eq!(parse(&shown["Policy"])["Statement"][0]["Resource"], topic.arn);
    assert_eq!(parse(&shown["EffectiveDeliveryPolicy"])["http"]["defaultHealthyRetryPolicy"]["numRetries"], 3);
    let elsewhere = topic.client.in_region("eu-west-1");
    assert_eq!(elsewhere.query("ListTopics", &[]).xml_all("TopicArn"), NONE);
    assert_eq!(elsewhere.query("DeleteTopic", &[("TopicArn", &topic.arn)]).outcome(), "400 InvalidParameter");

    topic.call("DeleteTopic", &[]).ok();
    topic.call("DeleteTopic", &[]).ok();
    assert_eq!(topic.call("GetTopicAttributes", &[]).outcome(), "404 NotFound");
    assert_eq!(Topic::create(&server, "news", &[]).call("ListSubscriptions", &[]).xml_all("Endpoint"), NONE);
}

#[test]
fn bad_names_and_attributes_are_refused() {
    let server = Server::start();
    let topic = Topic::create(&server, "news", &[]);
    for (name, attributes) in [("", &[][..]), ("a b", &[]), ("a.fifo", &[]), ("a", &[("FifoTopic", "true")])] {
        let reply = call_with(&topic.client, "CreateTopic", &[("Name", name)], attributes);
        assert_eq!(reply.message(), "Invalid parameter: Topic Name");
    }
    let allowing = |principal: &str, action: &str| {
        json!({"Statement": [{"Effect": "Allow", "Principal": {"AWS": principal}, "Action": action, "Resource": "*"}]})
            .to_string()
    };
    for (name, value) in [
        ("Colour", "red"),
        ("FifoTopic", "true"),
        ("ContentBasedDeduplication", "true"),
        ("SignatureVersion", "3"),
        ("MaximumMessageSize", "1023"),
        ("SQSSuccessFeedbackSampleRate", "101"),
        ("DeliveryPolicy", r#"{"http": {"defaultHealthyRetryPolicy": {"numRetries": 101}}}"#),
        ("Policy", ""),
        ("Policy", &allowing("*", "sns:*")),
        ("Policy", &allowing("*", "sqs:SendMessage")),
        ("Policy", &allowing("arn:aws:iam::000000000000:role/absent", "sns:Publish")),
    ] {
        assert_eq!(topic.set(name, value).outcome(), "400 InvalidParameter", "{name} = {value}");
    }
    topic.set("Policy", &allowing("*", "SNS:Get*")).ok();
    let short = topic.client.query("GetTopicAttributes", &[("TopicArn", "news")]);
    assert!(short.message().ends_with("at least 6 elements, not 1"));
}

#[test]
fn listings_come_in_pages_of_a_hundred() {
    let server = Server::start();
    let topics: Vec<_> = (0..101).map(|number| Topic::create(&server, &format!("t{number:03}"), &[])).collect();
    for number in 0..101 {
        topics[0].subscribe("sms", &format!("+1555{number:07}"), &[]).ok();
    }
    for action in ["ListTopics", "ListSubscriptions", "ListSubscriptionsByTopic"] {
        let first = topics[0].call(action, &[]);
        let rest = topics[0].call(action, &[("NextToken", &first.xml("NextToken"))]);
        assert_eq!(
            [first.xml_all("TopicArn").len(), rest.xml_all("TopicArn").len(), rest.xml_all("NextToken").len()],
            [100, 1, 0]
        );
        assert_eq!(topics[0].call(action, &[("NextToken", "x")]).outcome(), "400 InvalidParameter");
    }
}

#[test]
fn tags_permissions_and_the_data_protection_policy_are_kept() {
    let server = Server::start();
    let topic = Topic::create(&server, "news", &[]);
    let resource = ("ResourceArn", topic.arn.as_str());
    for (key, value) in [("a", "1"), ("b", "2"), ("b", "3")] {
        topic.call("TagResource", &[resource, ("Tags.member.1.Key", key), ("Tags.member.1.Value", value)]).ok();
    }
    topic.call("UntagResource", &[resource, ("TagKeys.member.1", "a")]).ok();
    assert_eq!(topic.call("ListTagsForResource", &[resource]).xml_all("member"), ["<Key>b</Key><Value>3</Value>"]);

    let grant = [("Label", "partner"), ("AWSAccountId.member.1", "111111111111"), ("ActionName.member.1", "Publish")];
    topic.call("AddPermission", &grant).ok();
    assert_eq!(parse(&topic.attributes()["Policy"])["Statement"][1]["Action"], "SNS:Publish");
    assert_eq!(topic.call("AddPermission", &grant).message(), "Invalid parameter: Statement already exists");
    topic.call("RemovePermission", &[("Label", "partner")]).ok();
    assert_eq!(parse(&topic.attributes()["Policy"])["Statement"][1], Value::Null);

    let put = |policy| topic.call("PutDataProtectionPolicy", &[resource, ("DataProtectionPolicy", policy)]);
    let policy = r#"{"Name": "n", "Version": "2021-06-01", "Statement": []}"#;
    put(policy).ok();
    assert_eq!(put("{}").outcome(), "400 InvalidParameter");
    assert_eq!(topic.call("GetDataProtectionPolicy", &[resource]).xml("DataProtectionPolicy"), policy);
}

#[test]
fn a_subscription_is_made_once_changed_and_ended() {
    let server = Server::start();
    let topic = Topic::create(&server, "news", &[]);
    let queue = Queue::create(&topic.client, "jobs");
    let arn = topic.subscribe("sqs", &queue.arn, &[("RawMessageDelivery", "True")]).xml("SubscriptionArn");
    assert_eq!(topic.subscribe("sqs", &queue.arn, &[]).xml("SubscriptionArn"), arn);
    assert!(
        topic
            .subscribe("sqs", &queue.arn, &[("RawMessageDelivery", "false")])
            .message()
            .contains("different attributes")
    );

    let on = |action, parameters: Pairs<'_>| {
        topic.call(action, &[&[("SubscriptionArn", arn.as_str())], parameters].concat())
    };
    let set = |name, value| on("SetSubscriptionAttributes", &[("AttributeName", name), ("AttributeValue", value)]);
    let nested = r#"{"a": {"b": [1]}}"#;
    assert!(set("FilterPolicy", nested).message().contains("does not support nested"));
    set("FilterPolicyScope", "MessageBody").ok();
    set("FilterPolicy", nested).ok();
    for (name, value) in [
        ("FilterPolicyScope", "MessageAttributes"),
        ("RedrivePolicy", r#"{"deadLetterTargetArn": "x"}"#),
        ("Colour", ""),
    ] {
        assert_eq!(set(name, value).outcome(), "400 InvalidParameter");
    }
    let shown = attributes(on("GetSubscriptionAttributes", &[]));
    assert_eq!(
        [&shown["FilterPolicy"], &shown["RawMessageDelivery"], &shown["PendingConfirmation"]],
        [nested, "true", "false"]
    );
    set("FilterPolicy", "{}").ok();
    assert!(!attributes(on("GetSubscriptionAttributes", &[])).contains_key("FilterPolicyScope"));

    on("Unsubscribe", &[]).ok();
    on("Unsubscribe", &[]).ok();
    assert_eq!(on("GetSubscriptionAttributes", &[]).outcome(), "404 NotFound");
    topic.publish("unheard");
    assert_eq!(queue.bodies(), NONE);
}

#[test]
fn an_endpoint_must_fit_its_protocol() {
    let server = Server::start();
    let topic = Topic::create(&server, "news", &[]);
    for (protocol, endpoint) in [
        ("pigeon", "loft"),
        ("sqs", "http://localhost/000000000000/jobs"),
        ("sqs", "arn:aws:sqs:us-east-1:000000000000:jobs.fifo"),
        ("http", "ftp://localhost/"),
        ("https", "no url"),
        ("email", "nobody"),
        ("sms", "+15--55"),
    ] {
        assert_eq!(topic.subscribe(protocol, endpoint, &[]).outcome(), "400 InvalidParameter", "{protocol} {endpoint}");
    }
    let function = "arn:aws:lambda:us-east-1:000000000000:function:f";
    assert_eq!(topic.subscribe("lambda", function, &[]).outcome(), "501 NotImplemented");
}
