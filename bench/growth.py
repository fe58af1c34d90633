"""How growler's costs grow with what it stores: at the usual amount, and at 10 and 100 times that."""

import argparse
import json
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from urllib.parse import quote

from endpoint import KEY, REGION, Endpoint
from report import table
from servers import SERVERS, launch
from workloads import WORKLOADS, Replay, measure, new_iceberg_tables, set_property

Row = list[float | str | None]
# Adds the things numbered by the range.
Fill = Callable[[Endpoint, range], None]
FACTORS = (1, 10, 100)
TABLES = f"/tables/{quote(f'arn:aws:s3tables:{REGION}:{KEY}:bucket/race', safe='')}"


def numbered(template: bytes, numbers: range) -> Iterator[bytes]:
    """Signatures are not checked here, so one signed request serves for all."""
    return (template.replace(b"9999999", b"%07d" % number) for number in numbers)


def add_tables(endpoint: Endpoint, numbers: range) -> None:
    template = endpoint.sign_json("s3tables", "PUT", f"{TABLES}/ns", {"name": "t9999999", "format": "ICEBERG"})
    endpoint.send_all(numbered(template, numbers[1:] if 0 in numbers else numbers))  # the workload made the first


def add_objects(bucket: str) -> Fill:
    return lambda endpoint, numbers: endpoint.send_all(
        numbered(endpoint.sign("s3", "PUT", f"/{bucket}/more/9999999", b"x"), numbers)
    )


def add_messages(endpoint: Endpoint, numbers: range) -> None:
    url = endpoint.client("sqs").get_queue_url(QueueName="race")["QueueUrl"]
    endpoint.send_all(numbered(endpoint.sign_sqs("SendMessage", QueueUrl=url, MessageBody="9999999"), numbers))


def add_policies(endpoint: Endpoint, numbers: range) -> None:
    iam = endpoint.client("iam")
    for number in numbers:
        statement = {"Effect": "Allow", "Action": "s3:GetObject", "Resource": f"arn:aws:s3:::bucket-{number}/*"}
        document = json.dumps({"Version": "2012-10-17", "Statement": [statement]})
        iam.create_policy(PolicyName=f"policy-{number}", PolicyDocument=document)


def call_costs(seconds: int) -> Iterator[Row]:
    cases: list[tuple[str, str, str, int, Fill]] = [
        ("growler", "get_table", "tables", 100, add_tables),
        ("growler", "get_4k", "objects", 1000, add_objects("gets-4096")),
        ("growler", "put_4k", "objects", 1000, add_objects("puts")),
        ("growler", "list_1000", "objects", 1000, add_objects("lists")),
        ("growler", "sqs_cycle", "messages", 1000, add_messages),
        ("growler-secure", "get_table", "policies", 10, add_policies),
    ]
    for name, label, things, usual, fill in cases:
        server, workload = SERVERS[name], WORKLOADS[label]
        with launch(server) as running:
            replay = workload.prepare(running.endpoint.as_user() if server.secure else running.endpoint)
            row: Row = [f"{label} cpu_us, from {usual:,} {things}"]
            for stored, factor in zip((0, *FACTORS), FACTORS, strict=False):
                fill(running.endpoint, range(stored * usual, factor * usual))
                row.append(measure(running, replay, workload.connections, seconds)["cpu_us"])
            yield row


def restart_costs() -> Iterator[Row]:
    starts: Row = ["persistent start_ms, from 1,000 objects"]
    memory: Row = ["persistent idle_mib, from 1,000 objects"]
    with tempfile.TemporaryDirectory() as scratch:
        for stored, factor in zip((0, *FACTORS), FACTORS, strict=False):
            with launch(SERVERS["growler-disk"], Path(scratch)) as running:
                running.endpoint.client("s3").create_bucket(Bucket="kept")
                add_objects("kept")(running.endpoint, range(stored * 1000, factor * 1000))
            with launch(SERVERS["growler-disk"], Path(scratch)) as running:
                starts.append(running.start_ms)
                memory.append(running.usage()[1])
    yield from (starts, memory)


def add_snapshot(endpoint: Endpoint, path: str, number: int) -> bytes:
    snapshot = {
        "snapshot-id": number,
        "sequence-number": number,
        "timestamp-ms": int(time.time() * 1000),
        "manifest-list": f"s3://warehouse/metadata/snap-{number}.avro",
        "summary": {"operation": "append", "added-records": "100", "total-records": str(number * 100)},
    }
    updates = [
        {"action": "add-snapshot", "snapshot": snapshot},
        {"action": "set-snapshot-ref", "ref-name": "main", "type": "branch", "snapshot-id": number},
    ]
    return endpoint.sign_json("s3tables", "POST", path, {"requirements": [], "updates": updates})


def commit_costs(seconds: int) -> Row:
    row: Row = ["iceberg_commit cpu_us, from 10 snapshots"]
    with launch(SERVERS["growler"]) as running:
        endpoint = running.endpoint
        [path] = new_iceberg_tables(endpoint, "history", 1)
        replay = Replay([set_property(endpoint, path, value) for value in range(2)], 1000)
        for stored, factor in zip((0, *FACTORS), FACTORS, strict=False):
            endpoint.send_all(add_snapshot(endpoint, path, number + 1) for number in range(stored * 10, factor * 10))
            row.append(measure(running, replay, 1, seconds)["cpu_us"])
    return row


def main() -> None:
    parser = argparse.ArgumentParser(prog="bench/run growth", description=__doc__)
    parser.add_argument("-d", "--duration", type=int, default=2, help="seconds a measurement")
    seconds = parser.parse_args().duration
    rows = [*call_costs(seconds), *restart_costs(), commit_costs(seconds)]
    print(table(["", *(f"× {factor}" for factor in FACTORS)], rows))


if __name__ == "__main__":
    main()
