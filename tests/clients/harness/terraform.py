"""Runs Terraform or OpenTofu with the AWS provider, and reads what it reports."""

import json
import os
import subprocess
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

PATIENCE_SECONDS = 900
# An override needs no `init`, and spares each command a checksum of the provider's 1.3 GB.
CLI_CONFIG = 'provider_installation {{\n  dev_overrides {{\n    "hashicorp/aws" = {folder}\n  }}\n}}\n'


@dataclass
class Report:
    """The machine-readable output of one plan, apply or destroy."""

    events: list[dict[str, Any]]

    def of_type(self, kind: str) -> list[dict[str, Any]]:
        return [event for event in self.events if event["type"] == kind]

    def changes(self) -> dict[str, str]:
        """The planned action for each resource that has one, by address."""
        planned = (event["change"] for event in self.of_type("planned_change"))
        return {each["resource"]["addr"]: each["action"] for each in planned if each["action"] != "read"}

    def errors(self) -> list[str]:
        found = (event["diagnostic"] for event in self.of_type("diagnostic"))
        return [
            f"{each.get('address', '')}: {each['summary']} {each['detail']}"
            for each in found
            if each["severity"] == "error"
        ]


class Terraform:
    """`program` in `folder`, which holds a configuration. `variables` is added to the environment."""

    def __init__(self, program: str, folder: Path, variables: Mapping[str, str]) -> None:
        self.program, self.folder = program, folder
        [provider] = Path(os.environ["TF_PLUGIN_DIR"]).glob("*/hashicorp/aws/*/*/")
        config = folder / "cli.tfrc"
        config.write_text(CLI_CONFIG.format(folder=json.dumps(str(provider))))
        inherited = {name: value for name, value in os.environ.items() if not name.startswith("TF_")}
        # Go's default collects garbage for a fifth of each command's time.
        self.environment = {**inherited, "TF_CLI_CONFIG_FILE": str(config), "TF_INPUT": "0", "GOGC": "400", **variables}

    def execute(self, *arguments: str) -> subprocess.CompletedProcess[str]:
        return subprocess.run(
            [self.program, *arguments],
            cwd=self.folder,
            env=self.environment,
            capture_output=True,
            text=True,
            timeout=PATIENCE_SECONDS,
            check=False,
        )

    def attempt(self, command: str, *arguments: str) -> Report:
        """Run a plan, apply or destroy. Errors that it reports are the caller's to look at."""
        approval = [] if command == "plan" else ["-auto-approve"]
        # The provider waits for many resources to settle, and those waits can overlap.
        done = self.execute(command, "-json", "-parallelism=40", *approval, *arguments)
        report = Report([json.loads(line) for line in done.stdout.splitlines() if line.startswith("{")])
        assert report.errors() or not done.returncode, f"{self.program} {command} in {self.folder}: {done.stderr}"
        return report

    def run(self, command: str, *arguments: str) -> Report:
        report = self.attempt(command, *arguments)
        assert not report.errors(), "\n".join([f"{self.program} {command} failed in {self.folder}", *report.errors()])
        return report

    def differences(self, plan_file: str) -> dict[str, dict[str, tuple[Any, Any]]]:
        """For each resource that a saved plan changes, the attributes that differ, as they are and as configured."""
        plan = json.loads(self.execute("show", "-json", plan_file).stdout)
        found = {}
        for resource in plan["resource_changes"]:
            change = resource["change"]
            if resource["mode"] == "managed" and change["actions"] != ["no-op"]:
                before, after = change["before"] or {}, change["after"] or {}
                differing = (name for name in after if before.get(name) != after[name])
                found[resource["address"]] = {name: (before.get(name), after[name]) for name in differing}
        return found

    def state(self) -> dict[str, Any]:
        state: dict[str, Any] = json.loads((self.folder / "terraform.tfstate").read_text())
        return state

    def outputs(self) -> dict[str, Any]:
        return {name: output["value"] for name, output in self.state()["outputs"].items()}
