"""The Terraform AWS provider: apply, converge, update, converge, import, destroy."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest

from support import ENDPOINT, client, fails, keys, unique

CONFIGS = Path(__file__).parent / "terraform"
UPDATED_TAGS = {"env": "prod", "tier": "gold"}


def same(attribute, imported, configured):
    if attribute == "resource_policy":  # AWS returns policies minified
        return json.loads(imported) == json.loads(configured)
    return imported == configured or attribute == "force_destroy"  # not stored in AWS


class Terraform:
    """One configuration: every resource is named `this` and listed in output `ids`."""

    def __init__(self, directory, config, **variables):
        self.directory, self.name = directory, unique("acc-")
        self.variables = {"name": self.name, "updated": False, **variables}
        shutil.copy(CONFIGS / "common.tf", directory)
        shutil.copy(CONFIGS / config / "main.tf", directory)
        self.run("init", f"-plugin-dir={Path(os.environ['TF_PLUGIN_DIR']).resolve()}")

    def run(self, command, *arguments):
        (self.directory / "terraform.tfvars.json").write_text(json.dumps(self.variables))
        # S3 Control calls go to <account id>.<endpoint host>, which has no DNS entry.
        # Naming the endpoint as the proxy delivers them, and keeps all others local.
        proxies = {"HTTP_PROXY": ENDPOINT, "HTTPS_PROXY": ENDPOINT}
        done = subprocess.run(
            ["terraform", command, "-no-color", *arguments],
            cwd=self.directory,
            env={**os.environ, **proxies, "TF_INPUT": "0"},
            capture_output=True,
            text=True,
            timeout=300,
            check=False,
        )
        if done.returncode:
            output = done.stdout[-4000:] + done.stderr
            pytest.fail(f"terraform {command}: exit {done.returncode}\n{output}", False)
        return done.stdout

    def converge(self):
        """Apply, require an empty plan afterwards, and return the apply's output."""
        output = self.run("apply", "-auto-approve")
        self.run("plan", "-detailed-exitcode")
        return output

    def create(self):
        self.converge()
        outputs = json.loads(self.run("output", "-json"))
        self.ids = outputs["ids"]["value"]

    def update(self, changed):
        self.variables["updated"] = True
        assert f" 0 added, {changed} changed, 0 destroyed" in self.converge()

    def reimport(self):
        """Import everything into a second, empty state; nothing may differ.

        The first state is kept for destroy: the provider does not import a
        replication configuration's version token and cannot delete without it.
        """
        blocks = [{"to": f"{kind}.this", "id": id_} for kind, id_ in self.ids.items()]
        imports = self.directory / "import.tf.json"
        imports.write_text(json.dumps({"import": blocks}))
        output = self.run("plan", "-state=empty.tfstate", "-out=import.plan")
        assert f"{len(blocks)} to import, 0 to add" in output
        plan = json.loads(self.run("show", "-json", "import.plan"))
        for resource in plan["resource_changes"]:
            if resource["mode"] == "managed":
                before, after = (resource["change"][at] for at in ("before", "after"))
                for name, value in after.items():
                    assert same(name, before[name], value), (resource["address"], name)
        imports.unlink()

    def destroy(self):
        output = self.run("destroy", "-auto-approve")
        assert f"Resources: {len(self.ids)} destroyed" in output


def test_s3tables(s3tables, tmp_path):
    terraform = Terraform(tmp_path, "s3tables")
    terraform.create()
    terraform.update(changed=5)

    bucket = terraform.ids["aws_s3tables_table_bucket"]
    table = {"tableBucketARN": bucket, "namespace": "analytics", "name": "events"}
    key = client("kms").describe_key(KeyId=terraform.ids["aws_kms_key"])["KeyMetadata"]
    encryption = s3tables.get_table_bucket_encryption(tableBucketARN=bucket)
    assert encryption["encryptionConfiguration"]["kmsKeyArn"] == key["Arn"]
    for arn in (bucket, s3tables.get_table(**table)["tableARN"]):
        assert s3tables.list_tags_for_resource(resourceArn=arn)["tags"] == UPDATED_TAGS
    assert "GetTableData" in s3tables.get_table_policy(**table)["resourcePolicy"]

    terraform.reimport()
    terraform.destroy()
    with fails("NotFoundException", 404):
        s3tables.get_table_bucket(tableBucketARN=bucket)
    key = client("kms").describe_key(KeyId=key["Arn"])["KeyMetadata"]
    assert key["KeyState"] == "PendingDeletion"


def test_s3tables_replication(s3tables, make_bucket, table, tmp_path):
    source, replicas = make_bucket(), [make_bucket(), make_bucket()]
    table_arn = s3tables.get_table(**table)["tableARN"]
    terraform = Terraform(
        tmp_path,
        "replication",
        source_bucket_arn=source,
        source_table_arn=table_arn,
        replica_arns=replicas,
    )
    terraform.create()
    terraform.update(changed=2)

    rules = [{"destinations": [{"destinationTableBucketARN": replicas[1]}]}]
    for got in (
        s3tables.get_table_bucket_replication(tableBucketARN=source),
        s3tables.get_table_replication(tableArn=table_arn),
    ):
        assert got["configuration"]["rules"] == rules

    terraform.reimport()
    terraform.destroy()
    with fails("NotFoundException", 404):
        s3tables.get_table_bucket_replication(tableBucketARN=source)


def test_tableflow(s3, tmp_path):
    terraform = Terraform(tmp_path, "tableflow")
    at = {"Bucket": terraform.name}
    terraform.create()
    assert "Status" not in s3.get_bucket_versioning(**at)
    terraform.update(changed=6)

    tags = s3.get_bucket_tagging(**at)["TagSet"]
    assert {tag["Key"]: tag["Value"] for tag in tags} == UPDATED_TAGS
    role = client("iam").get_role(RoleName=terraform.name)["Role"]
    session = client("sts").assume_role(RoleArn=role["Arn"], RoleSessionName="agent")
    agent = client("s3", **keys(session["Credentials"]))
    prefix = "warpstream/_tableflow/"
    for name in ("live", "expired"):
        agent.put_object(**at, Key=prefix + name, Body=b"rows")
    agent.delete_object(**at, Key=prefix + "expired")
    [listed] = agent.list_objects_v2(**at, Prefix=prefix)["Contents"]
    assert agent.get_object(**at, Key=listed["Key"])["Body"].read() == b"rows"

    terraform.reimport()
    terraform.destroy()
    with fails("404", 404):
        s3.head_bucket(**at)
    with fails("NoSuchEntity", 404):
        client("iam").get_role(RoleName=terraform.name)
