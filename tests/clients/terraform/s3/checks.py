from support import fails

UPDATES = 16
NOT_STORED = ("content", "checksum_algorithm")


def created(stack):
    assert stack.outputs["read"] == {
        "region": "eu-west-1",
        "statements": 1,
        "body": "first",
        "metadata": {"author": "terraform"},
        "listed": ["copy.txt", "pages/"],
    }


def updated(stack):
    assert stack.outputs["read"]["body"] == "second"
    [_, scratch] = stack.client("s3").get_bucket_lifecycle_configuration(Bucket=stack.name)["Rules"]
    assert scratch["Transitions"] == [{"Days": 60, "StorageClass": "STANDARD_IA"}]


def drift(stack):
    s3, private, site = stack.client("s3"), stack.name, stack.ids["aws_s3_bucket.site"]
    s3.put_bucket_tagging(Bucket=private, Tagging={"TagSet": [{"Key": "env", "Value": "edited"}]})
    s3.put_bucket_accelerate_configuration(Bucket=private, AccelerateConfiguration={"Status": "Enabled"})
    s3.delete_bucket_policy(Bucket=private)
    s3.delete_bucket_cors(Bucket=site)
    s3.delete_object(Bucket=site, Key="copy.txt")
    return {
        "aws_s3_bucket.this": "update",
        "aws_s3_bucket_accelerate_configuration.this": "update",
        "aws_s3_bucket_policy.this": "create",
        "aws_s3_bucket_cors_configuration.this": "create",
        "aws_s3_object_copy.this": "create",
    }


def before_destroy(stack):
    """`force_destroy` has to get past retained versions, a legal hold, a delete marker and an open upload."""
    s3, at = stack.client("s3"), {"Bucket": stack.name}
    for key in ("twice", "twice", "a//b & <c>"):
        s3.put_object(**at, Key=key, Body=b"rows")
    s3.put_object(**at, Key="held", Body=b"rows", ObjectLockLegalHoldStatus="ON")
    # After lifting a hold, the provider deletes without bypassing retention.
    s3.put_object_retention(**at, Key="held", Retention={}, BypassGovernanceRetention=True)
    s3.delete_object(**at, Key="twice")
    s3.create_multipart_upload(**at, Key="unfinished")
    s3.put_object(Bucket=stack.ids["aws_s3_bucket.site"], Key="unmanaged", Body=b"rows")


def destroyed(stack):
    for bucket in (stack.name, stack.ids["aws_s3_bucket.site"]):
        with fails("404", 404):
            stack.client("s3").head_bucket(Bucket=bucket)
