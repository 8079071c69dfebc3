"""The two scripts that developers run, each as a developer would."""

import json
import re
import signal
import subprocess
from collections.abc import Iterator
from pathlib import Path

import pytest

import project
import servers
from sites import PATIENCE_SECONDS, Site
from users import Json, curl, eventually


def test_emulate_runs_a_command_against_a_stack_then_removes_it(site: Site, tmp_path: Path) -> None:
    site.add_tree(1)
    script = f'honeybee get {site.url()} -o out --stack honeybee; echo "$AWS_ENDPOINT_URL"; exit 7'
    command = [str(project.ROOT / "infra/emulate"), "sh", "-c", script]
    emulate = subprocess.run(command, cwd=tmp_path, stdout=subprocess.PIPE, text=True)

    assert emulate.returncode == 7
    assert (tmp_path / "out/0.html").read_bytes() == site.pages["/0.html"]
    assert not servers.is_listening(int(emulate.stdout.rpartition(":")[2]))


@pytest.fixture(scope="module")
def watch_port(tmp_path_factory: pytest.TempPathFactory) -> Iterator[int]:
    port, log = servers.free_port(), tmp_path_factory.mktemp("watch") / "log"
    command = [str(project.ROOT / "infra/watch"), "--port", str(port), "--ignore-changes"]
    with log.open("w") as output, subprocess.Popen(command, stdout=output, stderr=output) as watch:
        try:
            eventually(lambda: "The API is at" in log.read_text() or watch.poll() is not None)
            assert watch.poll() is None
            yield port
        finally:
            watch.send_signal(signal.SIGINT)
            print(log.read_text())
    assert not servers.is_listening(port)


def invoke(port: int, function: str, event: str) -> Json:
    command = [str(project.tool("cargo-lambda")), "lambda", "invoke", function]
    command += ["--invoke-address", "127.0.0.1", "--invoke-port", str(port), "--data-ascii", event]
    reply: Json = json.loads(subprocess.check_output(command, timeout=PATIENCE_SECONDS))
    return reply


def sample(name: str) -> str:
    return (project.ROOT / "events" / f"{name}.json").read_text()


def test_under_watch_a_curl_crawls_a_site_to_its_end(watch_port: int, site: Site) -> None:
    site.add_tree(30)
    jobs = f"http://127.0.0.1:{watch_port}/lambda-url/register/jobs"
    status, job = curl("POST", jobs, {"kind": "crawl", "urls": [site.url()], "rate": 0})
    assert status == 201, job

    eventually(lambda: curl("GET", f"{jobs}/{job['id']}")[1]["state"] == "finished")
    assert curl("GET", f"{jobs}/{job['id']}")[1]["counts"]["fetched"] == 30


def test_the_sample_calls_start_and_list_a_job(watch_port: int, site: Site) -> None:
    post = re.sub(r"http://127\.0\.0\.1:\d+", site.origin, sample("post-job"))
    created = invoke(watch_port, "register", post)
    assert created["statusCode"] == 201, created
    listed = invoke(watch_port, "register", sample("get-jobs"))
    assert json.loads(created["body"])["id"] in listed["body"]
    eventually(site.hits)


@pytest.mark.parametrize(
    ("function", "event"),
    [("register", "prepare-crawl"), ("bee", "crawl"), ("post-process", "post-process")],
)
def test_a_sample_message_is_acknowledged_and_a_damaged_one_is_not(
    watch_port: int, function: str, event: str
) -> None:
    assert invoke(watch_port, function, sample(event)) == {"batchItemFailures": []}
    reply = invoke(watch_port, function, sample(event).replace("args", "rags"))
    assert reply == {"batchItemFailures": [{"itemIdentifier": "sample"}]}
