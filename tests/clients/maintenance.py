"""Runs growler's table maintenance, and reads its report."""

import json
import urllib.request

import botocore.session
from botocore.auth import SigV4Auth
from botocore.awsrequest import AWSRequest

from support import ENDPOINT, REGION, client, unique

JOBS = ("icebergCompaction", "icebergSnapshotManagement", "icebergUnreferencedFileRemoval")
TWO_WEEKS = 14 * 24


def maintain(arn, hours=0, endpoint=ENDPOINT):
    """Run a table's jobs as if `hours` had passed; return its report."""
    body = json.dumps({"tableARN": arn, "advanceHours": hours}).encode()
    request = AWSRequest("POST", f"{endpoint}/_floci/s3tables/maintenance", data=body)
    SigV4Auth(botocore.session.Session().get_credentials(), "s3tables", REGION).add_auth(request)
    with urllib.request.urlopen(urllib.request.Request(request.url, body, dict(request.headers))) as reply:
        [report] = json.load(reply)["tables"]
    return report


def succeed(arn, hours=0, endpoint=ENDPOINT):
    """As `maintain`, and require that every job succeeds."""
    report = maintain(arn, hours, endpoint)
    assert [report[job]["status"] for job in JOBS] == ["Successful"] * 3, report
    return report


def progress(endpoint):
    with urllib.request.urlopen(f"{endpoint}/_floci/s3tables/maintenance") as reply:
        return json.load(reply)


def arn_of(s3tables, namespace, name="t"):
    return s3tables.get_table(**namespace, name=name)["tableARN"]


def replicate(s3tables, arn, destination):
    """Replicate a table to a bucket, as a role that may do anything there."""
    rule = {"destinations": [{"destinationTableBucketARN": destination}]}
    s3tables.put_table_replication(tableArn=arn, configuration={"role": replication_role(), "rules": [rule]})


def replication_role():
    def allow(**statement):
        return json.dumps({"Version": "2012-10-17", "Statement": [{"Effect": "Allow", **statement}]})

    iam, name = client("iam"), unique("replication-")
    trust = allow(Action="sts:AssumeRole", Principal={"Service": "replication.s3tables.amazonaws.com"})
    role = iam.create_role(RoleName=name, AssumeRolePolicyDocument=trust)["Role"]["Arn"]
    iam.put_role_policy(RoleName=name, PolicyName="tables", PolicyDocument=allow(Action="s3tables:*", Resource="*"))
    return role
