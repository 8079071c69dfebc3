"""What a user does: run `honeybee`, call the API with curl, and check what came back."""

import hashlib
import json
import subprocess
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, TypeVar

import boto3

import project
from sites import PATIENCE_SECONDS, Site

Json = dict[str, Any]
Found = TypeVar("Found")

CURL = ("curl", "-q", "-sS", "--noproxy", "*")


@dataclass(frozen=True)
class User:
    environment: dict[str, str]
    folder: Path
    # The options that choose a hive.
    hive: tuple[str, ...]
    api: str = ""
    # The folder of the command, unless it is this checkout's.
    binaries: Path | None = None

    def but(self, **variables: str | None) -> "User":
        """The same user with other variables; `None` unsets one."""
        merged = (self.environment | variables).items()
        return replace(self, environment={k: v for k, v in merged if v is not None})

    def locally(self) -> "User":
        return replace(self, hive=("--hive", "hive"))

    def start(self, *arguments: str) -> subprocess.Popen[str]:
        return subprocess.Popen(
            [(self.binaries or project.binaries()) / "honeybee", *arguments, *self.hive],
            env=self.environment,
            cwd=self.folder,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        )

    def run(self, *arguments: str, status: int = 0) -> subprocess.CompletedProcess[str]:
        return finish(self.start(*arguments), status)

    def detach(self, *arguments: str) -> str:
        return self.run(*arguments, "--detach").stdout.strip()

    def status(self, job: str) -> Json:
        found: Json = json.loads(self.run("status", job, "--json").stdout)
        return found

    def wait(self, job: str, state: str = "finished") -> Json:
        def settled() -> Json | None:
            status = self.status(job)
            assert status["state"] in (state, "registering", "running"), status
            return status if status["state"] == state else None

        return eventually(settled)

    def records(self, *job: str) -> list[Json]:
        return [json.loads(line) for line in self.run("results", *job).stdout.splitlines()]

    def call(self, method: str, path: str, body: Json | None = None) -> tuple[int, Json]:
        return curl(method, self.api + path, body, *self.signing())

    def download(self, path: str) -> bytes:
        command = [*CURL, "--fail", *self.signing(), self.api + path]
        return subprocess.check_output(command, timeout=PATIENCE_SECONDS)

    def upload(self, listing: str) -> str:
        """Uploads a list, and returns what a job calls it."""
        path = self.folder / "upload.txt"
        path.write_text(listing)
        status, upload = self.call("POST", "/uploads")
        assert status == 201, upload
        assert curl(upload["method"], upload["url"], None, "--upload-file", str(path))[0] == 200
        return str(upload["input"])

    def signing(self) -> list[str]:
        """The options with which curl signs a call, as docs/deploy.md shows them."""
        key = "{AWS_ACCESS_KEY_ID}:{AWS_SECRET_ACCESS_KEY}".format_map(self.environment)
        signature = ["--aws-sigv4", f"aws:amz:{self.environment['AWS_REGION']}:execute-api"]
        return [*signature, "--user", key]

    def client(self, service: str) -> Any:
        names = ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_REGION", "AWS_ENDPOINT_URL")
        key, secret, region, endpoint = (self.environment[name] for name in names)
        return boto3.Session(key, secret, region_name=region).client(service, endpoint_url=endpoint)


def finish(process: subprocess.Popen[str], status: int) -> subprocess.CompletedProcess[str]:
    try:
        stdout, stderr = process.communicate(timeout=PATIENCE_SECONDS)
    finally:
        process.kill()
    assert process.returncode == status, stderr
    return subprocess.CompletedProcess(process.args, status, stdout, stderr)


def curl(method: str, url: str, body: Json | None = None, *options: str) -> tuple[int, Json]:
    command = [*CURL, "-X", method, url, "-w", "\n%{http_code}"]
    if body is not None:
        command += ["-H", "Content-Type: application/json", "-d", json.dumps(body)]
    output = subprocess.check_output([*command, *options], text=True, timeout=PATIENCE_SECONDS)
    reply, _, status = output.rpartition("\n")
    return int(status), json.loads(reply or "{}")


def eventually(look: Callable[[], Found | None]) -> Found:
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not (found := look()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.3)
    return found


def assert_one_true_record_a_page(records: list[Json], site: Site) -> None:
    found = sorted((record["url"], record.get("sha256")) for record in records)
    pages = site.pages.items()
    assert found == sorted((site.url(p), hashlib.sha256(body).hexdigest()) for p, body in pages)
