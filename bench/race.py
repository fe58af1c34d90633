"""Race growler and its peers one after another: start-up, idle memory, throughput and CPU per request.

Exits with 1 if a server or a workload failed. It never judges a time.
"""

import argparse
import json
import signal
import statistics
import sys
import time
from pathlib import Path

from report import table
from servers import SERVERS, Server, launch
from workloads import WORKLOADS, measure

# A server's figures by name, such as "get_4k req_s".
Figures = dict[str, float]

# What is compared, of which server, with which, and the goal for the ratio.
RATIOS = [
    ("start_ms", "growler", "nginx", "at most 1"),
    ("get_table req_s", "growler", "hyper", "0.6"),
    ("get_table req_s", "growler", "nginx", "0.8"),
    ("get_4k req_s", "growler", "nginx", "0.8"),
    ("put_4k req_s", "growler", "nginx", "0.5"),
    ("put_4k req_s", "growler-disk", "minio", "10"),
    ("list_1000 req_s", "growler", "minio", "40"),
    ("get_64m mb_s", "growler", "minio", "0.9"),
    ("get_64m mb_s", "growler-disk", "minio", "0.9"),
    *((f"{work} req_s", "growler", "ministack", "15") for work in ("iceberg_load", "iceberg_commit", "sqs_cycle")),
    *((f"{work} req_s", "growler-secure", "growler", "0.6") for work in WORKLOADS),
]


def race(name: str, server: Server, options: argparse.Namespace, failures: list[str]) -> Figures:
    starts = []
    for _ in range(options.starts - 1):
        with launch(server) as running:
            starts.append(running.start_ms)
    with launch(server) as running:
        time.sleep(1)
        figures = {"start_ms": statistics.median([*starts, running.start_ms]), "idle_mib": running.usage()[1]}
        endpoint = running.endpoint.as_user() if server.secure else running.endpoint
        for label in (label for label in options.workloads if WORKLOADS[label].api in server.apis):
            workload = WORKLOADS[label]
            try:
                replay = workload.prepare_canned(running) if server.canned else workload.prepare(endpoint)
                rounds = [
                    measure(running, replay, workload.connections, options.duration) for _ in range(options.rounds)
                ]
                figures |= {f"{label} {key}": statistics.median(each[key] for each in rounds) for key in rounds[0]}
            except Exception as error:  # one failure must not cost the rest of the run
                failures.append(f"{name} {label}: {error!r}")
    return figures


def show(results: dict[str, Figures], workloads: list[str]) -> None:
    names = ["start_ms", "idle_mib"]
    for label in workloads:
        names += [f"{label} {'mb_s' if label == 'get_64m' else 'req_s'}", f"{label} cpu_us"]
    print(table(["", *results], ([name, *(each.get(name) for each in results.values())] for name in names)))
    ratios = [
        (f"{name}: {ours} / {theirs}", results[ours][name] / results[theirs][name], goal)
        for name, ours, theirs, goal in RATIOS
        if all(name in results.get(server, {}) for server in (ours, theirs))
    ]
    print(table(["Ratio", "Measured", "Goal"], ratios))


def main() -> int:
    parser = argparse.ArgumentParser(prog="bench/run", description=__doc__)
    parser.add_argument("-s", "--servers", nargs="+", choices=list(SERVERS), default=list(SERVERS))
    parser.add_argument("-w", "--workloads", nargs="+", choices=list(WORKLOADS), default=list(WORKLOADS))
    parser.add_argument("-d", "--duration", type=int, default=3, help="seconds a round")
    parser.add_argument("--rounds", type=int, default=1, help="rounds of each workload to take the median of")
    parser.add_argument("--starts", type=int, default=5, help="start-ups to take the median of")
    parser.add_argument("--json", type=Path, help="also write every figure here")
    options = parser.parse_args()
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))  # so that the server is stopped too

    results: dict[str, Figures] = {}
    failures: list[str] = []
    for name in options.servers:
        try:
            results[name] = race(name, SERVERS[name], options, failures)
        except (OSError, RuntimeError) as error:
            failures.append(f"{name}: {error!r}")
    show(results, options.workloads)
    if options.json:
        options.json.write_text(json.dumps(results, indent=1) + "\n")
    for failure in failures:
        print(f"failed: {failure}", file=sys.stderr)
    return int(bool(failures))


if __name__ == "__main__":
    sys.exit(main())
