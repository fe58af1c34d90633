import json

from support import fails

UPDATES = 7
NOT_STORED = ("confirmation_timeout_in_minutes", "endpoint_auto_confirms")


def created(stack):
    assert stack.outputs["read"]["queue"].endswith(f":{stack.name}-dead")
    assert stack.outputs["read"]["topic"] == stack.ids["aws_sns_topic.fifo"]


def updated(stack):
    for key in ("direct/a", "fanned/b.csv", "fanned/c.json"):
        stack.client("s3").put_object(Bucket=stack.name, Key=key, Body=b"1")
    received = stack.client("sqs").receive_message(QueueUrl=stack.ids["aws_sqs_queue"], MaxNumberOfMessages=10)
    records = [record for message in received["Messages"] for record in json.loads(message["Body"]).get("Records", [])]
    assert sorted(record["s3"]["object"]["key"] for record in records) == ["direct/a", "fanned/b.csv"]


def drift(stack):
    sns = stack.client("sns")
    stack.client("sqs").untag_queue(QueueUrl=stack.ids["aws_sqs_queue"], TagKeys=["env"])
    sns.set_topic_attributes(TopicArn=stack.ids["aws_sns_topic"], AttributeName="DisplayName", AttributeValue="Other")
    sns.unsubscribe(SubscriptionArn=stack.ids["aws_sns_topic_subscription.fifo"])
    return {"aws_sqs_queue.this": "update", "aws_sns_topic.this": "update", "aws_sns_topic_subscription.fifo": "create"}


def destroyed(stack):
    assert "QueueUrls" not in stack.client("sqs").list_queues(QueueNamePrefix=stack.name)
    with fails("NotFound", 404):
        stack.client("sns").get_topic_attributes(TopicArn=stack.ids["aws_sns_topic"])
