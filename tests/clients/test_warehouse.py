"""A client-side catalog: files go to the warehouse, the pointer to the s3tables API."""

import io
import random
import re

import pyarrow.parquet as pq
import pytest
from botocore.exceptions import ClientError
from pyiceberg.catalog.noop import NoopCatalog
from pyiceberg.io import load_file_io
from pyiceberg.serializers import ToOutputFile
from pyiceberg.table import CommitTableResponse, StaticTable, Table
from pyiceberg.table.update import update_table_metadata

from support import (
    FILE_IO,
    empty_metadata,
    fails,
    ids,
    metadata_path,
    put_metadata,
    rows,
    split,
)

FSSPEC = {**FILE_IO, "py-io-impl": "pyiceberg.io.fsspec.FsspecFileIO"}


class PointerCatalog(NoopCatalog):
    """Commits one table through UpdateTableMetadataLocation, writing with s3fs."""

    def __init__(self, s3tables, address):
        super().__init__("pointer")
        self.s3tables, self.address = s3tables, address
        self.io = load_file_io(FSSPEC)
        read = s3tables.get_table_metadata_location(**address)
        self.warehouse, self.token = read["warehouseLocation"], read["versionToken"]

    def publish(self, metadata):
        location = metadata_path(self.warehouse, len(metadata.snapshots))
        ToOutputFile.table_metadata(metadata, self.io.new_output(location), True)
        self.token = self.s3tables.update_table_metadata_location(
            **self.address, versionToken=self.token, metadataLocation=location
        )["versionToken"]
        return location

    def create(self):
        metadata = empty_metadata(self.warehouse)
        identifier = (self.address["namespace"], self.address["name"])
        return Table(identifier, metadata, self.publish(metadata), self.io, self)

    def commit_table(self, table, requirements, updates):
        metadata = update_table_metadata(table.metadata, updates)
        return CommitTableResponse(metadata=metadata, metadata_location=self.publish(metadata))


@pytest.fixture
def warehouse(s3tables, table):
    return s3tables.get_table(**table)["warehouseLocation"]


def test_each_table_has_a_hidden_bucket_of_its_own(s3tables, s3, table, warehouse):
    assert re.fullmatch(r"s3://[a-z0-9-]+--table-s3", warehouse)
    other = {**table, "name": "other"}
    s3tables.create_table(**other, format="ICEBERG")
    assert s3tables.get_table(**other)["warehouseLocation"] != warehouse
    listed = [entry["Name"] for entry in s3.list_buckets()["Buckets"]]
    assert split(warehouse)["Bucket"] not in listed


def test_write_with_s3fs_and_read_as_a_static_table(s3tables, table):
    writer = PointerCatalog(s3tables, table).create()
    writer.append(rows(1, 2))
    writer.append(rows(3))
    location = s3tables.get_table_metadata_location(**table)["metadataLocation"]
    assert location == writer.metadata_location
    for properties in (FSSPEC, FILE_IO):
        assert ids(StaticTable.from_metadata(location, properties)) == [1, 2, 3]


def test_parquet_written_with_boto3_joins_the_table(s3tables, s3, table, warehouse):
    parquet, path = io.BytesIO(), f"{warehouse}/data/day=2025-01-01/part 0.parquet"
    pq.write_table(rows(*range(1000)), parquet)
    s3.put_object(**split(path), Body=parquet.getvalue())
    assert s3.get_object(**split(path), Range="bytes=-4")["Body"].read() == b"PAR1"
    PointerCatalog(s3tables, table).create().add_files([path])
    location = s3tables.get_table(**table)["metadataLocation"]
    assert ids(StaticTable.from_metadata(location, FSSPEC)) == list(range(1000))


def test_multipart_upload_into_the_warehouse(s3, warehouse):
    body, at = random.randbytes(17 << 20), split(f"{warehouse}/data/big.parquet")
    s3.upload_fileobj(io.BytesIO(body), **at)
    head = s3.head_object(**at)
    assert (head["ContentLength"], head["ETag"][-3:]) == (len(body), '-3"')
    copy = io.BytesIO()
    s3.download_fileobj(**at, Fileobj=copy)
    assert copy.getvalue() == body


def test_the_warehouse_cannot_be_listed_or_deleted_from(s3, warehouse):
    at = split(put_metadata(s3, warehouse))
    with fails("MethodNotAllowed", 405):
        s3.list_objects_v2(Bucket=at["Bucket"])
    with pytest.raises(ClientError) as caught:  # which refusal is not on record
        s3.delete_object(**at)
    assert caught.value.response["ResponseMetadata"]["HTTPStatusCode"] < 500
    assert s3.head_object(**at)["ContentLength"] > 0


def test_rest_catalog_sees_a_pointer_commit(s3tables, table, catalog):
    writer = PointerCatalog(s3tables, table).create()
    writer.append(rows(1, 2))
    loaded = catalog.load_table(writer.name())
    assert loaded.metadata_location == writer.metadata_location
    loaded.append(rows(3))
    assert ids(catalog.load_table(writer.name())) == [1, 2, 3]


def test_a_recreated_table_starts_clean(s3tables, table, warehouse):
    PointerCatalog(s3tables, table).create().append(rows(1))
    s3tables.delete_table(**table)
    s3tables.create_table(**table, format="ICEBERG")
    fresh = s3tables.get_table(**table)
    assert fresh["warehouseLocation"] != warehouse
    assert "metadataLocation" not in fresh
