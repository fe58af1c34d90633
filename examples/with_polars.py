"""Polars: write a frame to a table, and query the table lazily. PyIceberg talks to the catalog.

Needs: pip install boto3 polars "pyiceberg[pyarrow]"
"""

import os
import uuid

import boto3
import polars as pl
from pyiceberg.catalog import load_catalog

endpoint = os.environ["AWS_ENDPOINT_URL"]
arn = boto3.client("s3tables").create_table_bucket(name=f"shop-{uuid.uuid4()}")["arn"]
settings = {
    "rest.sigv4-enabled": "true",
    "rest.signing-name": "s3tables",
    "s3.endpoint": endpoint,
    "s3.region": "us-east-1",
}
catalog = load_catalog("shop", uri=f"{endpoint}/iceberg", warehouse=arn, **settings)
catalog.create_namespace("sales")

frame = pl.DataFrame({"city": ["Oslo", "Lima", "Oslo"], "total": [30, 45, 10]})
orders = catalog.create_table("sales.orders", frame.to_arrow().schema)
frame.write_iceberg(orders, mode="append")

# Polars reads the data files with an S3 client of its own.
storage = {"aws_endpoint_url": endpoint, "aws_allow_http": "true"}
totals = pl.scan_iceberg(orders, storage_options=storage).group_by("city").agg(pl.sum("total"))
print(totals.sort("city").collect().rows())
