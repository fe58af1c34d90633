"""DuckDB: create a table, change its rows and drop it.

Needs: pip install boto3 "duckdb==1.5.*"
"""

import os
import uuid
from urllib.parse import urlsplit

import boto3
import duckdb

endpoint = urlsplit(os.environ["AWS_ENDPOINT_URL"])
arn = boto3.client("s3tables").create_table_bucket(name=f"shop-{uuid.uuid4()}")["arn"]

# Never use ENDPOINT_TYPE s3_tables here: it ignores ENDPOINT and sends the requests to real AWS.
# The last four options are what it would have set.
duckdb.sql(f"""
    CREATE SECRET growler (
        TYPE s3, KEY_ID 'test', SECRET 'test', REGION 'us-east-1',
        ENDPOINT '{endpoint.netloc}', URL_STYLE 'path', USE_SSL {endpoint.scheme == "https"}
    );
    ATTACH '{arn}' AS shop (
        TYPE iceberg, ENDPOINT '{endpoint.geturl()}/iceberg', SECRET growler,
        AUTHORIZATION_TYPE 'sigv4', SIGV4_SERVICE 's3tables', SIGV4_REGION 'us-east-1',
        STAGE_CREATE_TABLES false, PURGE_REQUESTED true,
        DISABLE_MULTI_TABLE_COMMIT true, REMOVE_FILES_ON_DELETE false
    );
    CREATE SCHEMA shop.sales;
    CREATE TABLE shop.sales.orders (id BIGINT, total INTEGER);
    INSERT INTO shop.sales.orders VALUES (1, 30), (2, 45), (3, 10);
    UPDATE shop.sales.orders SET total = 50 WHERE id = 2;
    DELETE FROM shop.sales.orders WHERE id = 3;
""")
print(duckdb.sql("SELECT * FROM shop.sales.orders ORDER BY id").fetchall())
duckdb.sql("DROP TABLE shop.sales.orders")
