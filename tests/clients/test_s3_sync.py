"""rclone and s5cmd carry a tree to S3 and back."""

import os
import random
import subprocess

import pytest

from support import ENDPOINT, KEY, REGION, SECRET, unique

RCLONE_REMOTE = {
    "TYPE": "s3",
    "PROVIDER": "Other",
    "ENDPOINT": ENDPOINT,
    "REGION": REGION,
    "ACCESS_KEY_ID": KEY,
    "SECRET_ACCESS_KEY": SECRET,
    "UPLOAD_CUTOFF": "6M",
}


def run(folder, *command):
    remote = {f"RCLONE_CONFIG_LAKE_{name}": value for name, value in RCLONE_REMOTE.items()}
    env = {**os.environ, **remote, "HOME": str(folder), "RCLONE_CONFIG": os.devnull}
    done = subprocess.run(command, env=env, capture_output=True, text=True, timeout=120, check=False)
    assert done.returncode == 0, done.stderr


def rclone(folder, bucket, *, upward):
    ends = [str(folder), f"lake:{bucket}/tree"]
    once = ["--retries=1", "--low-level-retries=1", "--s3-force-path-style"]
    run(folder.parent, "rclone", "sync", "--checksum", *once, *(ends if upward else reversed(ends)))


def s5cmd(folder, bucket, *, upward):
    remote = f"s3://{bucket}/tree/"
    ends = [f"{folder}/", remote] if upward else [f"{remote}*", f"{folder}/"]
    options = ["--endpoint-url", ENDPOINT, "--retry-count=0"]
    run(folder.parent, "s5cmd", *options, "sync", "--delete", "--part-size=5", *ends)


def files(folder):
    return {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize("sync", [rclone, s5cmd])
def test_a_tree_goes_up_and_comes_back(sync, s3, tmp_path):
    bucket, source, copy = unique("sync-"), tmp_path / "source", tmp_path / "copy"
    s3.create_bucket(Bucket=bucket)
    sizes = {"empty": 0, "a b/c+d%2F.txt": 10, "día/日本.bin": 70_000, "deep/er/in-parts.bin": 11 << 20, "gone": 1}
    for name, size in sizes.items():
        (source / name).parent.mkdir(parents=True, exist_ok=True)
        (source / name).write_bytes(random.Random(size).randbytes(size))
    copy.mkdir()

    for _ in range(2):
        sync(source, bucket, upward=True)
        listed = s3.list_objects_v2(Bucket=bucket)["Contents"]
        assert {entry["Key"] for entry in listed} == {f"tree/{name}" for name in files(source)}
        sync(copy, bucket, upward=False)
        assert files(copy) == files(source)
        (source / "gone").unlink(missing_ok=True)
        (source / "empty").write_bytes(b"no longer")
    assert s3.head_object(Bucket=bucket, Key="tree/deep/er/in-parts.bin")["ETag"].endswith('-3"')
