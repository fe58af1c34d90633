"""Warehouses on servers with settings of their own."""

import pytest
from pyiceberg.io import load_file_io

from support import FILE_IO, SCHEMA, client, fails, ids, open_catalog, rows


def new_table(server):
    arn = client("s3tables", endpoint=server.url).create_table_bucket(name="lake")["arn"]
    catalog = open_catalog(arn, endpoint=server.url)
    catalog.create_namespace("sales")
    return catalog.create_table("sales.orders", SCHEMA)


def test_a_rejected_header_stops_pyarrow_but_not_s3fs(start_growler):
    server = start_growler(FLOCI_SERVICES_S3TABLES_REJECTED_HEADERS="x-amz-api-version")
    location = f"{new_table(server).location()}/data/file"

    def upload(implementation):
        io = load_file_io({**FILE_IO, "s3.endpoint": server.url, "py-io-impl": f"pyiceberg.io.{implementation}"})
        with io.new_output(location).create(overwrite=True) as file:
            file.write(b"rows")
        with io.new_input(location).open() as file:
            return file.read()

    with pytest.raises(OSError, match=r"S3TablesUnsupportedHeader.*x-amz-api-version value: 2006-03-01"):
        upload("pyarrow.PyArrowFileIO")
    assert upload("fsspec.FsspecFileIO") == b"rows"


def test_tables_hold_rows_with_plain_s3_off(start_growler):
    server = start_growler(FLOCI_SERVICES_S3_ENABLED="false")
    orders = new_table(server)
    orders.append(rows(1, 2))
    assert ids(orders.refresh()) == [1, 2]
    with fails("ServiceNotAvailableException", 400):
        client("s3", endpoint=server.url).list_buckets()


def test_rows_survive_a_crash_in_the_mode_of_s3_tables(start_growler):
    server = start_growler(FLOCI_STORAGE_SERVICES_S3TABLES_MODE="persistent")
    orders = new_table(server)
    orders.append(rows(1, 2))
    server.kill()
    server.start()
    orders.refresh().append(rows(3))
    assert ids(orders.refresh()) == [1, 2, 3]
