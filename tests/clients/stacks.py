"""Takes one folder of terraform/ through its whole life. README.md says what such a folder holds."""

import importlib
import json
import shutil
from pathlib import Path

import boto3

from harness.terraform import Terraform
from support import ENDPOINT, client, unique

CONFIGS = Path(__file__).parent / "terraform"
NAMES = sorted(path.parent.name for path in CONFIGS.glob("*/checks.py"))
UPDATED_TAGS = {"env": "prod", "tier": "gold"}


def same_document(imported, configured):
    """AWS returns some policies minified."""
    try:
        return json.loads(imported) == json.loads(configured)
    except (TypeError, ValueError):
        return False


class Stack:
    """What a folder's checks are given: its unique `name`, its `outputs`, and clients."""

    def __init__(self, program, config, folder):
        self.checks = importlib.import_module(f"terraform.{config}.checks")
        self.name, self.folder = unique("acc-"), folder
        self.session = boto3.Session()  # the default one is not for several threads
        shutil.copytree(CONFIGS / config, folder, dirs_exist_ok=True)
        shutil.copy(CONFIGS / "common.tf", folder)
        # S3 Control calls go to <account id>.<endpoint host>, which has no DNS entry.
        # Naming the endpoint as the proxy delivers them, and keeps all others local.
        self.terraform = Terraform(program, folder, {"HTTP_PROXY": ENDPOINT, "HTTPS_PROXY": ENDPOINT})

    def client(self, service, **options):
        return client(service, session=self.session, **options)

    def live(self):
        self.converge(updated=False)
        self.check("created")
        self.update()
        self.check("updated")
        self.reimport()
        self.drift()
        self.check("before_destroy")
        self.destroy()
        self.check("destroyed")

    def check(self, step):
        if hasattr(self.checks, step):
            getattr(self.checks, step)(self)

    def converge(self, updated):
        """Apply, require an empty plan afterwards, and return what the apply changed."""
        (self.folder / "terraform.tfvars.json").write_text(json.dumps({"name": self.name, "updated": updated}))
        applied = self.terraform.run("apply").changes()
        self.outputs = self.terraform.outputs()
        self.ids = self.outputs["ids"]
        left = self.terraform.run("plan", "-out=next.plan").changes()
        assert not left, f"the plan after an apply is not empty: {self.terraform.differences('next.plan')}"
        return applied

    def update(self):
        changes = self.converge(updated=True)
        assert set(changes.values()) == {"update"}, changes
        assert len(changes) == self.checks.UPDATES, changes

    def reimport(self):
        """Import everything into a second, empty state; nothing that AWS stores may differ.

        The first state is kept for destroy: the provider does not import a
        replication configuration's version token and cannot delete without it.
        """
        ids = {address if "." in address else f"{address}.this": id_ for address, id_ in self.ids.items()}
        imports = self.folder / "import.tf.json"
        imports.write_text(json.dumps({"import": [{"to": to, "id": id_} for to, id_ in ids.items() if id_]}))
        changes = self.terraform.run("plan", "-state=empty.tfstate", "-out=import.plan").changes()
        imports.unlink()
        assert changes.keys() == ids.keys(), "the output `ids` must name every resource"
        assert {address for address, action in changes.items() if action not in ("import", "update")} == {
            address for address, id_ in ids.items() if not id_
        }, f"an import would replace something: {changes}, {self.terraform.differences('import.plan')}"
        if "update" in changes.values():
            unstored = {"force_destroy", *getattr(self.checks, "NOT_STORED", ())}
            differing = {
                (address, name): values
                for address, attributes in self.terraform.differences("import.plan").items()
                for name, values in attributes.items()
                if ids[address] and name not in unstored and not same_document(*values)
            }
            assert not differing, f"the plan after an import is not empty: {differing}"

    def drift(self):
        """What was changed outside, and nothing else, is in the plan; and applying that plan works."""
        expected = self.checks.drift(self)
        planned = self.terraform.run("apply").changes()
        assert expected and planned == expected, f"planned {planned}, and not {expected}"
        self.outputs = self.terraform.outputs()
        self.ids = self.outputs["ids"]

    def destroy(self):
        assert list(self.terraform.run("destroy").changes().values()) == ["delete"] * len(self.ids)
        assert not self.terraform.state()["resources"]
