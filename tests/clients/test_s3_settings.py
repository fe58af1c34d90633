"""Every setting of a bucket reads back as boto3 wrote it, and has AWS's answer while it is unset."""

import pytest
from botocore.exceptions import ClientError

from support import fails, unique

TAG = {"Key": "team", "Value": "a b"}
BOTH = {"And": {"Prefix": "logs/", "Tags": [TAG]}}
TARGET = "settings-target"
TARGET_ARN = f"arn:aws:s3:::{TARGET}"
LIFECYCLE = {
    "ID": "tidy",
    "Status": "Enabled",
    "Filter": BOTH,
    "Expiration": {"Days": 400},
    "Transitions": [{"Days": 30, "StorageClass": "STANDARD_IA"}, {"Days": 90, "StorageClass": "GLACIER"}],
    "NoncurrentVersionExpiration": {"NoncurrentDays": 7, "NewerNoncurrentVersions": 2},
}
REPLICATION = {
    "ID": "all",
    "Priority": 1,
    "Status": "Enabled",
    "Filter": {"Prefix": ""},
    "Destination": {"Bucket": TARGET_ARN, "StorageClass": "GLACIER"},
    "DeleteMarkerReplication": {"Status": "Disabled"},
}
WEBSITE = {
    "IndexDocument": {"Suffix": "index.html"},
    "RoutingRules": [{"Condition": {"KeyPrefixEquals": "a&b/"}, "Redirect": {"ReplaceKeyWith": "<c>"}}],
}
FUNCTION = {
    "Id": "resize",
    "LambdaFunctionArn": "arn:aws:lambda:us-east-1:000000000000:function:resize",
    "Events": ["s3:ObjectCreated:*"],
    "Filter": {"Key": {"FilterRules": [{"Name": "Suffix", "Value": ".png"}]}},
}

# The name in the operations, the member that carries it, its value, and the code or the value when it is unset.
SETTINGS = [
    (
        "cors",
        "CORSConfiguration",
        {"CORSRules": [{"ID": "web", "AllowedMethods": ["GET", "PUT"], "AllowedOrigins": ["*"]}]},
        "NoSuchCORSConfiguration",
    ),
    ("tagging", "Tagging", {"TagSet": [TAG]}, "NoSuchTagSet"),
    ("website", "WebsiteConfiguration", WEBSITE, "NoSuchWebsiteConfiguration"),
    ("lifecycle_configuration", "LifecycleConfiguration", {"Rules": [LIFECYCLE]}, "NoSuchLifecycleConfiguration"),
    (
        "replication",
        "ReplicationConfiguration",
        {"Role": "arn:aws:iam::000000000000:role/copy", "Rules": [REPLICATION]},
        "ReplicationConfigurationNotFoundError",
    ),
    ("logging", "BucketLoggingStatus", {"LoggingEnabled": {"TargetBucket": TARGET, "TargetPrefix": "log/"}}, {}),
    ("accelerate_configuration", "AccelerateConfiguration", {"Status": "Enabled"}, {}),
    ("request_payment", "RequestPaymentConfiguration", {"Payer": "Requester"}, {"Payer": "BucketOwner"}),
    (
        "notification_configuration",
        "NotificationConfiguration",
        {"LambdaFunctionConfigurations": [FUNCTION], "EventBridgeConfiguration": {}},
        {},
    ),
    (
        "ownership_controls",
        "OwnershipControls",
        {"Rules": [{"ObjectOwnership": "ObjectWriter"}]},
        {"Rules": [{"ObjectOwnership": "BucketOwnerEnforced"}]},
    ),
]
LISTED = {
    "analytics": {"Filter": BOTH, "StorageClassAnalysis": {}},
    "metrics": {"Filter": {"Tag": TAG}},
    "intelligent_tiering": {"Status": "Enabled", "Tierings": [{"Days": 90, "AccessTier": "ARCHIVE_ACCESS"}]},
    "inventory": {
        "Destination": {"S3BucketDestination": {"Bucket": TARGET_ARN, "Format": "CSV", "Encryption": {"SSES3": {}}}},
        "IsEnabled": True,
        "IncludedObjectVersions": "All",
        "OptionalFields": ["Size", "ETag"],
        "Schedule": {"Frequency": "Daily"},
    },
}


@pytest.fixture
def at(s3):
    """The boto3 arguments that address a new versioned bucket."""
    name = unique("settings-")
    for bucket in (TARGET, name):
        s3.create_bucket(Bucket=bucket)
        s3.put_bucket_versioning(Bucket=bucket, VersioningConfiguration={"Status": "Enabled"})
    return {"Bucket": name}


@pytest.mark.parametrize(("name", "member", "value", "unset"), SETTINGS, ids=[row[0] for row in SETTINGS])
def test_a_setting_reads_back(s3, at, name, member, value, unset):
    def read():
        try:
            reply = getattr(s3, f"get_bucket_{name}")(**at)
        except ClientError as error:
            assert error.response["ResponseMetadata"]["HTTPStatusCode"] == 404
            return error.response["Error"]["Code"]
        for other in ("ResponseMetadata", "TransitionDefaultMinimumObjectSize"):
            reply.pop(other, None)
        return reply.get(member, reply)

    assert read() == unset
    getattr(s3, f"put_bucket_{name}")(**at, **{member: value})
    assert read() == value
    if isinstance(unset, str):
        getattr(s3, f"delete_bucket_{name.removesuffix('_configuration')}")(**at)
        assert read() == unset


@pytest.mark.parametrize("name", LISTED)
def test_settings_with_ids_read_back_in_pages(s3, at, name):
    member = f"{name.title().replace('_', '')}Configuration"
    put, get, delete = (getattr(s3, f"{verb}_bucket_{name}_configuration") for verb in ("put", "get", "delete"))
    page = getattr(s3, f"list_bucket_{name}_configurations")
    values = [{"Id": f"id-{number:03}", **LISTED[name]} for number in range(101)]
    for value in values:
        put(**at, Id=value["Id"], **{member: value})
    first = page(**at)
    second = page(**at, ContinuationToken=first["NextContinuationToken"])
    assert first[f"{member}List"] + second[f"{member}List"] == values
    assert (first["IsTruncated"], second["IsTruncated"]) == (True, False)

    assert get(**at, Id="id-000")[member] == values[0]
    delete(**at, Id="id-000")
    for operation in (get, delete):
        with fails("NoSuchConfiguration", 404):
            operation(**at, Id="id-000")
