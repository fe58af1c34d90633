from support import fails

UPDATES = 5
NOT_STORED = ("bypass_policy_lockout_safety_check", "deletion_window_in_days", "retire_on_delete")


def created(stack):
    read = stack.outputs["read"]
    assert read["plaintext"] == "kept secret"
    assert (read["key"]["key_state"], read["key"]["key_spec"]) == ("Enabled", "SYMMETRIC_DEFAULT")
    assert read["public_key"].startswith("-----BEGIN PUBLIC KEY-----")
    assert stack.client("kms").describe_key(KeyId=read["of_s3"])["KeyMetadata"]["KeyManager"] == "AWS"


def updated(stack):
    kms = stack.client("kms")
    assert kms.get_key_rotation_status(KeyId=stack.ids["aws_kms_key"])["RotationPeriodInDays"] == 180
    assert kms.describe_key(KeyId=stack.ids["aws_kms_alias"])["KeyMetadata"]["MultiRegion"]
    with fails("DisabledException", 400):
        kms.generate_mac(KeyId=stack.ids["aws_kms_key.hmac"], Message=b"text", MacAlgorithm="HMAC_SHA_256")


def drift(stack):
    kms = stack.client("kms")
    kms.enable_key(KeyId=stack.ids["aws_kms_key.hmac"])
    kms.delete_alias(AliasName=stack.ids["aws_kms_alias"])
    kms.disable_key_rotation(KeyId=stack.ids["aws_kms_key"])
    return {"aws_kms_key.hmac": "update", "aws_kms_alias.this": "create", "aws_kms_key.this": "update"}


def destroyed(stack):
    kms = stack.client("kms")
    for key in ("aws_kms_key", "aws_kms_key.signing", "aws_kms_key.hmac"):
        assert kms.describe_key(KeyId=stack.ids[key])["KeyMetadata"]["KeyState"] == "PendingDeletion"
    with fails("NotFoundException", 400):
        kms.describe_key(KeyId=stack.ids["aws_kms_alias"])
