"""IAM enforcement: what a narrow policy allows, and what it does not."""

import io
import json
from contextlib import ExitStack

import pytest
from pyiceberg.exceptions import ForbiddenError

from support import SCHEMA, client, fails, ids, keys, put_metadata, rows, split, unique

pytestmark = pytest.mark.enforced

LOAD = "GetTableBucket GetTableMetadataLocation GetTableData"
TABLEFLOW = "warpstream/_tableflow/"


def allow(actions, resource, service="s3tables", **more):
    actions = [f"{service}:{action}" for action in actions.split()]
    return {"Effect": "Allow", "Action": actions, "Resource": resource, **more}


def deny(actions, resource, **more):
    return {**allow(actions, resource, **more), "Effect": "Deny"}


def document(*statements):
    return json.dumps({"Version": "2012-10-17", "Statement": statements})


def denied():
    return fails("AccessDeniedException", 403)


def s3_denied():
    return fails("AccessDenied", 403)


class Session:
    """An assumed role: its principal, for resource policies, and its clients."""

    def __init__(self, arn):
        assumed = client("sts").assume_role(RoleArn=arn, RoleSessionName="job")
        self.principal, self.credentials = {"AWS": arn}, assumed["Credentials"]
        self.s3tables = client("s3tables", **keys(self.credentials))
        self.s3 = client("s3", **keys(self.credentials))


@pytest.fixture
def undo():
    with ExitStack() as stack:
        yield stack.callback


@pytest.fixture
def assume(undo):
    """Create a role whose only permissions are the given statements, and assume it."""
    iam, account = client("iam"), client("sts").get_caller_identity()["Account"]
    trust = {
        "Effect": "Allow",
        "Principal": {"AWS": f"arn:aws:iam::{account}:root"},
        "Action": "sts:AssumeRole",
    }

    def make(*statements):
        at = {"RoleName": unique("acc-")}
        role = iam.create_role(**at, AssumeRolePolicyDocument=document(trust))["Role"]
        undo(iam.delete_role, **at)
        if statements:
            policy = document(*statements)
            iam.put_role_policy(**at, PolicyName="job", PolicyDocument=policy)
            undo(iam.delete_role_policy, **at, PolicyName="job")
        return Session(role["Arn"])

    return make


@pytest.fixture
def arn(s3tables, table):
    return s3tables.get_table(**table)["tableARN"]


@pytest.fixture
def file(s3tables, s3, table):
    """The boto3 arguments that address an object in the table's warehouse."""
    return split(put_metadata(s3, s3tables.get_table(**table)["warehouseLocation"]))


@pytest.fixture
def lake(s3):
    """The name of a general purpose bucket that holds one object, `private/plan`."""
    name = unique("acc-")
    s3.create_bucket(Bucket=name)
    s3.put_object(Bucket=name, Key="private/plan", Body=b"secret")
    yield name
    for entry in s3.list_objects_v2(Bucket=name).get("Contents", []):
        s3.delete_object(Bucket=name, Key=entry["Key"])
    s3.delete_bucket(Bucket=name)


def tableflow(lake):
    objects = f"arn:aws:s3:::{lake}/{TABLEFLOW}*"
    return allow("PutObject GetObject DeleteObject", objects, "s3")


def test_a_denial_names_the_caller_action_and_resource(assume, bucket):
    job = assume()
    caller = client("sts", **keys(job.credentials)).get_caller_identity()["Arn"]
    with denied() as caught:
        job.s3tables.get_table_bucket(tableBucketARN=bucket)
    assert caught.value.response["Error"]["Message"] == (
        f"User: {caller} is not authorized to perform: s3tables:GetTableBucket"
        f" on resource: {bucket} because no identity-based policy allows"
        " the s3tables:GetTableBucket action"
    )


def test_a_user_can_do_what_a_managed_policy_allows(undo, make_bucket, bucket):
    iam, at = client("iam"), {"UserName": unique("acc-")}
    policy = iam.create_policy(PolicyName=at["UserName"], PolicyDocument=document(allow("Get*", bucket)))["Policy"][
        "Arn"
    ]
    undo(iam.delete_policy, PolicyArn=policy)
    iam.create_user(**at)
    undo(iam.delete_user, **at)
    iam.attach_user_policy(**at, PolicyArn=policy)
    undo(iam.detach_user_policy, **at, PolicyArn=policy)
    key = iam.create_access_key(**at)["AccessKey"]
    undo(iam.delete_access_key, **at, AccessKeyId=key["AccessKeyId"])

    user = client("s3tables", **keys(key))
    assert user.get_table_bucket(tableBucketARN=bucket)["arn"] == bucket
    with denied():
        user.get_table_bucket(tableBucketARN=make_bucket())
    with denied():
        user.delete_table_bucket(tableBucketARN=bucket)


def test_each_operation_needs_its_own_action(assume, bucket, namespace, table, arn):
    reader = assume(allow("ListTables", bucket), allow("GetTable", arn)).s3tables
    with denied():
        reader.list_table_buckets()
    with denied():
        reader.create_table(**namespace, name="more", format="ICEBERG")
    with denied():
        reader.delete_table(**table)
    [listed] = reader.list_tables(**namespace)["tables"]
    assert listed["tableARN"] == reader.get_table(**table)["tableARN"] == arn


def test_a_table_is_matched_by_its_id_not_its_name(assume, bucket, table, arn):
    for resource in (arn, f"{bucket}/table/*", f"{bucket}/*"):
        assume(allow("GetTable", resource)).s3tables.get_table(**table)
    for resource in (bucket, f"{bucket}/table/{table['name']}"):
        job = assume(allow("GetTable", resource))
        with denied():
            job.s3tables.get_table(**table)


def test_a_denial_hides_whether_the_table_exists(assume, bucket, namespace):
    outsider, reader = assume(), assume(allow("GetTable", f"{bucket}/table/*"))
    with denied():
        outsider.s3tables.get_table(**namespace, name="missing")
    with fails("NotFoundException", 404):
        reader.s3tables.get_table(**namespace, name="missing")


def test_a_schema_at_creation_needs_put_table_data(assume, bucket, namespace):
    create = allow("CreateTable", bucket)
    creator = assume(create).s3tables
    writer = assume(create, allow("PutTableData", f"{bucket}/table/*")).s3tables
    at = {**namespace, "format": "ICEBERG"}
    metadata = {"iceberg": {"schema": {"fields": [{"name": "id", "type": "long"}]}}}
    creator.create_table(**at, name="bare")
    with fails("ForbiddenException", 403):
        creator.create_table(**at, name="refused", metadata=metadata)
    writer.create_table(**at, name="typed", metadata=metadata)


def test_the_warehouse_is_judged_by_table_actions(assume, arn, file):
    reader = assume(allow("GetTableData", arn)).s3
    writer = assume(allow("PutTableData", arn)).s3
    s3_admin = assume(allow("*", "*", "s3")).s3
    new = {**file, "Key": "data/new.parquet"}
    writer.put_object(**new, Body=b"rows")
    assert reader.get_object(**new)["Body"].read() == b"rows"
    for refused in (writer, s3_admin):
        with s3_denied():
            refused.get_object(**file)
    for refused in (reader, s3_admin):
        with s3_denied():
            refused.put_object(**file | {"Key": "data/more.parquet"}, Body=b"rows")


def test_a_rest_commit_needs_both_write_actions(assume, connect, bucket, namespace):
    events = connect(bucket).create_table((namespace["namespace"], "events"), SCHEMA)

    def load(actions):
        job = assume(allow(f"{LOAD} {actions}", [bucket, f"{bucket}/table/*"]))
        return connect(bucket, job.credentials).load_table(events.name())

    load("PutTableData UpdateTableMetadataLocation").append(rows(1))
    assert ids(load("")) == [1]
    for action in ("PutTableData", "UpdateTableMetadataLocation"):
        change = load(action).transaction().set_properties(changed="yes")
        with pytest.raises(ForbiddenError):
            change.commit_transaction()
    assert "changed" not in events.refresh().properties


def test_resource_policies_grant_access(assume, s3tables, bucket, table, arn, file):
    job, other = assume(), assume()
    policy = document(allow("GetTable", f"{bucket}/table/*", Principal=job.principal))
    s3tables.put_table_bucket_policy(tableBucketARN=bucket, resourcePolicy=policy)
    policy = document(allow("GetTableData", arn, Principal=job.principal))
    s3tables.put_table_policy(**table, resourcePolicy=policy)
    job.s3tables.get_table(**table)
    job.s3.get_object(**file)
    with denied():
        other.s3tables.get_table(**table)
    with s3_denied():
        other.s3.get_object(**file)


def test_a_deny_in_a_table_policy_wins(assume, s3tables, table, arn, file):
    job = assume(allow("*", "*"))
    policy = document(deny("DeleteTable GetTableData", arn, Principal=job.principal))
    s3tables.put_table_policy(**table, resourcePolicy=policy)
    with denied() as caught:
        job.s3tables.delete_table(**table)
    assert "with an explicit deny in a resource-based policy" in str(caught.value)
    with s3_denied():
        job.s3.get_object(**file)
    job.s3tables.get_table(**table)


def test_a_deny_in_a_bucket_policy_wins(assume, s3tables, bucket, table, arn):
    job = assume(allow("*", "*"))
    policy = document(allow("DeleteTable", arn, Principal=job.principal))
    s3tables.put_table_policy(**table, resourcePolicy=policy)
    policy = document(deny("DeleteTable", f"{bucket}/table/*", Principal=job.principal))
    s3tables.put_table_bucket_policy(tableBucketARN=bucket, resourcePolicy=policy)
    with denied():
        job.s3tables.delete_table(**table)
    job.s3tables.get_table(**table)


def test_namespace_condition(assume, s3tables, s3, bucket, table, file):
    payroll = {"tableBucketARN": bucket, "namespace": "hr", "name": "payroll"}
    s3tables.create_namespace(tableBucketARN=bucket, namespace=["hr"])
    s3tables.create_table(**payroll, format="ICEBERG")
    hidden = split(put_metadata(s3, s3tables.get_table(**payroll)["warehouseLocation"]))
    only = {"StringEquals": {"s3tables:namespace": table["namespace"]}}
    job = assume(allow("GetTable GetTableData", f"{bucket}/table/*", Condition=only))
    job.s3tables.get_table(**table)
    job.s3.get_object(**file)
    with denied():
        job.s3tables.get_table(**payroll)
    with s3_denied():
        job.s3.get_object(**hidden)


def test_tableflow_agent_stays_inside_its_prefix(assume, lake):
    agent = assume(tableflow(lake)).s3
    inside = {"Bucket": lake, "Key": f"{TABLEFLOW}events/data/0.parquet"}
    agent.upload_fileobj(io.BytesIO(bytes(9 << 20)), **inside)  # in parts
    agent.put_object(**inside, Body=b"rows")
    assert agent.get_object(**inside)["Body"].read() == b"rows"
    agent.delete_object(**inside)
    for operation in (agent.put_object, agent.get_object, agent.delete_object):
        for key in ("private/plan", "warpstream/_tableflow2/0.parquet"):
            with s3_denied():
                operation(Bucket=lake, Key=key)


def test_tableflow_batch_delete_is_judged_key_by_key(assume, s3, lake):
    agent, expired = assume(tableflow(lake)).s3, f"{TABLEFLOW}expired"
    agent.put_object(Bucket=lake, Key=expired, Body=b"rows")
    batch = {"Objects": [{"Key": expired}, {"Key": "private/plan"}]}
    [error] = agent.delete_objects(Bucket=lake, Delete=batch)["Errors"]
    assert (error["Key"], error["Code"]) == ("private/plan", "AccessDenied")
    [left] = s3.list_objects_v2(Bucket=lake)["Contents"]
    assert left["Key"] == "private/plan"


def test_tableflow_listing_is_granted_on_the_bucket_arn(assume, lake):
    on_objects = allow("ListBucket", f"arn:aws:s3:::{lake}/{TABLEFLOW}*", "s3")
    on_bucket = allow("ListBucket", f"arn:aws:s3:::{lake}", "s3")
    blind = assume(tableflow(lake), on_objects).s3
    lister = assume(tableflow(lake), on_bucket).s3
    with s3_denied():
        blind.list_objects_v2(Bucket=lake, Prefix=TABLEFLOW)
    assert lister.list_objects_v2(Bucket=lake)["KeyCount"] == 1
    # Only a caller who may list is told that a key is missing.
    with s3_denied():
        blind.get_object(Bucket=lake, Key=f"{TABLEFLOW}missing")
    with fails("NoSuchKey", 404):
        lister.get_object(Bucket=lake, Key=f"{TABLEFLOW}missing")


def test_tableflow_listing_can_be_limited_to_the_prefix(assume, lake):
    only = {"StringLike": {"s3:prefix": f"{TABLEFLOW}*"}}
    agent = assume(allow("ListBucket", f"arn:aws:s3:::{lake}", "s3", Condition=only)).s3
    assert agent.list_objects_v2(Bucket=lake, Prefix=TABLEFLOW)["KeyCount"] == 0
    for outside in ({}, {"Prefix": "private/"}, {"Prefix": "warpstream/"}):
        with s3_denied():
            agent.list_objects_v2(Bucket=lake, **outside)


def head_events(catalog, ns):
    """PyIceberg would test for existence by loading the table."""
    status = catalog._session.head(catalog.url(f"namespaces/{ns}/tables/events")).status_code
    if status == 403:
        raise ForbiddenError
    assert status == 204


REST_CALLS = {
    "ListNamespaces": lambda catalog, ns: catalog.list_namespaces(),
    "CreateNamespace": lambda catalog, ns: catalog.create_namespace("new"),
    "GetNamespace": lambda catalog, ns: catalog.load_namespace_properties(ns),
    "DeleteNamespace": lambda catalog, ns: catalog.drop_namespace("empty"),
    "ListTables": lambda catalog, ns: catalog.list_tables(ns),
    "CreateTable PutTableData": lambda catalog, ns: catalog.create_table((ns, "new"), SCHEMA),
    "GetTableMetadataLocation GetTableData": lambda catalog, ns: catalog.load_table((ns, "events")),
    "GetTable": head_events,
    "DeleteTable": lambda catalog, ns: catalog.purge_table((ns, "events")),
}


@pytest.mark.parametrize("actions", REST_CALLS)
def test_a_rest_call_needs_exactly_its_actions(assume, connect, bucket, catalog, namespace, actions):
    ns = namespace["namespace"]
    catalog.create_namespace("empty")
    catalog.create_table((ns, "events"), SCHEMA)

    def call(*statements):
        REST_CALLS[actions](connect(bucket, assume(*statements).credentials), ns)

    for action in actions.split():
        with pytest.raises(ForbiddenError):
            call(allow("*", "*"), deny(action, "*"))
    call(allow(f"GetTableBucket {actions}", [bucket, f"{bucket}/table/*"]))


def test_opening_a_catalog_and_renaming_have_actions_too(assume, connect, bucket, catalog, namespace):
    events = catalog.create_table((namespace["namespace"], "events"), SCHEMA)

    def without(action):
        return connect(bucket, assume(allow("*", "*"), deny(action, "*")).credentials)

    with pytest.raises(ForbiddenError):
        without("GetTableBucket")
    with pytest.raises(ForbiddenError):
        without("RenameTable").rename_table(events.name(), (namespace["namespace"], "old"))
    assert catalog.table_exists(events.name())
