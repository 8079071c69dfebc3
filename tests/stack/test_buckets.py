"""`-o s3://…` of the commands that read a job, which write with their user's own credentials."""

import gzip
import io
import json
import os
import signal
import subprocess
import threading
import zipfile
from collections.abc import Iterator
from dataclasses import dataclass
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

import project
from sites import PATIENCE_SECONDS, Site
from stacks import Stack
from users import User, finish

# More than a part, and not compressible.
LARGE = os.urandom(9 << 20)


@dataclass(frozen=True)
class Bucket:
    stack: Stack
    name: str

    def url(self, key: str) -> str:
        return f"s3://{self.name}/{key}"

    def under(self, prefix: str = "") -> dict[str, bytes]:
        objects = self.stack.objects(bucket=self.name).items()
        return {key.removeprefix(prefix): body for key, body in objects if key.startswith(prefix)}

    def uploads(self) -> list[str]:
        listed = self.stack.aws.client("s3").list_multipart_uploads(Bucket=self.name)
        return [upload["Key"] for upload in listed.get("Uploads", [])]


@pytest.fixture
def bucket(stack: Stack) -> Bucket:
    name = f"mine-{os.urandom(4).hex()}"
    stack.aws.client("s3").create_bucket(Bucket=name)
    return Bucket(stack, name)


@pytest.fixture
def owner(stack: Stack, tmp_path: Path) -> User:
    """May do anything in the account, and has a local hive."""
    return User(stack.aws.environment, tmp_path, ("--hive", "hive"))


def files(folder: Path) -> dict[str, bytes]:
    found = (path for path in folder.rglob("*") if path.is_file())
    return {str(path.relative_to(folder)): path.read_bytes() for path in found}


def test_every_table_of_a_stacks_job_is_as_in_a_file_and_replaces_the_last(
    stack: Stack, owner: User, site: Site, bucket: Bucket
) -> None:
    site.add_tree(4)
    user = User(owner.environment, owner.folder, ("--stack", stack.name))
    job = user.detach("crawl", site.url(), "--rate", "0", "--markdown")
    user.wait(job)
    for name, *command in (
        ["a.jsonl", "results", job],
        ["a.csv", "results", job],
        ["a.parquet", "results", job],
        ["a.csv", "links", job],
        ["a.csv", "diff", job, job],
        ["a.jsonl", "export", job, "--format", "chunks"],
        ["a.jsonl", "broken", job],
    ):
        for place in (name, bucket.url(f"tables/{name}")):
            user.run(*command, "-o", place)
        assert bucket.under("tables/")[name] == (user.folder / name).read_bytes(), command
    for no_object in (bucket.url("tables/"), f"s3://{bucket.name}", "s3:///a.csv"):
        assert "names no object" in user.run("results", "-o", no_object, status=2).stderr


def test_archives_are_sent_in_parts_and_replace_nothing(
    owner: User, site: Site, bucket: Bucket
) -> None:
    site.pages |= {"/0.html": b"<title>A</title><a href=large.bin>a</a>", "/large.bin": LARGE}
    owner.run("crawl", site.url(), "--rate", "0")
    for name in ("a.warc", "a.warc.gz", "a.wacz"):
        owner.run("export", "-o", bucket.url(name))
        assert "overwrites nothing" in owner.run("export", "-o", bucket.url(name), status=2).stderr

    objects = bucket.under()
    with zipfile.ZipFile(io.BytesIO(objects["a.wacz"])) as package:
        assert package.testzip() is None
        [packed] = (package.read(name) for name in package.namelist() if "archive/" in name)
    for warc in (objects["a.warc"], *map(gzip.decompress, (objects["a.warc.gz"], packed))):
        assert all(body in warc for body in site.pages.values())
    (owner.folder / "a.wacz").write_bytes(objects["a.wacz"])
    subprocess.run([project.tool("wacz"), "validate", "-f", owner.folder / "a.wacz"], check=True)
    assert bucket.uploads() == []


def test_a_prefix_is_filled_and_synced_as_a_folder_is(
    stack: Stack, owner: User, site: Site, bucket: Bucket
) -> None:
    def export(*options: str) -> None:
        for form in ("files", "markdown", "llms"):
            here, there = (
                owner.run("export", "--format", form, "-o", place, *options).stderr
                for place in ("out", bucket.url("out"))
            )
            assert there.replace(bucket.url("out"), "out") == here
        assert bucket.under("out/") == files(owner.folder / "out")

    links = b"<p>Start</p><a href=1.html>1</a><a href=2.html>2</a><a href=large.bin>3</a>"
    site.pages |= {"/0.html": links, "/1.html": b"<p>1</p>", "/2.html": b"<p>2</p>"}
    site.pages["/large.bin"] = LARGE
    owner.run("crawl", site.url(), "--rate", "0")
    export()

    [edited] = (name for name in bucket.under("out/") if name.endswith("/2.md"))
    for name in (edited, "notes.txt"):
        (owner.folder / "out" / name).write_bytes(b"mine")
        stack.aws.client("s3").put_object(Bucket=bucket.name, Key=f"out/{name}", Body=b"mine")
    site.pages |= {"/0.html": b"<p>Start</p><a href=1.html>1</a>", "/1.html": b"<p>One</p>"}
    owner.run("crawl", site.url(), "--rate", "0")
    export()
    export("--sync")
    names = {name.rpartition("/")[2] for name in bucket.under("out/")}
    others = {"llms.txt", "llms-full.txt", "notes.txt", ".honeybee-export.jsonl"}
    assert names == {"0.html", "1.html", "0.md", "1.md", "2.md"} | others


def test_the_profile_is_used_and_a_denial_has_its_cure(
    stack: Stack, owner: User, site: Site, bucket: Bucket
) -> None:
    site.add_tree(1)
    owner.run("crawl", site.url())
    key, secret = (owner.environment[f"AWS_{n}"] for n in ("ACCESS_KEY_ID", "SECRET_ACCESS_KEY"))
    config = owner.folder / "config"
    config.write_text(f"[profile own]\naws_access_key_id={key}\naws_secret_access_key={secret}\n")
    caller = owner.but(**stack.keys_for("CallerPolicy"), AWS_CONFIG_FILE=str(config))

    command = ["results", "-o", bucket.url("a.jsonl")]
    assert "your own AWS credentials" in caller.run(*command, status=1).stderr
    assert "profile none" in caller.run(*command, "--profile", "none", status=2).stderr
    assert bucket.under() == {}
    caller.run(*command, "--profile", "own", "--region", "us-east-1")
    assert json.loads(bucket.under()["a.jsonl"])["url"] == site.url()


class Relay(ThreadingHTTPServer):
    """Passes requests on to the emulator, but never answers the second part of an upload."""

    def __init__(self, endpoint: str) -> None:
        super().__init__(("127.0.0.1", 0), Pass)
        self.emulator = endpoint.removeprefix("http://")
        self.is_holding, self.is_over = threading.Event(), threading.Event()


class Pass(BaseHTTPRequestHandler):
    server: Relay

    def relay(self) -> None:
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        if "partNumber=2" in self.path:
            self.server.is_holding.set()
            self.server.is_over.wait()
            return
        connection = HTTPConnection(self.server.emulator)
        connection.request(self.command, self.path, body, dict(self.headers))
        reply = connection.getresponse()
        self.send_response_only(reply.status)
        for name, value in reply.getheaders():
            if name.lower() != "transfer-encoding":
                self.send_header(name, value)
        self.end_headers()
        self.wfile.write(reply.read())
        connection.close()

    do_GET = do_HEAD = do_PUT = do_POST = do_DELETE = relay


@pytest.fixture
def relay(stack: Stack) -> Iterator[Relay]:
    with Relay(stack.aws.endpoint) as server:
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        yield server
        server.is_over.set()
        server.shutdown()


def test_an_interrupted_command_leaves_no_object_and_no_parts(
    owner: User, site: Site, bucket: Bucket, relay: Relay
) -> None:
    site.pages |= {"/0.html": b"<a href=large.bin>a</a>", "/large.bin": LARGE * 2}
    owner.run("crawl", site.url(), "--rate", "0")
    slow = owner.but(AWS_ENDPOINT_URL=f"http://127.0.0.1:{relay.server_port}")
    for form in ("wacz", "files"):
        relay.is_holding.clear()
        process = slow.start("export", "--format", form, "-o", bucket.url(form))
        assert relay.is_holding.wait(PATIENCE_SECONDS)
        assert len(bucket.uploads()) == 1
        process.send_signal(signal.SIGINT)
        assert finish(process, 130).stderr == ""
        assert bucket.uploads() == []

    # What was whole by then is listed, so that `--sync` will know it.
    ledger, page = sorted(bucket.under())
    assert page.removeprefix("files/").encode() in bucket.under()[ledger]
    assert page.endswith("/0.html")
