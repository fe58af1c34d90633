"""The s3tables API, through boto3."""

import json
import re
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta
from threading import Barrier

import pytest

from support import REGION, client, fails, put_metadata, split, unique

UUID = r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}"


def policy(principal, action, resource):
    statement = {
        "Effect": "Allow",
        "Principal": principal,
        "Action": action,
        "Resource": resource,
    }
    return {"Version": "2012-10-17", "Statement": [statement]}


def owner(arn):
    return {"AWS": f"arn:aws:iam::{arn.split(':')[4]}:root"}


def maintenance(kind, status="enabled", **settings):
    return {"status": status, "settings": {kind: settings}}


def pages(s3tables, operation, key, **arguments):
    paginator = s3tables.get_paginator(operation)
    found = paginator.paginate(**arguments, PaginationConfig={"PageSize": 2})
    return [page[key] for page in found if page[key]]


def commit(s3tables, table, token, location):
    return s3tables.update_table_metadata_location(**table, versionToken=token, metadataLocation=location)


@pytest.fixture
def kms():
    """An SSE-KMS configuration whose key admits table maintenance, as AWS requires."""
    account = client("sts").get_caller_identity()["Account"]
    principal = {
        "AWS": f"arn:aws:iam::{account}:root",
        "Service": "maintenance.s3tables.amazonaws.com",
    }
    key = client("kms").create_key(Policy=json.dumps(policy(principal, "kms:*", "*")))
    return {"sseAlgorithm": "aws:kms", "kmsKeyArn": key["KeyMetadata"]["Arn"]}


def test_quick_start(s3tables, bucket):
    at = {"tableBucketARN": bucket}
    s3tables.create_namespace(**at, namespace=["analytics"])
    created = s3tables.create_table(**at, namespace="analytics", name="events", format="ICEBERG")
    [listed] = s3tables.list_tables(**at)["tables"]
    assert (listed["namespace"], listed["name"]) == (["analytics"], "events")
    assert listed["tableARN"] == created["tableARN"]


def test_bucket_lifecycle(s3tables, make_bucket):
    name = unique("acc-")
    account = client("sts").get_caller_identity()["Account"]
    arn = make_bucket(name)
    assert arn == f"arn:aws:s3tables:{REGION}:{account}:bucket/{name}"
    got = s3tables.get_table_bucket(tableBucketARN=arn)
    assert (got["arn"], got["name"], got["ownerAccountId"]) == (arn, name, account)
    assert abs(datetime.now(UTC) - got["createdAt"]) < timedelta(minutes=5)
    elsewhere = client("s3tables", "eu-west-1").list_table_buckets()["tableBuckets"]
    assert name not in [entry["name"] for entry in elsewhere]
    s3tables.delete_table_bucket(tableBucketARN=arn)
    with fails("NotFoundException", 404):
        s3tables.get_table_bucket(tableBucketARN=arn)


def test_namespace_lifecycle(s3tables, bucket, namespace):
    got = s3tables.get_namespace(**namespace)
    assert got["namespace"] == [namespace["namespace"]]
    assert got["createdBy"] == got["ownerAccountId"] == bucket.split(":")[4]
    s3tables.delete_namespace(**namespace)
    assert s3tables.list_namespaces(tableBucketARN=bucket)["namespaces"] == []
    with fails("NotFoundException", 404):
        s3tables.get_namespace(**namespace)
    with fails("NotFoundException", 404):
        s3tables.create_table(**namespace, name="orphan", format="ICEBERG")


def test_table_lifecycle(s3tables, namespace):
    table = {**namespace, "name": "events"}
    created = s3tables.create_table(**table, format="ICEBERG")
    got = s3tables.get_table(**table)
    assert (got["type"], got["format"]) == ("customer", "ICEBERG")
    assert got["versionToken"] == created["versionToken"]
    assert "metadataLocation" not in got, "no schema was given, so no metadata yet"
    s3tables.delete_table(**table)
    with fails("NotFoundException", 404):
        s3tables.get_table(**table)


def test_table_arn_is_an_id_that_survives_a_rename(s3tables, bucket, table):
    arn = s3tables.get_table(**table)["tableARN"]
    assert re.fullmatch(f"{bucket}/table/{UUID}", arn)
    s3tables.rename_table(**table, newName="renamed")
    assert s3tables.get_table(tableArn=arn)["name"] == "renamed"


def test_duplicates_conflict(s3tables, bucket, table):
    with fails("ConflictException", 409):
        s3tables.create_table_bucket(name=bucket.split("/")[1])
    with fails("ConflictException", 409):
        s3tables.create_namespace(tableBucketARN=bucket, namespace=[table["namespace"]])
    with fails("ConflictException", 409):
        s3tables.create_table(**table, format="ICEBERG")


def test_invalid_input_is_refused(s3tables, make_bucket, bucket, namespace):
    for prefix in ("Upper", "under_score", "dotted.name", "xn--"):
        with fails("BadRequestException", 400):
            make_bucket(unique(prefix))
    for name in ("Upper", "with-hyphen", "_leading"):
        with fails("BadRequestException", 400):
            s3tables.create_namespace(tableBucketARN=bucket, namespace=[name])
        with fails("BadRequestException", 400):
            s3tables.create_table(**namespace, name=name, format="ICEBERG")
    with fails("BadRequestException", 400):
        s3tables.create_table(**namespace, name="events", format="DELTA")


def test_only_empty_containers_can_be_deleted(s3tables, bucket, namespace, table):
    with fails("BadRequestException", 400):
        s3tables.delete_namespace(**namespace)
    with fails("BadRequestException", 400):
        s3tables.delete_table_bucket(tableBucketARN=bucket)
    assert s3tables.get_table(**table)["name"] == table["name"]


def test_rename_across_namespaces_keeps_the_warehouse(s3tables, bucket, table):
    before = s3tables.get_table(**table)
    s3tables.create_namespace(tableBucketARN=bucket, namespace=["archive"])
    s3tables.rename_table(**table, newNamespaceName="archive", newName="old")
    after = s3tables.get_table(tableBucketARN=bucket, namespace="archive", name="old")
    assert after["namespace"] == ["archive"]
    assert after["warehouseLocation"] == before["warehouseLocation"]
    assert after["versionToken"] == before["versionToken"]
    with fails("NotFoundException", 404):
        s3tables.get_table(**table)


def test_bucket_policy(s3tables, bucket):
    at = {"tableBucketARN": bucket}
    document = policy(owner(bucket), "s3tables:GetTableBucket", bucket)
    s3tables.put_table_bucket_policy(**at, resourcePolicy=json.dumps(document))
    stored = s3tables.get_table_bucket_policy(**at)["resourcePolicy"]
    assert json.loads(stored) == document
    s3tables.delete_table_bucket_policy(**at)
    with fails("NotFoundException", 404):
        s3tables.get_table_bucket_policy(**at)


def test_table_policy(s3tables, table):
    arn = s3tables.get_table(**table)["tableARN"]
    document = policy(owner(arn), "s3tables:GetTable", arn)
    s3tables.put_table_policy(**table, resourcePolicy=json.dumps(document))
    assert json.loads(s3tables.get_table_policy(**table)["resourcePolicy"]) == document
    s3tables.delete_table_policy(**table)
    with fails("NotFoundException", 404):
        s3tables.get_table_policy(**table)


def test_bucket_maintenance(s3tables, bucket):
    at, kind = {"tableBucketARN": bucket}, "icebergUnreferencedFileRemoval"
    get = s3tables.get_table_bucket_maintenance_configuration
    default = maintenance(kind, unreferencedDays=3, nonCurrentDays=10)
    assert get(**at)["configuration"] == {kind: default}
    value = maintenance(kind, "disabled", unreferencedDays=7, nonCurrentDays=30)
    s3tables.put_table_bucket_maintenance_configuration(**at, type=kind, value=value)
    assert get(**at)["configuration"] == {kind: value}


def test_table_maintenance(s3tables, table):
    compaction, snapshots = "icebergCompaction", "icebergSnapshotManagement"
    get = s3tables.get_table_maintenance_configuration
    default = get(**table)["configuration"]
    assert default[compaction]["status"] == "enabled"
    assert default[compaction]["settings"][compaction]["targetFileSizeMB"] == 512
    assert default[snapshots] == maintenance(snapshots, minSnapshotsToKeep=1, maxSnapshotAgeHours=120)
    value = maintenance(compaction, targetFileSizeMB=128, strategy="binpack")
    s3tables.put_table_maintenance_configuration(**table, type=compaction, value=value)
    assert get(**table)["configuration"] == {**default, compaction: value}


def test_maintenance_job_status(s3tables, table):
    def statuses():
        jobs = s3tables.get_table_maintenance_job_status(**table)["status"]
        return {job: state["status"] for job, state in jobs.items()}

    assert statuses() == {
        "icebergCompaction": "Not_Yet_Run",
        "icebergSnapshotManagement": "Not_Yet_Run",
        "icebergUnreferencedFileRemoval": "Not_Yet_Run",
    }
    value = maintenance("icebergCompaction", "disabled", targetFileSizeMB=512)
    s3tables.put_table_maintenance_configuration(**table, type="icebergCompaction", value=value)
    assert statuses()["icebergCompaction"] == "Disabled"


def test_schema_at_creation_becomes_a_metadata_file(s3tables, s3, namespace):
    table = {**namespace, "name": "page_views"}
    fields = [
        {"name": "id", "type": "long", "required": True},
        {"name": "url", "type": "string"},
        {"name": "ts", "type": "timestamp"},
    ]
    metadata = {"iceberg": {"schema": {"fields": fields}}}
    s3tables.create_table(**table, format="ICEBERG", metadata=metadata)
    got = s3tables.get_table(**table)
    written = json.load(s3.get_object(**split(got["metadataLocation"]))["Body"])
    assert written["format-version"] == 2
    assert written["location"] == got["warehouseLocation"]
    [schema] = written["schemas"]
    assert [(f["name"], f["type"], f["required"]) for f in schema["fields"]] == [
        ("id", "long", True),
        ("url", "string", False),
        ("ts", "timestamp", False),
    ]


def test_kms_encryption_at_bucket_creation(s3tables, make_bucket, kms):
    arn = make_bucket(encryptionConfiguration=kms)
    got = s3tables.get_table_bucket_encryption(tableBucketARN=arn)
    assert got["encryptionConfiguration"] == kms


def test_tables_keep_their_first_encryption(s3tables, bucket, table, kms):
    def encryption(address):
        return s3tables.get_table_encryption(**address)["encryptionConfiguration"]

    during, after = {**table, "name": "during"}, {**table, "name": "after"}
    s3tables.put_table_bucket_encryption(tableBucketARN=bucket, encryptionConfiguration=kms)
    s3tables.create_table(**during, format="ICEBERG")
    s3tables.delete_table_bucket_encryption(tableBucketARN=bucket)
    s3tables.create_table(**after, format="ICEBERG")
    assert encryption(during) == kms
    assert encryption(table) == encryption(after) == {"sseAlgorithm": "AES256"}


def test_storage_class_applies_to_new_tables(s3tables, bucket, table):
    at, key = {"tableBucketARN": bucket}, "storageClassConfiguration"
    standard = {"storageClass": "STANDARD"}
    tiering = {"storageClass": "INTELLIGENT_TIERING"}
    assert s3tables.get_table_bucket_storage_class(**at)[key] == standard
    s3tables.put_table_bucket_storage_class(**at, storageClassConfiguration=tiering)
    assert s3tables.get_table_bucket_storage_class(**at)[key] == tiering
    later = {**table, "name": "later"}
    s3tables.create_table(**later, format="ICEBERG")
    assert s3tables.get_table_storage_class(**later)[key] == tiering
    assert s3tables.get_table_storage_class(**table)[key] == standard


def test_tags_on_buckets_and_tables(s3tables, make_bucket):
    tags = {"team": "data", "env": "dev", "cost center": "a/b"}
    bucket = make_bucket(tags=tags)
    s3tables.create_namespace(tableBucketARN=bucket, namespace=["ns"])
    table = s3tables.create_table(tableBucketARN=bucket, namespace="ns", name="t", format="ICEBERG", tags=tags)
    for arn in (bucket, table["tableARN"]):
        assert s3tables.list_tags_for_resource(resourceArn=arn)["tags"] == tags
        s3tables.tag_resource(resourceArn=arn, tags={"env": "prod", "tier": "gold"})
        s3tables.untag_resource(resourceArn=arn, tagKeys=["team", "cost center"])
        left = s3tables.list_tags_for_resource(resourceArn=arn)["tags"]
        assert left == {"env": "prod", "tier": "gold"}


def test_bucket_pagination(s3tables, make_bucket, bucket):
    prefix = unique("page-")
    arns = [make_bucket(f"{prefix}-{n}") for n in range(3)]
    found = pages(s3tables, "list_table_buckets", "tableBuckets", prefix=prefix)
    assert [len(page) for page in found] == [2, 1]
    assert [entry["arn"] for page in found for entry in page] == arns


def test_namespace_pagination(s3tables, bucket):
    at, names = {"tableBucketARN": bucket}, [f"raw_{n}" for n in range(5)]
    for name in [*names, "other"]:
        s3tables.create_namespace(**at, namespace=[name])
    found = pages(s3tables, "list_namespaces", "namespaces", **at, prefix="raw_")
    assert [len(page) for page in found] == [2, 2, 1]
    assert [entry["namespace"][0] for page in found for entry in page] == names


def test_table_pagination(s3tables, bucket, namespace, table):
    at, names = {"tableBucketARN": bucket}, [f"raw_{n}" for n in range(5)]
    s3tables.create_namespace(**at, namespace=["other"])
    s3tables.create_table(**at, namespace="other", name="raw_9", format="ICEBERG")
    for name in names:
        s3tables.create_table(**namespace, name=name, format="ICEBERG")
    found = pages(s3tables, "list_tables", "tables", **namespace, prefix="raw_")
    assert [len(page) for page in found] == [2, 2, 1]
    assert [entry["name"] for page in found for entry in page] == names
    assert sum(map(len, pages(s3tables, "list_tables", "tables", **at))) == 7


def test_commit_protocol(s3tables, s3, table):
    read = s3tables.get_table_metadata_location(**table)
    first, second = (put_metadata(s3, read["warehouseLocation"]) for _ in range(2))
    won = commit(s3tables, table, read["versionToken"], first)
    assert won["versionToken"] != read["versionToken"]
    with fails("ConflictException", 409):
        commit(s3tables, table, read["versionToken"], second)
    now = s3tables.get_table_metadata_location(**table)
    assert now["metadataLocation"] == first
    assert now["versionToken"] == won["versionToken"]


def test_stale_token_blocks_rename_and_delete(s3tables, s3, table):
    read = s3tables.get_table_metadata_location(**table)
    stale = read["versionToken"]
    won = commit(s3tables, table, stale, put_metadata(s3, read["warehouseLocation"]))
    with fails("ConflictException", 409):
        s3tables.rename_table(**table, newName="renamed", versionToken=stale)
    with fails("ConflictException", 409):
        s3tables.delete_table(**table, versionToken=stale)
    s3tables.delete_table(**table, versionToken=won["versionToken"])


def test_commit_outside_the_warehouse_is_refused(s3tables, table):
    token = s3tables.get_table_metadata_location(**table)["versionToken"]
    with fails("BadRequestException", 400):
        commit(s3tables, table, token, "s3://elsewhere/metadata/0.metadata.json")
    assert s3tables.get_table_metadata_location(**table)["versionToken"] == token


def test_sixteen_racing_commits_have_one_winner(s3tables, s3, table):
    warehouse = s3tables.get_table_metadata_location(**table)["warehouseLocation"]
    start = Barrier(16)

    def race(token, location):
        start.wait(timeout=30)
        try:
            return commit(s3tables, table, token, location)["metadataLocation"]
        except s3tables.exceptions.ConflictException:
            return None

    for _ in range(5):
        token = s3tables.get_table_metadata_location(**table)["versionToken"]
        locations = [put_metadata(s3, warehouse) for _ in range(16)]
        with ThreadPoolExecutor(16) as pool:
            winners = list(filter(None, pool.map(race, [token] * 16, locations)))
        assert winners == [s3tables.get_table(**table)["metadataLocation"]]
