"""Compaction beside Spark's rewrite_data_files, on the same files, in one run.

    bench/run compaction

Both tables are in one growler in `persistent` mode. Needs Linux, for the peak memory.
Exits with 1 if growler is less than three times as fast, or takes 512 MiB.
"""

import argparse
import json
import os
import random
import re
import runpy
import sys
import tempfile
import time
import urllib.request
from pathlib import Path
from typing import Any

import boto3
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from pyiceberg.catalog.rest import RestCatalog
from pyiceberg.manifest import DataFile, DataFileContent, FileFormat
from pyiceberg.typedef import Record

from harness.server import Server

ROOT = Path(__file__).parents[1]
REGION = "us-east-1"
# About a megabyte of Parquet.
ROWS_PER_FILE = 31_500
SCHEMA = pa.schema(
    [
        ("id", pa.int64()),
        ("at", pa.timestamp("us")),
        ("amount", pa.float64()),
        ("city", pa.string()),
        ("token", pa.string()),
    ]
)
CITIES = pa.array([f"city-{n}" for n in range(200)])
LEAST_SPEED_UP, MOST_MIB = 3, 512


def parquet_file(number: int, schema: pa.Schema) -> bytes:
    """Events with a counter, a time, a random number, one of a few strings, and a random string."""
    ids = pa.array(range(number * ROWS_PER_FILE, (number + 1) * ROWS_PER_FILE))
    noise = pc.random(ROWS_PER_FILE, initializer=number)
    digits = random.Random(number).randbytes(16 * ROWS_PER_FILE).hex()
    tokens = [digits[start : start + 32] for start in range(0, len(digits), 32)]
    cities = CITIES.take(pc.multiply(noise, len(CITIES)).cast(pa.int32(), safe=False))
    columns = [ids, pc.multiply(ids, 1000).cast(pa.timestamp("us")), noise, cities, pa.array(tokens)]
    sink = pa.BufferOutputStream()
    pq.write_table(pa.table(columns, SCHEMA).cast(schema), sink, compression="zstd")
    return bytes(sink.getvalue())


def fill(catalog: RestCatalog, names: list[str], files: int) -> int:
    """Create tables that hold the same files; return the bytes in each."""
    s3, tables = boto3.client("s3"), [catalog.create_table(("bench", name), SCHEMA) for name in names]
    sizes = []
    for number in range(files):
        content = parquet_file(number, tables[0].schema().as_arrow())
        sizes.append(len(content))
        for table in tables:
            s3.put_object(Bucket=table.location().removeprefix("s3://"), Key=f"data/{number}.parquet", Body=content)
    for table in tables:
        with table.transaction() as transaction, transaction.update_snapshot().fast_append() as append:
            for number, size in enumerate(sizes):
                file = DataFile.from_args(
                    content=DataFileContent.DATA,
                    file_path=f"{table.location()}/data/{number}.parquet",
                    file_format=FileFormat.PARQUET,
                    partition=Record(),
                    record_count=ROWS_PER_FILE,
                    file_size_in_bytes=size,
                )
                append.append_data_file(file)
    return sum(sizes)


def time_growler(server: Any, arn: str) -> tuple[float, float]:
    """Seconds, and peak MiB of a process that has done nothing else."""
    server.stop()
    server.start()
    started = time.monotonic()
    with urllib.request.urlopen(
        f"{server.url}/_floci/s3tables/maintenance", json.dumps({"tableARN": arn}).encode()
    ) as reply:
        [report] = json.load(reply)["tables"]
    seconds = time.monotonic() - started
    if report["icebergCompaction"]["status"] != "Successful":
        sys.exit(f"compaction failed: {report}")
    [peak_kib] = re.findall(r"VmHWM:\s*(\d+)", Path(f"/proc/{server.process.pid}/status").read_text())
    return seconds, int(peak_kib) / 1024


def time_spark(bucket: str) -> float:
    """Seconds, in a JVM that has already compacted a small table. Checks that both results hold the same rows."""
    example = runpy.run_path(str(ROOT / "examples/with_spark.py"))
    spark = example["start"]()
    example["add_catalog"](spark, "lake", "rest", bucket)
    spark.sql("CALL lake.system.rewrite_data_files('bench.warm_up')").collect()
    started = time.monotonic()
    spark.sql("CALL lake.system.rewrite_data_files('bench.spark')").collect()
    seconds = time.monotonic() - started

    digests = set()
    for name in ("growler", "spark"):
        digests.add(spark.sql(f"SELECT count(*), bit_xor(xxhash64(*)) FROM lake.bench.{name}").first())
        sizes = spark.sql(f"SELECT file_size_in_bytes FROM lake.bench.{name}.files").collect()
        print(f"{name} left files of {sorted(round(size / 1e6) for (size,) in sizes)} MB")
    spark.stop()
    if len(digests) != 1:
        sys.exit(f"the two tables differ: {digests}")
    return seconds


def isolate(endpoint: str) -> None:
    """Leave every client with dummy credentials and one address to talk to."""
    for name in [name for name in os.environ if name.startswith("AWS_")]:
        del os.environ[name]
    os.environ.update(
        AWS_ENDPOINT_URL=endpoint,
        AWS_ACCESS_KEY_ID="test",
        AWS_SECRET_ACCESS_KEY="test",
        AWS_REGION=REGION,
        AWS_DEFAULT_REGION=REGION,
        AWS_EC2_METADATA_DISABLED="true",
        SPARK_LOCAL_IP="127.0.0.1",
        PYSPARK_SUBMIT_ARGS="--driver-memory 4g pyspark-shell",
    )


def measure(server: Any, files: int, with_spark: bool) -> bool:
    isolate(server.url)
    s3tables = boto3.client("s3tables")
    bucket = s3tables.create_table_bucket(name="bench")["arn"]
    signing = {"rest.sigv4-enabled": "true", "rest.signing-name": "s3tables", "rest.signing-region": REGION}
    # Without a region, PyArrow asks real AWS for each bucket's, whatever the endpoint.
    storage = {"s3.endpoint": server.url, "s3.region": REGION}
    catalog = RestCatalog("bench", uri=f"{server.url}/iceberg", warehouse=bucket, **signing, **storage)
    catalog.create_namespace("bench")
    print(f"{files} files, {fill(catalog, ['growler', 'spark'] if with_spark else ['growler'], files) / 1e9:.2f} GB")

    arn = s3tables.get_table(tableBucketARN=bucket, namespace="bench", name="growler")["tableARN"]
    seconds, peak_mib = time_growler(server, arn)
    print(f"growler: {seconds:.1f} s, peak {peak_mib:.0f} MiB")
    if not with_spark:
        return peak_mib < MOST_MIB
    fill(catalog, ["warm_up"], 10)
    spark_seconds = time_spark(bucket)
    print(f"Spark: {spark_seconds:.1f} s, {spark_seconds / seconds:.1f} times as long")
    return peak_mib < MOST_MIB and spark_seconds / seconds >= LEAST_SPEED_UP


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--files", type=int, default=1000)
    parser.add_argument(
        "--no-spark", action="store_true", help="measure only growler, as for its memory on a larger table"
    )
    arguments = parser.parse_args()
    binary = Path(os.environ["GROWLER_BIN"]).resolve()
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        settings = {"FLOCI_STORAGE_MODE": "persistent", "FLOCI_SERVICES_S3TABLES_MAINTENANCE_INTERVAL_SECONDS": "0"}
        server = Server(binary, Path(folder), settings)
        try:
            return 0 if measure(server, arguments.files, not arguments.no_spark) else 1
        finally:
            server.stop()


if __name__ == "__main__":
    sys.exit(main())
