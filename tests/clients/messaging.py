"""What the tests of SQS and SNS share."""

import json

from support import SECRET, client, keys, unique

ACCOUNT, PARTNER = "000000000000", "111111111111"


def policy(*statements):
    return json.dumps({"Version": "2012-10-17", "Statement": [{"Effect": "Allow", **each} for each in statements]})


def as_user(service, *statements):
    """A client of a new user whose only permissions are the statements."""
    iam, user = client("iam"), {"UserName": unique("acc-")}
    iam.create_user(**user)
    iam.put_user_policy(**user, PolicyName="job", PolicyDocument=policy(*statements))
    return client(service, **keys(iam.create_access_key(**user)["AccessKey"]))


def as_partner(service):
    return client(service, aws_access_key_id=PARTNER, aws_secret_access_key=SECRET)


class Queue:
    def __init__(self, sqs=None, tags=None, **attributes):
        self.sqs = sqs or client("sqs")
        name = unique("acc-") + (".fifo" if "FifoQueue" in attributes else "")
        self.at = {
            "QueueUrl": self.sqs.create_queue(QueueName=name, Attributes=attributes, tags=tags or {})["QueueUrl"]
        }
        self.arn = self.sqs.get_queue_attributes(**self.at, AttributeNames=["QueueArn"])["Attributes"]["QueueArn"]

    def set_policy(self, *statements):
        self.sqs.set_queue_attributes(**self.at, Attributes={"Policy": policy(*statements)})

    def admit(self, service, source_arn):
        condition = {"ArnEquals": {"aws:SourceArn": source_arn}}
        principal = {"Service": f"{service}.amazonaws.com"}
        self.set_policy(
            {"Principal": principal, "Action": "sqs:SendMessage", "Resource": self.arn, "Condition": condition}
        )
        return self

    def receive(self, **options):
        return self.sqs.receive_message(**self.at, MaxNumberOfMessages=10, **options).get("Messages", [])

    def bodies(self, **options):
        return [message["Body"] for message in self.receive(**options)]
