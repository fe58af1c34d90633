"""From an S3 upload, through SNS and SQS, to a worker that reads a secret and appends to an S3 table.

It works with policy enforcement on too. Needs: pip install boto3 "pyiceberg[pyarrow]"
"""

import csv
import hashlib
import hmac
import json
import os
import uuid
from urllib.parse import unquote_plus

import boto3
import pyarrow as pa
from pyiceberg.catalog import load_catalog
from pyiceberg.table import Table

ENDPOINT = os.environ["AWS_ENDPOINT_URL"]
NAME = f"orders-{uuid.uuid4()}"
SCHEMA = pa.schema([("customer", pa.string()), ("total", pa.int64())])

s3, sns, sqs, secrets = map(boto3.client, ("s3", "sns", "sqs", "secretsmanager"))


def admit(service: str, source: str, action: str, resource: str) -> str:
    """A policy that lets one bucket or topic send to a resource."""
    statement = {
        "Effect": "Allow",
        "Principal": {"Service": f"{service}.amazonaws.com"},
        "Action": action,
        "Resource": resource,
        "Condition": {"ArnEquals": {"aws:SourceArn": source}},
    }
    return json.dumps({"Version": "2012-10-17", "Statement": [statement]})


def connect_bucket_to_queue() -> str:
    """Create the bucket, the topic and the queue, and return the queue's URL."""
    s3.create_bucket(Bucket=NAME)
    topic = sns.create_topic(Name=NAME)["TopicArn"]
    policy = admit("s3", f"arn:aws:s3:::{NAME}", "sns:Publish", topic)
    sns.set_topic_attributes(TopicArn=topic, AttributeName="Policy", AttributeValue=policy)

    url: str = sqs.create_queue(QueueName=NAME)["QueueUrl"]
    queue = sqs.get_queue_attributes(QueueUrl=url, AttributeNames=["QueueArn"])["Attributes"]["QueueArn"]
    sqs.set_queue_attributes(QueueUrl=url, Attributes={"Policy": admit("sns", topic, "sqs:SendMessage", queue)})
    sns.subscribe(TopicArn=topic, Protocol="sqs", Endpoint=queue)

    only_csv = {"Key": {"FilterRules": [{"Name": "suffix", "Value": ".csv"}]}}
    rule = {"TopicArn": topic, "Events": ["s3:ObjectCreated:*"], "Filter": only_csv}
    s3.put_bucket_notification_configuration(Bucket=NAME, NotificationConfiguration={"TopicConfigurations": [rule]})
    return url


def create_table() -> Table:
    arn = boto3.client("s3tables").create_table_bucket(name=NAME)["arn"]
    settings = {
        "rest.sigv4-enabled": "true",
        "rest.signing-name": "s3tables",
        "s3.endpoint": ENDPOINT,
        "s3.region": "us-east-1",
    }
    catalog = load_catalog("lake", uri=f"{ENDPOINT}/iceberg", warehouse=arn, **settings)
    catalog.create_namespace("sales")
    return catalog.create_table("sales.orders", SCHEMA)


def load(bucket: str, key: str, table: Table) -> None:
    """Append one file's orders, each customer hidden behind a keyed hash."""
    secret = secrets.get_secret_value(SecretId=NAME)["SecretString"].encode()
    lines = s3.get_object(Bucket=bucket, Key=key)["Body"].read().decode().splitlines()
    rows = [
        {"customer": hmac.new(secret, customer.encode(), hashlib.sha256).hexdigest()[:8], "total": int(total)}
        for customer, total in csv.reader(lines)
    ]
    table.append(pa.Table.from_pylist(rows, SCHEMA))


def work(queue_url: str, table: Table) -> None:
    """Load uploads until the queue has been quiet for a second. A message is deleted only once its rows are in."""
    while messages := sqs.receive_message(QueueUrl=queue_url, WaitTimeSeconds=1).get("Messages"):
        for message in messages:
            event = json.loads(json.loads(message["Body"])["Message"])
            for record in event.get("Records", []):  # S3's first message, a test event, has none
                load(record["s3"]["bucket"]["name"], unquote_plus(record["s3"]["object"]["key"]), table)
            sqs.delete_message(QueueUrl=queue_url, ReceiptHandle=message["ReceiptHandle"])


secrets.create_secret(Name=NAME, SecretString="pepper")
queue_url, orders = connect_bucket_to_queue(), create_table()

s3.put_object(Bucket=NAME, Key="day 1.csv", Body=b"ada,30\nbob,45\n")
s3.put_object(Bucket=NAME, Key="notes.txt", Body=b"not an order")
s3.put_object(Bucket=NAME, Key="day 2.csv", Body=b"ada,10\n")
work(queue_url, orders)

print(sorted((row["customer"], row["total"]) for row in orders.scan().to_arrow().to_pylist()))
