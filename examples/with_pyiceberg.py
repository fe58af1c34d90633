"""PyIceberg: append, upsert, add a column and read an older snapshot.

Needs: pip install boto3 "pyiceberg[pyarrow]"
"""

import os
import uuid

import boto3
import pyarrow as pa
from pyiceberg.catalog import load_catalog
from pyiceberg.types import StringType

endpoint = os.environ["AWS_ENDPOINT_URL"]
arn = boto3.client("s3tables").create_table_bucket(name=f"shop-{uuid.uuid4()}")["arn"]
settings = {
    "type": "rest",
    "uri": f"{endpoint}/iceberg",
    "warehouse": arn,
    "rest.sigv4-enabled": "true",
    "rest.signing-name": "s3tables",
    "rest.signing-region": "us-east-1",
    "s3.endpoint": endpoint,  # not needed on AWS
    "s3.region": "us-east-1",
}
catalog = load_catalog("shop", **settings)
catalog.create_namespace("sales")

rows = pa.table({"id": [1, 2], "total": [30, 45]})
orders = catalog.create_table("sales.orders", rows.schema)
orders.append(rows)
first = orders.snapshots()[0].snapshot_id

orders.upsert(pa.table({"id": [2, 3], "total": [50, 10]}), join_cols=["id"])
with orders.update_schema() as update:
    update.add_column("coupon", StringType())

print("now:", orders.scan().to_arrow().sort_by("id").to_pydict())
print("at first:", orders.scan(snapshot_id=first).to_arrow().to_pydict())
