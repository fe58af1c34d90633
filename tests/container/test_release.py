"""The release archive and the workflows."""

import hashlib
import re
import subprocess
import tarfile
from pathlib import Path

from harness.server import Server
from harness.suites import ROOT


def test_the_archive_runs_the_readme_example_outside_the_checkout(run_quickstart, tmp_path):
    archive = Path(subprocess.check_output([ROOT / "release/archive", tmp_path], text=True).strip())
    digest = hashlib.sha256(archive.read_bytes()).hexdigest()
    assert Path(f"{archive}.sha256").read_text().split() == [digest, archive.name]
    with tarfile.open(archive) as packed:
        packed.extractall(tmp_path, filter="data")
    folder = tmp_path / archive.name.removesuffix(".tar.gz")
    assert (folder / "examples/quickstart.py").exists()

    server = Server(folder / "growler", folder, {})
    try:
        run_quickstart(server.url)
    finally:
        server.stop()


def test_the_release_workflow_and_the_documented_job_pass_actionlint(tmp_path):
    [job] = re.findall(r"```yaml\n(on: .*?)```", (ROOT / "docs/embedding.md").read_text(), re.DOTALL)
    (tmp_path / "job.yml").write_text(job)
    subprocess.run(["actionlint", ROOT / ".github/workflows/release.yml", tmp_path / "job.yml"], check=True)
