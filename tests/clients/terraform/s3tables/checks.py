import json

from stacks import UPDATED_TAGS
from support import fails, open_catalog, rows, split

UPDATES = 6


def events(stack):
    return {"tableBucketARN": stack.ids["aws_s3tables_table_bucket"], "namespace": "analytics", "name": "events"}


def key(stack):
    return stack.client("kms").describe_key(KeyId=stack.ids["aws_kms_key"])["KeyMetadata"]


def created(stack):
    """Rows change a table's version token and metadata location, which must not disturb the update."""
    open_catalog(stack.ids["aws_s3tables_table_bucket"]).load_table("analytics.events").append(rows(1))
    stack.bare_arn = stack.outputs["bare_table"]["arn"]
    assert stack.outputs["bare_table"]["metadata_location"] is None


def updated(stack):
    s3tables, table = stack.client("s3tables"), events(stack)
    encryption = s3tables.get_table_bucket_encryption(tableBucketARN=table["tableBucketARN"])
    assert encryption["encryptionConfiguration"]["kmsKeyArn"] == key(stack)["Arn"]
    for arn in (table["tableBucketARN"], s3tables.get_table(**table)["tableARN"]):
        assert s3tables.list_tags_for_resource(resourceArn=arn)["tags"] == UPDATED_TAGS
    assert "GetTableData" in s3tables.get_table_policy(**table)["resourcePolicy"]
    moved = s3tables.get_table(tableArn=stack.bare_arn)
    assert (moved["namespace"], moved["name"]) == (["second"], "renamed")


def drift(stack):
    s3tables, table = stack.client("s3tables"), events(stack)
    bucket = {"tableBucketARN": table["tableBucketARN"]}
    s3tables.untag_resource(resourceArn=table["tableBucketARN"], tagKeys=["tier"])
    compaction = {"status": "enabled", "settings": {"icebergCompaction": {"targetFileSizeMB": 64}}}
    s3tables.put_table_maintenance_configuration(**table, type="icebergCompaction", value=compaction)
    s3tables.delete_table_policy(**table)
    policy = json.loads(s3tables.get_table_bucket_policy(**bucket)["resourcePolicy"])
    policy["Statement"][0]["Action"] = "s3tables:GetTablePolicy"
    s3tables.put_table_bucket_policy(**bucket, resourcePolicy=json.dumps(policy))
    plain = {"tableBucketARN": stack.ids["aws_s3tables_table_bucket.plain"]}
    s3tables.delete_table(**plain, namespace="second", name="renamed")
    s3tables.delete_namespace(**plain, namespace="first")
    return {
        "aws_s3tables_table_bucket.this": "update",
        "aws_s3tables_table.this": "update",
        "aws_s3tables_table_policy.this": "create",
        "aws_s3tables_table_bucket_policy.this": "update",
        "aws_s3tables_table.bare": "create",
        'aws_s3tables_namespace.plain["first"]': "create",
    }


def before_destroy(stack):
    """Only `force_destroy` can remove what Terraform does not know of."""
    catalog = open_catalog(stack.ids["aws_s3tables_table_bucket.plain"])
    catalog.create_namespace("unmanaged")
    table = catalog.create_table("unmanaged.rows", rows(1).schema)
    table.append(rows(1, 2))
    stack.unmanaged_file = table.metadata_location


def destroyed(stack):
    for bucket in ("aws_s3tables_table_bucket", "aws_s3tables_table_bucket.plain"):
        with fails("NotFoundException", 404):
            stack.client("s3tables").get_table_bucket(tableBucketARN=stack.ids[bucket])
    with fails("AccessDenied", 403):
        stack.client("s3").get_object(**split(stack.unmanaged_file))
    assert key(stack)["KeyState"] == "PendingDeletion"
