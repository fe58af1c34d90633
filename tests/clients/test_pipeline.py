"""examples/pipeline.py, run as a user runs it."""

import hmac
import sys

from engines import EXAMPLES
from test_examples import output


def test_uploads_become_rows(tmp_path):
    ada, bob = (hmac.digest(b"pepper", name, "sha256").hex()[:8] for name in (b"ada", b"bob"))
    rows = sorted([(ada, 30), (bob, 45), (ada, 10)])
    assert output(tmp_path, sys.executable, EXAMPLES / "pipeline.py") == [str(rows)]
