import os
import subprocess

import pytest

from support import isolate_clients


def pytest_configure():
    # Each test names its own server; a client that forgets to finds nobody here.
    isolate_clients("http://127.0.0.1:9")


@pytest.fixture(scope="session")
def binary():
    return os.environ["GROWLER_BIN"]


@pytest.fixture(scope="session")
def run_quickstart(pytestconfig):
    """Runs the README's example against a URL, as the client suites do."""

    def run(url):
        command = ["pytest", "-q", "test_examples.py::test_python[quickstart.py]"]
        suites = pytestconfig.rootpath.parent / "clients"
        subprocess.run(command, cwd=suites, env={**os.environ, "AWS_ENDPOINT_URL": url}, check=True)

    return run
