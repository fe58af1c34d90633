"""A commit succeeds and its reply is lost. The writer looks at the table before it tries again.

Needs: pip install boto3 "pyiceberg[pyarrow]"
"""

import json
import os
import urllib.request
import uuid

import boto3
import pyarrow as pa
from botocore.auth import SigV4Auth
from botocore.awsrequest import AWSRequest
from pyiceberg.catalog import load_catalog
from pyiceberg.exceptions import CommitStateUnknownException
from pyiceberg.table import Table

ENDPOINT = os.environ["AWS_ENDPOINT_URL"]
ATTEMPTS = 3


def add_fault(**rule: object) -> None:
    """The signature matters only if growler checks signatures."""
    url, body = f"{ENDPOINT}/_floci/faults", json.dumps(rule).encode()
    request = AWSRequest("POST", url, data=body, headers={"Content-Type": "application/json"})
    SigV4Auth(boto3.Session().get_credentials(), "admin", "us-east-1").add_auth(request)
    urllib.request.urlopen(urllib.request.Request(url, body, dict(request.headers))).close()


def append_once(table: Table, rows: pa.Table) -> None:
    """Mark the snapshot, so that it can be recognised. A blind retry could add the rows twice."""
    batch = str(uuid.uuid4())
    for _ in range(ATTEMPTS):
        try:
            table.append(rows, snapshot_properties={"batch": batch})
        except CommitStateUnknownException:
            if any(each.summary and each.summary["batch"] == batch for each in table.refresh().snapshots()):
                print("unknown state: the commit is there, so no retry")
                return
            print("unknown state: the commit is not there, so retry")
        else:
            return
    raise RuntimeError(f"no commit in {ATTEMPTS} attempts")


arn = boto3.client("s3tables").create_table_bucket(name=f"shop-{uuid.uuid4()}")["arn"]
settings = {
    "type": "rest",
    "uri": f"{ENDPOINT}/iceberg",
    "warehouse": arn,
    "rest.sigv4-enabled": "true",
    "rest.signing-name": "s3tables",
    "rest.signing-region": "us-east-1",
    "s3.endpoint": ENDPOINT,
    "s3.region": "us-east-1",
}
catalog = load_catalog("shop", **settings)
catalog.create_namespace("sales")
orders = catalog.create_table("sales.orders", pa.schema([("id", pa.int64())]))

# The writer gets the same 500 both times: first after the commit is made, then before.
for order, when in [(1, "after"), (2, "before")]:
    add_fault(operation="UpdateTable", resource=f"{arn}/table/*", effect="error", when=when, times=1)
    append_once(orders, pa.table({"id": [order]}))

print("ids:", sorted(orders.refresh().scan().to_arrow()["id"].to_pylist()))
