"""Hold many connections on one growler, with mixed services, resets and dropped uploads.

Prints its memory and descriptors over time. Exits with 1 on any 5xx, broken connection or unexpected refusal.
"""

import argparse
import asyncio
import os
import random
import re
import resource
import sys
import time
from collections import Counter
from pathlib import Path
from urllib.parse import quote

from endpoint import HOST, KEY, REGION, Endpoint
from report import table
from servers import SERVERS, Running, launch
from workloads import COLUMNS, set_property

# A reset removes what other connections are using, and each of them makes it again.
EXPECTED_REFUSAL = re.compile(
    rb"NoSuch|NotFound|not_found|no_such|DoesNotExist|does not exist|[Aa]lready|Exists|identical"
)
SAMPLES = 10


def sessions(endpoint: Endpoint, number: int) -> list[bytes]:
    """What one connection sends, over and over: calls that make its resources, then calls that use them."""
    name = f"soak{number}"
    arn = quote(f"arn:aws:s3tables:{REGION}:{KEY}:bucket/{name}", safe="")
    tables, queue = f"/iceberg/v1/{arn}/namespaces/ns/tables", f"{endpoint.url}/{KEY}/{name}"

    def json_call(service: str, target: str, body: str) -> bytes:
        headers = {"x_amz_target": target, "content_type": "application/x-amz-json-1.1"}
        return endpoint.sign(service, "POST", "/", body.encode(), **headers)

    def query_call(service: str, form: str) -> bytes:
        return endpoint.sign(service, "POST", "/", form.encode(), content_type="application/x-www-form-urlencoded")

    return [
        [
            endpoint.sign("s3", "PUT", f"/{name}"),
            endpoint.sign("s3", "PUT", f"/{name}/key", os.urandom(32 << 10)),
            endpoint.sign("s3", "GET", f"/{name}/key"),
            endpoint.sign("s3", "GET", f"/{name}?list-type=2"),
        ],
        [
            endpoint.sign_json("s3tables", "PUT", "/buckets", {"name": name}),
            endpoint.sign_json("s3tables", "PUT", f"/namespaces/{arn}", {"namespace": ["ns"]}),
            endpoint.sign_json(
                "s3tables", "POST", tables, {"name": "t", "schema": {"type": "struct", "fields": COLUMNS}}
            ),
            *(set_property(endpoint, f"{tables}/t", value) for value in range(2)),
        ],
        [
            endpoint.sign_sqs("CreateQueue", QueueName=name),
            endpoint.sign_sqs("SendMessage", QueueUrl=queue, MessageBody="x" * 1000),
            endpoint.sign_sqs("ReceiveMessage", QueueUrl=queue),
            query_call("sns", f"Action=CreateTopic&Name={name}"),
            query_call("sns", f"Action=Publish&TopicArn=arn:aws:sns:{REGION}:{KEY}:{name}&Message=x"),
        ],
        [
            query_call("iam", f"Action=CreateUser&UserName={name}"),
            query_call("sts", "Action=GetCallerIdentity"),
            json_call("kms", "TrentService.GenerateRandom", '{"NumberOfBytes": 32}'),
            json_call(
                "ssm",
                "AmazonSSM.PutParameter",
                f'{{"Name": "{name}", "Type": "String", "Value": "x", "Overwrite": true}}',
            ),
            json_call("secretsmanager", "secretsmanager.CreateSecret", f'{{"Name": "{name}"}}'),
        ],
    ][number % 4]


class Soak:
    def __init__(self, server: Running, seconds: float) -> None:
        self.server, self.endpoint = server, server.endpoint
        self.seconds, self.deadline = seconds, time.monotonic() + seconds
        self.counts: Counter[str] = Counter()

    async def repeat(self, requests: list[bytes], pause: float) -> None:
        """Send `requests` in turn on one connection, `pause` seconds apart on average."""
        reader, writer = await asyncio.open_connection(HOST, self.endpoint.port)
        while time.monotonic() < self.deadline:
            for request in requests:
                await asyncio.sleep(random.uniform(0.5, 1.5) * pause)
                writer.write(request)
                head = await asyncio.wait_for(reader.readuntil(b"\r\n\r\n"), 60)
                length = re.search(rb"content-length: (\d+)", head)
                reply = head + await reader.readexactly(int(length[1]) if length else 0)
                status = int(head[9:12])
                is_fine = status < 300 or (status < 500 and EXPECTED_REFUSAL.search(reply))
                self.counts["calls" if is_fine else f"errors: {status} {reply[len(head) :][:120]!r}"] += 1
        writer.close()

    async def drop_uploads(self) -> None:
        upload = self.endpoint.sign("s3", "PUT", "/soak0/dropped", os.urandom(2 << 20))
        while time.monotonic() < self.deadline:
            _, writer = await asyncio.open_connection(HOST, self.endpoint.port)
            writer.write(upload[: len(upload) // 2])
            await asyncio.sleep(0.1)
            writer.transport.abort()
            self.counts["dropped uploads"] += 1

    async def sample(self) -> None:
        rows = []
        for number in range(1, SAMPLES):
            await asyncio.sleep(self.seconds / SAMPLES)
            descriptors = len(list(Path(f"/proc/{self.server.pid}/fd").iterdir()))
            rows.append([number * self.seconds / SAMPLES, self.server.usage()[1], descriptors])
        print(table(["Seconds", "Resident MiB", "Descriptors"], rows))

    async def run(self, connections: int) -> None:
        clients = [self.repeat(sessions(self.endpoint, number), 1) for number in range(connections)]
        resets = self.repeat([self.endpoint.sign("admin", "POST", "/_floci/state/reset")], self.seconds / 30)
        await asyncio.gather(*clients, resets, self.drop_uploads(), self.sample())


def main() -> int:
    parser = argparse.ArgumentParser(prog="bench/run soak", description=__doc__)
    parser.add_argument("-c", "--connections", type=int, default=1000, help="each makes about one call a second")
    parser.add_argument("-d", "--duration", type=int, default=600, help="seconds")
    parser.add_argument("-s", "--server", choices=["growler", "growler-disk"], default="growler-disk")
    options = parser.parse_args()
    resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)
    with launch(SERVERS[options.server]) as server:
        soak = Soak(server, options.duration)
        asyncio.run(soak.run(options.connections))
    for what, count in soak.counts.items():
        print(f"{count:,} {what}")
    return int(any(what.startswith("errors") for what in soak.counts))


if __name__ == "__main__":
    sys.exit(main())
