"""The AWS CLI, version 2, as a subprocess."""

import json
import os
import random
import shutil
import subprocess

import pytest

from support import ENDPOINT, metadata_path, unique

SERVICE_ERROR = 254


@pytest.fixture(scope="session")
def program():
    """The first AWS CLI 2 on PATH. Version 1 has other exit codes and checksums."""
    for path in filter(None, (shutil.which("aws", path=d) for d in os.get_exec_path())):
        if subprocess.check_output([path, "--version"]).startswith(b"aws-cli/2."):
            return path
    pytest.fail("no AWS CLI version 2 on PATH")


@pytest.fixture
def aws(program, tmp_path):
    """Run a command in tmp_path; return its output, or its errors if it is to fail."""
    settings = {"HOME": str(tmp_path), "AWS_MAX_ATTEMPTS": "1", "AWS_PAGER": ""}

    def run(command, exits=0):
        done = subprocess.run(
            [program, "--endpoint-url", ENDPOINT, "--output", "json", *command.split()],
            cwd=tmp_path,
            env={**os.environ, **settings},
            capture_output=True,
            text=True,
            timeout=120,
            check=False,
        )
        assert done.returncode == exits, done.stderr
        return done.stderr if exits else done.stdout

    return run


@pytest.fixture
def tables(aws):
    """Run an `aws s3tables` command; return its parsed output."""
    return lambda command: json.loads(aws(f"s3tables {command}") or "{}")


@pytest.fixture
def root(aws):
    """The s3:// location of an empty general purpose bucket."""
    location = f"s3://{unique('acc-')}"
    aws(f"s3 mb {location}")
    yield location
    aws(f"s3 rb --force {location}")


def listed(aws, location):
    """The size of each key that `aws s3 ls` prints."""
    lines = aws(f"s3 ls --recursive {location}").splitlines()
    return {key: int(size) for _, _, size, key in (x.split(None, 3) for x in lines)}


def test_quick_start(aws, tables):
    name = unique("local-warehouse-")
    arn = tables(f"create-table-bucket --name {name}")["arn"]
    bucket = f"--table-bucket-arn {arn}"
    namespace = f"{bucket} --namespace analytics"
    table = f"{namespace} --name events"
    assert tables(f"create-namespace {namespace}")["namespace"] == ["analytics"]
    created = tables(f"create-table {table} --format ICEBERG")

    [entry] = tables(f"list-table-buckets --prefix {name}")["tableBuckets"]
    assert (entry["name"], entry["arn"]) == (name, arn)
    [entry] = tables(f"list-namespaces {bucket}")["namespaces"]
    assert entry["namespace"] == ["analytics"]
    [entry] = tables(f"list-tables {bucket}")["tables"]
    assert (entry["name"], entry["tableARN"]) == ("events", created["tableARN"])
    got = tables(f"get-table {table}")
    assert (got["format"], got["versionToken"]) == ("ICEBERG", created["versionToken"])

    tables(f"delete-table {table}")
    tables(f"delete-namespace {namespace}")
    tables(f"delete-table-bucket {bucket}")
    error = aws(f"s3tables get-table-bucket {bucket}", SERVICE_ERROR)
    assert "(NotFoundException)" in error


def test_commit_with_a_stale_token_conflicts(aws, tables, table, tmp_path):
    at = "--table-bucket-arn {tableBucketARN} --namespace {namespace} --name {name}"
    at = at.format(**table)
    read = tables(f"get-table-metadata-location {at}")
    first, second = (metadata_path(read["warehouseLocation"]) for _ in range(2))
    (tmp_path / "metadata.json").write_text("{}")
    # The CLI's default, CRC64NVME, is not among the warehouse's documented checksums.
    aws(f"s3 cp metadata.json {first} --checksum-algorithm CRC32")

    commit = f"update-table-metadata-location {at} --version-token {read['versionToken']}"
    won = tables(f"{commit} --metadata-location {first}")
    assert won["versionToken"] != read["versionToken"]
    error = aws(f"s3tables {commit} --metadata-location {second}", SERVICE_ERROR)
    assert "(ConflictException)" in error
    assert "Provided version token does not match the table version token." in error
    assert tables(f"get-table-metadata-location {at}")["metadataLocation"] == first


def test_multipart_upload_copy_and_download(aws, root, s3, tmp_path):
    body = random.randbytes(9 << 20)  # the CLI works in parts of 8 MiB
    (tmp_path / "big").write_bytes(body)
    aws(f"s3 cp big {root}/raw/big")
    aws(f"s3 cp {root}/raw/big {root}/copy")
    assert listed(aws, root) == {"copy": len(body), "raw/big": len(body)}
    head = s3.head_object(Bucket=root.removeprefix("s3://"), Key="raw/big")
    assert head["ETag"].endswith('-2"')
    aws(f"s3 cp {root}/copy back")
    assert (tmp_path / "back").read_bytes() == body


def test_sync_ls_and_rm(aws, root, tmp_path):
    files = {"day=1/a b+c.csv": "1,2", "day=2/é.csv": "3,4,5", "empty": ""}
    for name, text in files.items():
        path = tmp_path / "up" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        os.utime(path, (1e9, 1e9))  # LastModified has whole seconds: stay well before
    aws(f"s3 sync up {root}")
    assert listed(aws, root) == {name: len(text) for name, text in files.items()}
    assert aws(f"s3 sync up {root}") == "", "nothing changed, so nothing is sent"
    assert aws(f"s3 ls {root}/").split()[:4] == ["PRE", "day=1/", "PRE", "day=2/"]

    aws(f"s3 sync {root} down")
    assert {name: (tmp_path / "down" / name).read_text() for name in files} == files

    (tmp_path / "up" / "empty").unlink()
    aws(f"s3 sync --delete up {root}")
    aws(f"s3 rm --recursive {root}/day=1/")
    assert list(listed(aws, root)) == ["day=2/é.csv"]
