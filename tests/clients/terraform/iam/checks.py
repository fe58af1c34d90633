from support import fails, keys

UPDATES = 11
NOT_STORED = ("force_detach_policies",)


def created(stack):
    name, user = stack.name, stack.client("sts", **keys(stack.outputs["key"])).get_caller_identity()
    role = f"arn:aws:iam::{user['Account']}:role/{name}/{name}"
    assert stack.outputs["read"] == {
        "user": user["Arn"],
        "users": [name],
        "keys": [stack.ids["aws_iam_access_key"]],
        "members": [name],
        "role": role,
        "roles": [name],
        "profiles": [name],
        "oidc": stack.ids["aws_iam_openid_connect_provider"],
        "alias": name,
        "issuer": role,
        "decisions": {"s3:GetObject": "allowed", "s3:DeleteObject": "implicitDeny"},
    }


def updated(stack):
    iam = stack.client("iam")
    assert iam.get_policy(PolicyArn=stack.ids["aws_iam_policy"])["Policy"]["DefaultVersionId"] == "v2"
    assert iam.get_user(UserName=stack.name)["User"]["Path"] == f"/{stack.name}/"
    assert "PermissionsBoundary" not in iam.get_role(RoleName=stack.name)["Role"]


def drift(stack):
    iam, name, policy = stack.client("iam"), stack.name, stack.ids["aws_iam_policy"]
    iam.set_default_policy_version(PolicyArn=policy, VersionId="v1")
    iam.detach_user_policy(UserName=name, PolicyArn=policy)
    iam.update_access_key(UserName=name, AccessKeyId=stack.ids["aws_iam_access_key"], Status="Active")
    iam.remove_role_from_instance_profile(InstanceProfileName=name, RoleName=name)
    everything = '{"Version": "2012-10-17", "Statement": {"Effect": "Allow", "Action": "*", "Resource": "*"}}'
    iam.put_role_policy(RoleName=name, PolicyName="extra", PolicyDocument=everything)
    return {
        "aws_iam_policy.this": "update",
        "aws_iam_user_policy_attachment.this": "create",
        "aws_iam_access_key.this": "update",
        "aws_iam_instance_profile.this": "update",
        "aws_iam_role_policies_exclusive.this": "update",
    }


def before_destroy(stack):
    """Only `force_destroy` and `force_detach_policies` can remove these."""
    iam = stack.client("iam")
    iam.create_access_key(UserName=stack.name)
    iam.attach_role_policy(RoleName=stack.name, PolicyArn="arn:aws:iam::aws:policy/ReadOnlyAccess")


def destroyed(stack):
    iam = stack.client("iam")
    for read, name in ((iam.get_user, "UserName"), (iam.get_role, "RoleName"), (iam.get_group, "GroupName")):
        with fails("NoSuchEntity", 404):
            read(**{name: stack.name})
