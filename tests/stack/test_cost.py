"""The usage that a job counts for itself, against the requests that the emulator received."""

import http.client
import json
import math
import threading
from collections import Counter
from collections.abc import Iterator
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

import pytest

import deploy
import emulator
import project
import stacks
from sites import Site
from users import User, eventually


def units(items: list[dict[str, Any]], unit_bytes: int) -> int:
    """DynamoDB bills an item's names and values, and at least one unit."""
    pairs = ((name, *value.values()) for item in items for name, value in item.items())
    return max(1, math.ceil(sum(len(name) + len(value) for name, value in pairs) / unit_bytes))


def billed(method: str, target: str, request: bytes, reply: bytes) -> dict[str, int]:
    operation = target.rpartition(".")[2]
    if target.startswith("AmazonSQS"):
        return {"queue_requests": 1}
    if not target:
        if method in ("GET", "HEAD"):
            return {"store_writes" if b"<ListBucketResult" in reply[:200] else "store_reads": 1}
        return {"store_writes": int(b"<DeleteResult" not in reply[:200])}
    if operation in ("GetItem", "Query"):
        found = json.loads(reply)
        return {"table_read_units": units(found.get("Items", [found.get("Item", {})]), 4096)}
    asked = json.loads(request)
    writes = [write for each in asked.get("TransactItems", []) for write in each.values()]
    each = sum(units([write.get("Item", {})], 1024) for write in writes or [asked])
    return {"table_write_units": each * (2 if writes else 1)}


class Counting(ThreadingHTTPServer):
    """Passes the functions' requests on to the emulator, and adds up what AWS would bill."""

    # A connection that finds the backlog full waits for seconds, and the SDK may ask again.
    request_queue_size = 128

    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), Relay)
        self.emulator = ""
        self.seen = Counter[str]()
        self.lock = threading.Lock()


class Relay(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    server: Counting

    def do_GET(self) -> None:
        request = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        onward = http.client.HTTPConnection(self.server.emulator)
        onward.request(self.command, self.path, request, dict(self.headers))
        answer = onward.getresponse()
        reply = answer.read()
        onward.close()
        with self.server.lock:
            target = self.headers.get("X-Amz-Target", "")
            self.server.seen.update(billed(self.command, target, request, reply))
        self.send_response_only(answer.status)
        for name, value in answer.getheaders():
            if name.lower() not in ("transfer-encoding", "content-length"):
                self.send_header(name, value)
        self.send_header("Content-Length", answer.getheader("Content-Length", str(len(reply))))
        self.end_headers()
        self.wfile.write(reply)

    do_DELETE = do_HEAD = do_POST = do_PUT = do_GET


@pytest.fixture
def counting() -> Iterator[Counting]:
    with Counting() as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


def test_a_job_counts_what_the_emulator_received(
    counting: Counting, site: Site, tmp_path: Path
) -> None:
    project.build()
    site.add_tree(60)
    with emulator.start(f"http://127.0.0.1:{counting.server_port}") as aws:
        counting.emulator = aws.endpoint.removeprefix("http://")
        # A step that loses its lease is not counted, so none may.
        outputs = deploy.stack(aws, "honeybee", stacks.PARAMETERS | {"LeaseSeconds": "45"})
        user = User(aws.environment, tmp_path, ("--stack", "honeybee"))
        counting.seen.clear()
        job = user.detach("crawl", site.url(), "--store", "files")
        counted = user.wait(job)["cost"]["usage"]
        queues = stacks.Stack(aws, "honeybee", outputs)
        eventually(lambda: not any(queues.messages(queue) for queue in stacks.QUEUES))

    seen = counting.seen
    # Lambda itself receives and deletes each message.
    seen["queue_requests"] += 2 * round(counted["invocations"])
    # Calls to the API are not counted, and the one that made the job stored its URL and options.
    seen["store_writes"] -= 2
    print(counted, seen)
    assert seen["store_writes"] > 60
    for name in ("store_writes", "store_reads"):
        assert counted[name] == seen[name], name
    # A step counts its own commit and send before it makes them, at their usual size.
    for name in ("queue_requests", "table_read_units", "table_write_units"):
        assert counted[name] == pytest.approx(seen[name], rel=0.15), name
