"""Maintenance of tables that PyIceberg and DuckDB wrote: the engines read the same rows after every job."""

import json
import uuid
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, date, datetime
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pyiceberg.exceptions import CommitFailedException, ValidationException
from pyiceberg.table import StaticTable
from pyiceberg.transforms import BucketTransform, DayTransform, IdentityTransform
from pyiceberg.types import LongType, StringType

from engines import duckdb_sql
from maintenance import TWO_WEEKS, arn_of, maintain, progress, replicate, succeed
from support import FILE_IO, SCHEMA, client, contents, fails, ids, newest_client, open_catalog, rows, split

WIDE = pa.schema(
    [
        ("id", pa.int32()),
        ("at", pa.timestamp("us", "UTC")),
        ("price", pa.decimal128(9, 2)),
        ("day", pa.date32()),
        ("key", pa.uuid()),
        ("blob", pa.binary()),
        ("labels", pa.list_(pa.string())),
        ("counts", pa.map_(pa.string(), pa.int64())),
        ("geo", pa.struct([("lat", pa.float32()), ("name", pa.string())])),
    ]
)


def wide_row(n):
    return {
        "id": n,
        "at": datetime(2026, 1, 1 + n % 2, tzinfo=UTC),
        "price": Decimal(n) / 4,
        "day": date(1969, 12, 1 + n),
        "key": uuid.UUID(int=n).bytes,
        "blob": bytes([n, 255]),
        "labels": ["x" * 100 * n, None],
        "counts": [("a", n)],
        "geo": {"lat": n / 2, "name": "é"} if n % 3 else None,
    }


def read(table, **scan):
    return sorted(table.refresh().scan(**scan).to_arrow().to_pylist(), key=lambda row: row["id"])


@pytest.fixture
def events(catalog, namespace):
    """A table of three one-row files."""
    table = catalog.create_table((namespace["namespace"], "t"), SCHEMA)
    for n in (1, 2, 3):
        table.append(rows(n))
    return table


@pytest.fixture
def duck(namespace, tmp_path):
    with duckdb_sql(namespace, tmp_path) as sql:
        yield sql


def test_evolved_nested_table_reads_the_same_after_each_job(s3tables, catalog, namespace, duck):
    table = catalog.create_table((namespace["namespace"], "t"), WIDE)

    def append(*numbers):
        for n in numbers:
            table.append(pa.Table.from_pylist([wide_row(n)], WIDE))

    append(0, 1)
    with table.update_spec() as spec:
        spec.add_field("at", DayTransform(), "at day")
    append(2, 3, 4, 5)
    with table.update_spec() as spec:
        spec.add_field("id", BucketTransform(1), "bucket")
    append(6, 8)
    with table.update_schema() as schema:
        schema.update_column("id", LongType()).rename_column("geo.name", "city").delete_column("day")
        schema.add_column(("geo", "country"), StringType())
    everything = "SELECT CAST(t AS VARCHAR) FROM t ORDER BY id"
    before, seen_by_duckdb, old = read(table), duck(everything), table.current_snapshot().snapshot_id
    as_written = read(table, snapshot_id=old)

    report = succeed(arn_of(s3tables, namespace))
    assert (report["before"]["dataFiles"], report["after"]["dataFiles"]) == (8, 4)
    assert (read(table), duck(everything)) == (before, seen_by_duckdb)
    assert table.current_snapshot().summary.operation.value == "replace"
    assert read(table, snapshot_id=old) == as_written
    # These are planned from the new files' statistics and partition values.
    for condition, expected in [
        ("id = 5", [5]),
        ("price > 1.25", [6, 8]),
        ("at >= '2026-01-02T00:00:00+00:00'", [1, 3, 5]),
    ]:
        assert ids(table, row_filter=condition, selected_fields=("id",)) == expected
    assert len(list(table.scan(row_filter="id > 5").plan_files())) == 1

    assert succeed(arn_of(s3tables, namespace), TWO_WEEKS)["after"]["snapshots"] == 1
    assert (read(table), duck(everything)) == (before, seen_by_duckdb)


@pytest.mark.parametrize("version", [2, 3])
def test_duckdbs_deletes_are_applied(s3tables, catalog, namespace, duck, version):
    duck(f"CREATE TABLE t (id BIGINT, url VARCHAR) WITH ('format-version' = '{version}')")
    duck("INSERT INTO t SELECT range, 'first' FROM range(5)")
    duck("INSERT INTO t VALUES (5, 'second')")
    duck("DELETE FROM t WHERE id = 1")
    duck("UPDATE t SET url = 'updated' WHERE id = 2")
    everything = f"SELECT *{', _row_id' * (version == 3)} FROM t ORDER BY id"
    before = duck(everything)

    report = succeed(arn_of(s3tables, namespace))
    assert report["before"]["deleteFiles"] > 0
    assert (report["after"]["dataFiles"], report["after"]["deleteFiles"]) == (1, 0)
    assert duck(everything) == before
    assert contents(catalog.load_table((namespace["namespace"], "t"))) == [row[:2] for row in before]

    duck("DELETE FROM t WHERE id = 0")
    succeed(arn_of(s3tables, namespace), TWO_WEEKS)
    assert duck(everything) == before[1:]


def test_added_files_without_field_ids_are_mapped_by_name(s3tables, s3, namespace, events):
    sink, location = pa.BufferOutputStream(), f"{events.location()}/imported.parquet"
    pq.write_table(rows(4, url="/added").select(["url", "id"]), sink)
    s3.put_object(**split(location), Body=sink.getvalue().to_pybytes())
    events.add_files([location])
    assert succeed(arn_of(s3tables, namespace))["after"]["dataFiles"] == 1
    assert contents(events.refresh(), row_filter="id > 2") == [(3, "/"), (4, "/added")]


def test_a_reader_of_an_expired_snapshot_loses_its_files(s3tables, s3, namespace, events):
    [first] = events.scan(row_filter="id = 1").plan_files()
    succeed(arn_of(s3tables, namespace))
    assert ids(events) == [1, 2, 3]
    succeed(arn_of(s3tables, namespace), 121)
    with fails("NoSuchKey", 404):
        s3.get_object(**split(first.file.file_path))
    assert ids(events.refresh()) == [1, 2, 3]


def test_a_writer_racing_with_compaction_loses_nothing(s3tables, namespace, events):
    def commit(change):
        for _ in range(20):
            try:
                return change(events.refresh())
            except (CommitFailedException, ValidationException):
                continue
        pytest.fail("the writer never got through")

    def write():
        for n in range(4, 16):
            commit(lambda table, n=n: table.append(rows(n)))
            if n % 3 == 0:
                commit(lambda table, n=n: table.delete(f"id = {n - 4}"))

    arn, compacted = arn_of(s3tables, namespace), 0
    with ThreadPoolExecutor(1) as pool:
        writer = pool.submit(write)
        while not writer.done():
            compacted += maintain(arn)["icebergCompaction"].get("dataFilesAdded", 0)
        writer.result()
    assert compacted > 1
    assert ids(events.refresh()) == [n for n in range(1, 16) if n not in (2, 5, 8, 11)]


def test_a_crash_during_compaction_leaves_the_table_readable(start_growler):
    server = start_growler(FLOCI_STORAGE_MODE="persistent")
    s3tables = client("s3tables", endpoint=server.url)
    bucket = s3tables.create_table_bucket(name="crash")["arn"]
    s3tables.create_namespace(tableBucketARN=bucket, namespace=["ns"])
    table = open_catalog(bucket, endpoint=server.url).create_table("ns.t", SCHEMA)
    for start in range(0, 1_200_000, 200_000):
        table.append(rows(*range(start, start + 200_000)))
    arn = arn_of(s3tables, {"tableBucketARN": bucket, "namespace": "ns"})

    with ThreadPoolExecutor(1) as pool:
        job = pool.submit(maintain, arn, 0, server.url)
        while not progress(server.url).get("bytesDone"):
            assert not job.done()
        server.kill()
    server.start()
    assert table.refresh().scan().to_arrow()["id"].sort().equals(pa.chunked_array([range(1_200_000)]))
    assert succeed(arn, TWO_WEEKS, server.url)["after"]["dataFiles"] == 1
    assert table.refresh().scan().count() == 1_200_000


def test_engines_read_a_replica_in_another_region(s3tables, namespace, events, duck):
    duck("DELETE FROM t WHERE id = 2")
    there = client("s3tables", "eu-west-1")
    destination = there.create_table_bucket(name=f"replica-{uuid.uuid4()}")["arn"]
    arn = arn_of(s3tables, namespace)
    s3tables.put_table_maintenance_configuration(
        **namespace, name="t", type="icebergCompaction", value={"status": "disabled"}
    )
    replicate(s3tables, arn, destination)

    def replica():
        maintain(arn)
        found = there.get_table(tableBucketARN=destination, namespace=namespace["namespace"], name="t")
        table = StaticTable.from_metadata(found["metadataLocation"], {**FILE_IO, "s3.region": "eu-west-1"})
        assert all(
            file.startswith(found["warehouseLocation"]) for file in table.inspect.files()["file_path"].to_pylist()
        )
        return table

    assert ids(replica()) == [1, 3]
    events.refresh().append(rows(4))
    assert ids(replica()) == [1, 3, 4]
    assert replica().current_snapshot().snapshot_id == events.current_snapshot().snapshot_id


def test_streamed_rows_become_partitioned_parquet(s3tables, catalog, namespace, duck):
    table = catalog.create_table((namespace["namespace"], "t"), WIDE)
    with table.update_spec() as spec:
        spec.add_field("at", DayTransform(), "at_day").add_field("price", IdentityTransform(), "price")
    arn, streaming = arn_of(s3tables, namespace), newest_client("s3tables")
    sent = {
        "id": 1,
        "at": "2026-01-02T01:00:00+01:00",
        "price": 0.25,
        "day": "1969-12-02",
        "key": str(uuid.UUID(int=1)),
        "blob": "Af8=",
        "labels": ["x" * 100, None],
        "counts": {"a": 1},
        "geo": {"lat": 0.5, "name": "é"},
    }
    payload = f"{json.dumps(sent)}\n{json.dumps({'id': 2})}\n".encode()
    for algorithm in ("CRC32", "SHA256"):
        accepted = streaming.put_rows(tableARN=arn, payloadFormat="JSON", payload=payload, checksumAlgorithm=algorithm)
        assert accepted["acceptedRows"] == 2
    assert streaming.get_channel(tableARN=arn)["approximateNumberOfBufferedRows"] == 4
    assert read(table) == []

    assert succeed(arn)["channel"]["rowsCommitted"] == 4
    first = {**wide_row(1), "key": uuid.UUID(int=1)}
    assert read(table) == [first, first, *[dict.fromkeys(WIDE.names) | {"id": 2}] * 2]
    assert [task.file.record_count for task in table.scan(row_filter="price = 0.25").plan_files()] == [2]
    assert duck("SELECT DISTINCT key, geo.name FROM t WHERE \"at\" >= '2026-01-02'") == [(uuid.UUID(int=1), "é")]
