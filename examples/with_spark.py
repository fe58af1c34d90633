"""Spark: one table through both catalogs that AWS documents.

Needs: pip install boto3 pyspark==4.1.4, Java 17, and SPARK_JARS set to the comma-separated
paths of the jars that docs/engines.md lists.
"""

import os
import uuid

import boto3
from pyspark.sql import SparkSession

ENDPOINT = os.environ["AWS_ENDPOINT_URL"]
FILES = {
    "io-impl": "org.apache.iceberg.aws.s3.S3FileIO",
    "client.region": "us-east-1",
    "s3.endpoint": ENDPOINT,  # this and the next are not needed on AWS
    "s3.path-style-access": "true",
}
CATALOGS = {
    "rest": {
        "type": "rest",
        "uri": f"{ENDPOINT}/iceberg",
        "rest.auth.type": "sigv4",
        "rest.signing-name": "s3tables",
        "rest.signing-region": "us-east-1",
        "rest-catalog-purge": "true",  # without it, DROP TABLE ... PURGE asks for no purge
    },
    "s3tables": {
        "catalog-impl": "software.amazon.s3tables.iceberg.S3TablesCatalog",
        "s3tables.endpoint": ENDPOINT,  # not needed on AWS
    },
}


def start() -> SparkSession:
    return (
        SparkSession.builder.master("local[2]")
        .config("spark.jars", os.environ["SPARK_JARS"])
        .config("spark.sql.extensions", "org.apache.iceberg.spark.extensions.IcebergSparkSessionExtensions")
        .config("spark.sql.shuffle.partitions", 2)
        .config("spark.ui.enabled", False)
        .getOrCreate()
    )


def add_catalog(spark: SparkSession, name: str, kind: str, bucket_arn: str) -> None:
    spark.conf.set(f"spark.sql.catalog.{name}", "org.apache.iceberg.spark.SparkCatalog")
    # Spark's cache would hide, for half a minute, what another catalog or engine commits.
    settings = {"warehouse": bucket_arn, "cache-enabled": "false", **FILES, **CATALOGS[kind]}
    for key, value in settings.items():
        spark.conf.set(f"spark.sql.catalog.{name}.{key}", value)


def main() -> None:
    arn = boto3.client("s3tables").create_table_bucket(name=f"shop-{uuid.uuid4()}")["arn"]
    spark = start()
    for kind in CATALOGS:
        add_catalog(spark, kind, kind, arn)

    spark.sql("CREATE NAMESPACE rest.sales")
    spark.sql("CREATE TABLE rest.sales.orders (city STRING, total INT) USING iceberg PARTITIONED BY (city)")
    spark.sql("INSERT INTO rest.sales.orders VALUES ('Oslo', 30), ('Lima', 45)")
    spark.sql("UPDATE s3tables.sales.orders SET total = 50 WHERE city = 'Lima'")
    print([tuple(row) for row in spark.sql("SELECT * FROM rest.sales.orders ORDER BY city").collect()])


if __name__ == "__main__":
    main()
