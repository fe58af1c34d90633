"""Builds and runs the image with buildah, which needs no engine. Containers share this machine's network."""

import json
import os
import shutil
import signal
import subprocess
from pathlib import Path

from harness.server import PATIENCE_SECONDS, free_port
from harness.suites import ROOT

ARCHITECTURES = {"x86_64": "amd64", "aarch64": "arm64"}


class Image:
    """The Dockerfile's last stage around `binary`, in a store of its own under `folder`."""

    def __init__(self, binary, folder):
        self.buildah = ["buildah", "--storage-driver=vfs", f"--root={folder}/store", f"--runroot={folder}/run"]
        context = folder / "context"
        shutil.copytree(ROOT / "container", context / "container")
        for name in ("Dockerfile", ".dockerignore"):
            shutil.copy(ROOT / name, context)
        prebuilt = context / f"dist/linux-{ARCHITECTURES[os.uname().machine]}"
        prebuilt.mkdir(parents=True)
        shutil.copy(binary, prebuilt / "growler")
        # Docker's format, since OCI's has no health check.
        options = ("--isolation=chroot", "--format=docker", "--pull-never", "--build-arg=BINARY=prebuilt")
        self.call("build", *options, "--tag=growler", context)
        self.config = json.loads(self.call("inspect", "--type=image", "growler"))["Docker"]["config"]
        self.files = Path(self.call("mount", self.new_container()))

    def call(self, *arguments):
        return subprocess.check_output([*self.buildah, *arguments], text=True).strip()

    def new_container(self):
        return self.call("from", "--pull-never", "growler")

    def new_volume(self, folder):
        """As Docker makes one: with the content and owner that the image has there."""
        subprocess.run(["cp", "-a", self.files / "app/data", folder], check=True)
        return folder


class Container:
    """The image's entry point, running on `volume`."""

    def __init__(self, image, volume, *options, **settings):
        self.image, self.name = image, image.new_container()
        port = free_port()
        self.url = f"http://127.0.0.1:{port}"
        # The image listens on every address, and here there is no network of its own to keep that private.
        settings = {"FLOCI_PORT": port, "FLOCI_BIND_ADDRESS": "127.0.0.1", **settings}
        variables = [f"--env={name}={value}" for name, value in settings.items()]
        self.options = ["--isolation=chroot", f"--volume={volume}:/app/data", *options, *variables]
        self.process = subprocess.Popen(self.command(image.config["Entrypoint"]))

    def command(self, arguments):
        return [*self.image.buildah, "run", *self.options, self.name, "--", *arguments]

    def is_healthy(self, *more):
        """Runs the image's own health check inside the container."""
        kind, *check = self.image.config["Healthcheck"]["Test"]
        assert kind == "CMD", "any other form needs a shell"
        return subprocess.run(self.command([*check, *more]), check=False).returncode == 0

    def server_pid(self):
        """The last in the line of processes that buildah starts."""
        pid = self.process.pid
        while children := " ".join(each.read_text() for each in Path(f"/proc/{pid}/task").glob("*/children")).split():
            pid = int(children[0])
        return pid

    def stop(self, how=signal.SIGTERM):
        """Signals the server as `docker stop` does, and returns its exit status."""
        if self.process.poll() is None:
            os.kill(self.server_pid(), how)
        return self.process.wait(PATIENCE_SECONDS)
