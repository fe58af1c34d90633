"""The signatures that only S3 has: on chunks, on trailers and on browser forms."""

import base64
import hashlib
import zlib

import boto3
import pytest
import requests
from botocore.auth import SigV4Auth
from botocore.awsrequest import AWSRequest
from botocore.config import Config
from botocore.credentials import Credentials

from support import ENDPOINT, KEY, REGION, SECRET, unique

pytestmark = pytest.mark.enforced

DATA = bytes(range(256)) * 64


@pytest.fixture
def lake(s3):
    name = unique("signed-")
    s3.create_bucket(Bucket=name)
    return name


def sha256(data):
    return hashlib.sha256(data).hexdigest()


def put_in_signed_chunks(url, tamper):
    headers = {
        "x-amz-content-sha256": "STREAMING-AWS4-HMAC-SHA256-PAYLOAD-TRAILER",
        "x-amz-decoded-content-length": str(len(DATA)),
        "x-amz-trailer": "x-amz-checksum-crc32",
    }
    request, auth = AWSRequest("PUT", url, headers=headers), SigV4Auth(Credentials(KEY, SECRET), "s3", REGION)
    auth.add_auth(request)
    signatures = [request.headers["Authorization"].rpartition("=")[2]]

    def sign(kind, *hashes):
        scope = [request.context["timestamp"], auth.credential_scope(request)]
        signatures.append(
            auth.signature("\n".join([f"AWS4-HMAC-SHA256-{kind}", *scope, signatures[-1], *hashes]), request)
        )
        return signatures[-1].encode()

    def start(chunk):
        return b"%x;chunk-signature=%s\r\n" % (len(chunk), sign("PAYLOAD", sha256(b""), sha256(chunk)))

    trailer = b"x-amz-checksum-crc32:" + base64.b64encode(zlib.crc32(DATA).to_bytes(4))
    body = b"".join(start(chunk) + chunk + b"\r\n" for chunk in (DATA[:8192], DATA[8192:])) + start(b"")
    body += b"%s\r\nx-amz-trailer-signature:%s\r\n\r\n" % (trailer, sign("TRAILER", sha256(trailer + b"\n")))
    return requests.put(url, data=tamper(body), headers=dict(request.headers), timeout=30)


def test_chunks_and_trailers_must_be_the_signed_ones(s3, lake):
    url = f"{ENDPOINT}/{lake}/file"
    for old, new in [(b"ABC", b"abc"), (b"crc32:", b"crc32:A"), (b";chunk-signature", b";note")]:
        reply = put_in_signed_chunks(url, lambda body, old=old, new=new: body.replace(old, new, 1))
        assert (reply.status_code, "SignatureDoesNotMatch" in reply.text) == (403, True), old
    assert s3.list_objects_v2(Bucket=lake)["KeyCount"] == 0
    assert put_in_signed_chunks(url, lambda body: body).status_code == 200
    assert s3.get_object(Bucket=lake, Key="file")["Body"].read() == DATA


@pytest.mark.parametrize("version", ["s3", "s3v4"])
def test_a_form_acts_as_its_signer(s3, lake, version):
    def form(key, secret):
        keys = {"aws_access_key_id": key, "aws_secret_access_key": secret}
        signer = boto3.client("s3", endpoint_url=ENDPOINT, config=Config(signature_version=version), **keys)
        return signer.generate_presigned_post(lake, "file")["fields"]

    def post(fields):
        return requests.post(f"{ENDPOINT}/{lake}", data=fields, files={"file": DATA}, timeout=30)

    assert "SignatureDoesNotMatch" in post(form(KEY, "wrong")).text
    assert "AccessDenied" in post(form("111111111111", SECRET)).text
    assert "AccessDenied" in post({"key": "file"}).text
    assert post(form(KEY, SECRET)).status_code == 204
    assert s3.get_object(Bucket=lake, Key="file")["Body"].read() == DATA


@pytest.mark.parametrize("version", ["s3", "s3v4"])
def test_a_presigned_url_serves_a_browser_from_its_preflight_on(s3, lake, version):
    signer = boto3.client("s3", endpoint_url=ENDPOINT, config=Config(signature_version=version))
    rule = {"AllowedOrigins": ["http://app.test"], "AllowedMethods": ["PUT"]}
    s3.put_bucket_cors(Bucket=lake, CORSConfiguration={"CORSRules": [rule]})
    url, page = (
        signer.generate_presigned_url("put_object", {"Bucket": lake, "Key": "file"}),
        {"Origin": "http://app.test"},
    )
    assert (
        requests.options(url, headers={**page, "Access-Control-Request-Method": "PUT"}, timeout=30).status_code == 200
    )
    assert requests.put(url, data=DATA, headers=page, timeout=30).status_code == 200
    listing = requests.get(signer.generate_presigned_url("list_objects", {"Bucket": lake}), timeout=30)
    assert "<Key>file</Key>" in listing.text
