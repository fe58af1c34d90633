"""Runs the client suites against growler. Arguments not listed here go to pytest."""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from harness.server import Server, ServerError
from harness.toolsets import SUITES, environment

ROOT = SUITES.parent.parent
NO_TESTS_SELECTED = 5  # pytest's exit status
# A job in the background would add snapshots to whichever table is under test. Tests run the jobs themselves.
NO_SURPRISES = {"FLOCI_SERVICES_S3TABLES_MAINTENANCE_INTERVAL_SECONDS": "86400"}
SETTINGS = {
    "off": {},
    "on": {"FLOCI_SERVICES_IAM_ENFORCEMENT_ENABLED": "true", "FLOCI_AUTH_VALIDATE_SIGNATURES": "true"},
}


def binary() -> Path:
    """`GROWLER_BIN`, or else a debug build of this checkout."""
    if given := os.environ.get("GROWLER_BIN"):
        if not os.access(given, os.X_OK):
            sys.exit(f"GROWLER_BIN is {given}, which is not a program")
        return Path(given).resolve()
    if subprocess.run(["cargo", "build"], cwd=ROOT, check=False).returncode:
        sys.exit("growler did not build")
    return ROOT / os.environ.get("CARGO_TARGET_DIR", "target") / "debug/growler"


def from_suites(argument: str) -> str:
    """pytest runs in the suites' folder, so make a path that is relative to the caller's absolute."""
    path, separator, test = argument.partition("::")
    names_a_suite = os.path.exists(path) and Path(path).resolve().is_relative_to(SUITES)
    return f"{Path(path).resolve()}{separator}{test}" if names_a_suite else argument


def run(switches: str, arguments: list[str], variables: dict[str, str]) -> int:
    """One pytest run against one new server, whose folder is kept if anything fails."""
    print(f"Client suites, with enforcement and signatures {switches}", flush=True)
    folder = Path(tempfile.mkdtemp(prefix="growler-clients-"))
    server = Server(variables["GROWLER_BIN"], folder, NO_SURPRISES | SETTINGS[switches])
    try:
        status = subprocess.run(
            ["pytest", f"--switches={switches}", *arguments],
            cwd=SUITES,
            env={**variables, "AWS_ENDPOINT_URL": server.url},
            check=False,
        ).returncode
    finally:
        server.stop()
    if status in (0, NO_TESTS_SELECTED):
        shutil.rmtree(folder)
    else:
        print(f"The server's log is {server.log_path}", flush=True)
    return status


def main() -> int:
    parser = argparse.ArgumentParser(prog="tests/clients/run", description=__doc__, allow_abbrev=False)
    parser.add_argument(
        "--switches",
        choices=[*SETTINGS, "both"],
        default="both",
        help="policy enforcement and signature checks on the server (default: one run of each)",
    )
    options, rest = parser.parse_known_args()
    arguments = [from_suites(argument) for argument in rest]
    variables = {**environment(), "GROWLER_BIN": str(binary())}
    chosen = list(SETTINGS) if options.switches == "both" else [options.switches]
    statuses = [run(switches, arguments, variables) for switches in chosen]
    # A selection may hold tests for only one of the two servers.
    ran = [status for status in statuses if status != NO_TESTS_SELECTED]
    return max(map(abs, ran), default=NO_TESTS_SELECTED)


if __name__ == "__main__":
    try:
        sys.exit(main())
    except ServerError as error:
        sys.exit(str(error))
