"""Write rows with PyIceberg and query them with DuckDB.

Needs: pip install boto3 "duckdb==1.5.*" "pyiceberg[pyarrow]"
"""

import os
import uuid

import boto3
import duckdb
import pyarrow as pa
from pyiceberg.catalog import load_catalog

endpoint = os.environ["AWS_ENDPOINT_URL"]
arn = boto3.client("s3tables").create_table_bucket(name=f"lake-{uuid.uuid4()}")["arn"]

settings = {
    "rest.sigv4-enabled": "true",
    "rest.signing-name": "s3tables",
    "s3.endpoint": endpoint,
    "s3.region": "us-east-1",
}
catalog = load_catalog("lake", uri=f"{endpoint}/iceberg", warehouse=arn, **settings)
catalog.create_namespace("analytics")
rows = pa.table({"page": ["/", "/docs", "/"], "millis": [12, 48, 20]})
catalog.create_table("analytics.events", rows.schema).append(rows)

duckdb.sql(f"""
    CREATE SECRET (TYPE s3, KEY_ID 'test', SECRET 'test', REGION 'us-east-1',
        ENDPOINT '{endpoint.removeprefix("http://")}', URL_STYLE 'path', USE_SSL false);
    ATTACH '{arn}' AS lake (TYPE iceberg, ENDPOINT '{endpoint}/iceberg',
        AUTHORIZATION_TYPE 'sigv4', SIGV4_SERVICE 's3tables', SIGV4_REGION 'us-east-1');
""")
print(duckdb.sql("SELECT page, avg(millis) FROM lake.analytics.events GROUP BY page ORDER BY page").fetchall())
