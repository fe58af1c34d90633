"""Append rows as the role that main.tf made: terraform output -json | python write_rows.py

Needs: pip install boto3 "pyiceberg[pyarrow]"
"""

import json
import os
import sys

import boto3
import pyarrow as pa
from pyiceberg.catalog import load_catalog
from pyiceberg.exceptions import ForbiddenError

stack = {name: output["value"] for name, output in json.load(sys.stdin).items()}
endpoint, region = os.environ["AWS_ENDPOINT_URL"], os.environ["AWS_REGION"]
session = boto3.client("sts").assume_role(RoleArn=stack["role_arn"], RoleSessionName="job")["Credentials"]

settings = {
    "rest.sigv4-enabled": "true",
    "rest.signing-name": "s3tables",
    "rest.signing-region": region,
    "s3.endpoint": endpoint,
    "client.region": region,
    "client.access-key-id": session["AccessKeyId"],
    "client.secret-access-key": session["SecretAccessKey"],
    "client.session-token": session["SessionToken"],
}
catalog = load_catalog("lake", uri=f"{endpoint}/iceberg", warehouse=stack["table_bucket_arn"], **settings)
events = catalog.load_table("analytics.events")
events.append(pa.table({"page": ["/", "/docs"], "millis": [12, 48]}))
print(events.scan().to_arrow().to_pylist())

try:
    catalog.create_namespace("private")
except ForbiddenError:
    print("The role may not create a namespace.")
