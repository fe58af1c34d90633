"""Each engine's program in examples/, run as a user runs it. test_spark.py runs Spark's."""

import os
import shutil
import subprocess
import sys
from datetime import datetime

import duckdb
import pytest

from engines import DUCKDB_EXTENSIONS, EXAMPLES
from support import ids, rows


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    """A home folder that already holds the extensions that DuckDB would download."""
    folder = tmp_path_factory.mktemp("home")
    with duckdb.connect(config={"extension_directory": str(folder / ".duckdb/extensions")}) as db:
        for extension in DUCKDB_EXTENSIONS:
            db.install_extension(extension)
    return folder


def output(home, *command):
    variables = {**os.environ, "HOME": str(home)}
    done = subprocess.run(command, cwd=home, env=variables, capture_output=True, text=True, timeout=300, check=False)
    assert done.returncode == 0, done.stderr
    return done.stdout.splitlines()


PRINTS = {
    "quickstart.py": ["[('/', 16.0), ('/docs', 48.0)]"],
    "unknown_commit.py": [
        "unknown state: the commit is there, so no retry",
        "unknown state: the commit is not there, so retry",
        "ids: [1, 2]",
    ],
    "with_duckdb.py": ["[(1, 30), (2, 50)]"],
    "with_polars.py": ["[('Lima', 45), ('Oslo', 40)]"],
    "with_pyiceberg.py": [
        "now: {'id': [1, 2, 3], 'total': [30, 50, 10], 'coupon': [None, None, None]}",
        "at first: {'id': [1, 2], 'total': [30, 45]}",
    ],
}


@pytest.mark.parametrize("example", PRINTS)
def test_python(home, example):
    assert output(home, sys.executable, EXAMPLES / example) == PRINTS[example]


def test_javascript(s3tables, connect, tmp_path):
    # `import` looks for packages beside the program, and not in NODE_PATH.
    (tmp_path / "node_modules").symlink_to(os.environ["NODE_PATH"])
    program = shutil.copy(EXAMPLES / "with_javascript.mjs", tmp_path)
    printed = dict(line.split(": ", 1) for line in output(tmp_path, "node", program))

    arn = printed.pop("bucket")
    shown = s3tables.get_table(tableBucketARN=arn, namespace="sales", name="orders")
    assert abs(datetime.fromisoformat(printed.pop("created")) - shown["createdAt"]).total_seconds() <= 0.001
    assert printed == {
        "table": "sales orders ICEBERG",
        "compaction": "Not_Yet_Run",
        "stale token": "Provided version token does not match the table version token.",
    }
    orders = connect(arn).load_table("sales.orders")
    assert orders.properties["writer"] == "javascript"
    orders.append(rows(1))
    assert ids(orders.refresh()) == [1]
