from stacks import UPDATED_TAGS
from support import fails, keys

UPDATES = 6


def created(stack):
    assert "Status" not in stack.client("s3").get_bucket_versioning(Bucket=stack.name)


def updated(stack):
    at = {"Bucket": stack.name}
    tags = stack.client("s3").get_bucket_tagging(**at)["TagSet"]
    assert {tag["Key"]: tag["Value"] for tag in tags} == UPDATED_TAGS
    role = stack.client("iam").get_role(RoleName=stack.name)["Role"]
    session = stack.client("sts").assume_role(RoleArn=role["Arn"], RoleSessionName="agent")
    agent = stack.client("s3", **keys(session["Credentials"]))
    prefix = "warpstream/_tableflow/"
    for name in ("live", "expired"):
        agent.put_object(**at, Key=prefix + name, Body=b"rows")
    agent.delete_object(**at, Key=prefix + "expired")
    [listed] = agent.list_objects_v2(**at, Prefix=prefix)["Contents"]
    assert agent.get_object(**at, Key=listed["Key"])["Body"].read() == b"rows"


def drift(stack):
    stack.client("iam").delete_role_policy(RoleName=stack.name, PolicyName="list")
    stack.client("s3").delete_public_access_block(Bucket=stack.name)
    return {"aws_iam_role_policy.this": "create", "aws_s3_bucket_public_access_block.this": "create"}


def destroyed(stack):
    with fails("404", 404):
        stack.client("s3").head_bucket(Bucket=stack.name)
    with fails("NoSuchEntity", 404):
        stack.client("iam").get_role(RoleName=stack.name)
