"""The Iceberg REST endpoint, through PyIceberg with SigV4."""

from concurrent.futures import ThreadPoolExecutor
from datetime import datetime
from decimal import Decimal

import pyarrow as pa
import pytest
from pyiceberg import exceptions
from pyiceberg.table import StaticTable
from pyiceberg.table.update import AssertRefSnapshotId, SetPropertiesUpdate
from pyiceberg.transforms import BucketTransform
from pyiceberg.types import DoubleType

from support import FILE_IO, SCHEMA, contents, fails, ids, rows, unique


@pytest.fixture
def ns(namespace):
    return namespace["namespace"]


@pytest.fixture
def events(catalog, ns):
    return catalog.create_table((ns, "events"), SCHEMA)


def test_namespaces_are_those_of_the_s3tables_api(s3tables, bucket, catalog):
    name = unique("ns_")
    catalog.create_namespace(name)
    assert catalog.list_namespaces() == [(name,)]
    assert catalog.namespace_exists(name)
    [listed] = s3tables.list_namespaces(tableBucketARN=bucket)["namespaces"]
    assert listed["namespace"] == [name]
    with pytest.raises(exceptions.NamespaceAlreadyExistsError):
        catalog.create_namespace(name)
    catalog.drop_namespace(name)
    assert not catalog.namespace_exists(name)


def test_table_is_the_one_the_s3tables_api_shows(s3tables, namespace, events):
    before = s3tables.get_table(**namespace, name="events")
    assert before["warehouseLocation"] == events.location()
    events.append(rows(1, 2))
    after = s3tables.get_table(**namespace, name="events")
    assert after["versionToken"] != before["versionToken"]
    assert after["metadataLocation"] == events.metadata_location
    assert ids(StaticTable.from_metadata(after["metadataLocation"], FILE_IO)) == [1, 2]


def test_table_created_by_the_s3tables_api_is_writable(s3tables, namespace, ns, catalog):
    fields = [
        {"name": "id", "type": "long", "required": True},
        {"name": "url", "type": "string"},
    ]
    metadata = {"iceberg": {"schema": {"fields": fields}}}
    s3tables.create_table(**namespace, name="t", format="ICEBERG", metadata=metadata)
    assert catalog.list_tables(ns) == [(ns, "t")]
    catalog.load_table((ns, "t")).append(rows(1))
    assert ids(catalog.load_table((ns, "t"))) == [1]


def test_table_without_metadata_is_listed_but_cannot_be_loaded(catalog, ns, table):
    assert catalog.list_tables(ns) == [(ns, table["name"])]
    with pytest.raises(exceptions.BadRequestError):
        catalog.load_table((ns, table["name"]))


def test_buckets_are_separate_catalogs(s3tables, make_bucket, connect, ns, events):
    arn = make_bucket()
    s3tables.create_namespace(tableBucketARN=arn, namespace=[ns])
    other = connect(arn)
    assert not other.table_exists(events.name())
    with pytest.raises(exceptions.NoSuchTableError):
        other.load_table(events.name())
    other.create_table(events.name(), SCHEMA).append(rows(1))
    assert ids(events.refresh()) == []
    with pytest.raises(exceptions.TableAlreadyExistsError):
        other.create_table(events.name(), SCHEMA)


def test_nested_types_and_properties_round_trip(catalog, ns):
    row = {
        "at": datetime.fromisoformat("2025-01-02T03:04:05"),
        "price": Decimal("9.99"),
        "labels": ["a", "b"],
        "geo": {"lat": 1.5, "lon": 2.5},
    }
    data = pa.Table.from_pylist([row])
    properties = {"write.parquet.compression-codec": "snappy"}
    catalog.create_table((ns, "wide"), data.schema, properties=properties).append(data)
    loaded = catalog.load_table((ns, "wide"))
    assert loaded.scan().to_arrow().to_pylist() == [row]
    assert loaded.metadata.last_column_id == 7
    assert loaded.properties.items() >= properties.items()


def test_append_overwrite_and_delete(events):
    events.append(rows(1, 2))
    events.append(rows(3))
    assert ids(events.refresh()) == [1, 2, 3]
    events.overwrite(rows(7, 8, 9))
    assert ids(events.refresh()) == [7, 8, 9]
    events.delete("id = 8")
    assert ids(events.refresh()) == [7, 9]


def test_upsert(events):
    events.append(rows(1, 2, url="old"))
    result = events.upsert(rows(2, 3, url="new"), join_cols=["id"])
    assert (result.rows_updated, result.rows_inserted) == (1, 1)
    assert contents(events.refresh()) == [(1, "old"), (2, "new"), (3, "new")]


def test_schema_evolution(events):
    events.append(rows(1))
    with events.update_schema() as update:
        update.rename_column("url", "path").add_column("score", DoubleType())
    assert events.refresh().schema().column_names == ["id", "path", "score"]
    row = {"id": 2, "path": "/b", "score": 0.5}
    events.append(pa.Table.from_pylist([row], events.schema().as_arrow()))
    assert contents(events.refresh()) == [(1, "/", None), (2, "/b", 0.5)]
    assert sorted(events.schemas()) == [0, 1]


def test_partition_evolution(events):
    events.append(rows(1, url="/a"))
    with events.update_spec() as update:
        update.add_identity("url")
    events.append(pa.concat_tables([rows(2, url="/a"), rows(3, url="/b c")]))
    with events.update_spec() as update:
        update.add_field("id", BucketTransform(4), "id_bucket")
    events.append(rows(4, url="/a"))
    assert [field.field_id for field in events.refresh().spec().fields] == [1000, 1001]
    assert {task.file.spec_id for task in events.scan().plan_files()} == {0, 1, 2}
    assert ids(events, row_filter="url = '/a'") == [1, 2, 4]
    assert ids(events) == [1, 2, 3, 4]


def test_time_travel(events):
    events.append(rows(1))
    first, location = events.current_snapshot().snapshot_id, events.metadata_location
    events.append(rows(2))
    assert ids(events.refresh(), snapshot_id=first) == [1]
    history = [entry.snapshot_id for entry in events.history()]
    assert history == [first, events.current_snapshot().snapshot_id]
    assert events.metadata.metadata_log[-1].metadata_file == location
    events.manage_snapshots().rollback_to_snapshot(first).commit()
    assert ids(events.refresh()) == [1]


def test_rename(s3tables, bucket, catalog, events):
    events.append(rows(1))
    s3tables.create_namespace(tableBucketARN=bucket, namespace=["archive"])
    assert ids(catalog.rename_table(events.name(), "archive.old")) == [1]
    assert not catalog.table_exists(events.name())
    [listed] = s3tables.list_tables(tableBucketARN=bucket)["tables"]
    assert (listed["namespace"], listed["name"]) == (["archive"], "old")


def test_drop_with_purge(s3tables, namespace, ns, catalog, events):
    events.append(rows(1))
    catalog.purge_table(events.name())
    assert catalog.list_tables(ns) == []
    with fails("NotFoundException", 404):
        s3tables.get_table(**namespace, name="events")
    assert ids(catalog.create_table(events.name(), SCHEMA)) == []


def test_what_aws_refuses_is_refused(catalog, ns, events):
    with pytest.raises(exceptions.BadRequestError):
        catalog.drop_table(events.name())
    with pytest.raises(exceptions.BadRequestError):
        catalog.create_table_transaction((ns, "staged"), SCHEMA)
    with pytest.raises(exceptions.BadRequestError):
        catalog.create_namespace((ns, "nested"))
    assert catalog.list_tables(ns) == [events.name()]


def test_a_failed_requirement_changes_nothing(catalog, events):
    events.append(rows(1))
    location = events.metadata_location
    still_empty = AssertRefSnapshotId(ref="main", snapshot_id=None)
    update = SetPropertiesUpdate(updates={"lost": "yes"})
    with pytest.raises(exceptions.CommitFailedException):
        catalog.commit_table(events, (still_empty,), (update,))
    assert events.refresh().metadata_location == location
    assert "lost" not in events.properties


def test_concurrent_appends_lose_no_rows(connect, bucket, events):
    def write(batch):
        table = connect(bucket).load_table(events.name())
        for _ in range(20):
            try:
                return table.refresh().append(rows(batch))
            except exceptions.CommitFailedException:
                continue
        pytest.fail(f"row {batch} never committed")

    with ThreadPoolExecutor(6) as pool:
        list(pool.map(write, range(18)))
    assert ids(events.refresh()) == list(range(18))
    numbers = sorted(snapshot.sequence_number for snapshot in events.snapshots())
    assert numbers == list(range(1, 19))
