"""This checkout beside the first release's own binaries. `run`, in this folder, provides those."""

import json
import os
import subprocess
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import pytest

import deploy
import emulator
import project
import sites
import stacks
import template
from sites import Site
from stacks import Stack
from users import User, assert_one_true_record_a_page, eventually

RELEASE = os.environ["HONEYBEE_TEST_FIRST_RELEASE"]
BINARIES = Path(os.environ["HONEYBEE_TEST_FIRST_BINARIES"])
ANSWER = b'{"found": 1}'


@pytest.fixture
def site() -> Iterator[Site]:
    with sites.serve() as served:
        yield served


@pytest.fixture
def new(tmp_path: Path) -> User:
    """A user of this checkout, on a laptop."""
    project.build()
    own = {"HONEYBEE_BEE_TOKEN": "a-token-of-some-length", "HONEYBEE_ALLOW_PRIVATE": "1"}
    return User(own, tmp_path, ()).locally()


def first(user: User) -> User:
    """The same user, with the first release's command."""
    return replace(user, binaries=BINARIES)


def first_template(folder: Path) -> Path:
    """The first release's template with its functions, as `sam build` would leave them."""
    path = folder / "template.yaml"
    show = ["git", "show", f"{RELEASE}:template.yaml"]
    path.write_bytes(subprocess.check_output(show, cwd=project.ROOT))
    built = template.load(path)
    for function in template.resources(built, template.FUNCTION).values():
        code = deploy.package(BINARIES / template.binary(function), folder)
        function["Properties"]["CodeUri"] = code.name
    path.write_text(json.dumps(built))
    return path


def code_digests(stack: Stack) -> set[str]:
    return {it["CodeSha256"] for it in stack.aws.client("lambda").list_functions()["Functions"]}


def crawl_half_way(user: User, site: Site) -> str:
    """Starts a job, and returns once it has records and a batch is in flight."""
    site.add_tree(600)
    site.seconds_per_request = 0.05
    site.hold_after(300)
    job = user.detach("crawl", site.url(), "--rate", "0", "--per-host", "2", "--timeout", "10m")
    site.wait_until_holding()
    status = user.status(job)
    assert (status["state"], status["counts"]["fetched"] > 0) == ("running", True)
    return job


def test_a_stack_is_upgraded_under_a_job_and_a_schedule(site: Site, tmp_path: Path) -> None:
    project.build()
    with emulator.start() as aws, sites.serve() as hourly:
        outputs = deploy.stack(aws, "honeybee", stacks.PARAMETERS, first_template(tmp_path))
        stack = Stack(aws, "honeybee", outputs)
        keys = stack.keys_for("CallerPolicy")
        new = User(aws.environment | keys, tmp_path, ("--stack", stack.name), outputs["ApiUrl"])
        old = first(new)

        hourly.add_tree(5)
        listed = old.upload("\n".join(map(hourly.url, hourly.pages)))
        schedule = {"input": listed, "every": "1h", "name": "hourly", "header": ["X-Key: k"]}
        status, run = old.call("POST", "/jobs", schedule)
        assert status == 201, run
        old.wait(run["id"])
        job, before = crawl_half_way(old, site), code_digests(stack)

        stack = Stack(aws, "honeybee", deploy.stack(aws, "honeybee", stacks.PARAMETERS))
        assert code_digests(stack).isdisjoint(before)
        site.seconds_per_request = 0
        site.hold_after(None)
        new.wait(job)
        assert_one_true_record_a_page(new.records(job), site)
        assert_one_true_record_a_page(old.records(job), site)

        for runs in (2, 3):
            [timer] = stack.timers()
            stack.tick(timer)
            [listing] = json.loads(new.run("schedules", "--json").stdout)
            assert (listing["id"], listing["runs"]) == (run["schedule"], runs)
            earlier, run = run, new.wait(listing["last_job"])
            assert run["since"] == earlier["id"]
            assert_one_true_record_a_page(new.records(run["id"]), hourly)
            eventually(lambda: not any(map(stack.messages, stacks.QUEUES)))
        assert [r.headers["X-Key"] for r in hourly.requests if r.path == "/0.html"] == ["k"] * 3

        # Only the new functions can do this, so they are the ones that run.
        site.pages = {"/search q=oak": ANSWER}
        new.run("get", site.url("/search"), "--form", "q=oak", "--store", "none")
        assert site.hits()["/search q=oak"] == 1


def test_a_laptop_is_upgraded_under_a_job(new: User, site: Site) -> None:
    first(new).run("jobs")
    with first(new).start("work") as worker:
        try:
            job = crawl_half_way(first(new), site)
        finally:
            worker.kill()
    site.seconds_per_request = 0
    site.hold_after(None)
    new.run("resume", job)
    assert_one_true_record_a_page(new.records(job), site)


def test_a_first_release_worker_refuses_a_job_with_a_form(new: User, site: Site) -> None:
    site.pages["/search q=oak"] = ANSWER
    job = new.detach("get", site.url("/search"), "--form", "q=oak", "--store", "none")
    with first(new).start("work") as worker:
        try:
            paused = new.wait(job, "paused")
        finally:
            worker.kill()
    assert "Upgrade Honeybee" in paused["error"]
    assert site.requests == []

    new.run("resume", job)
    assert site.hits() == {"/search q=oak": 1}


def test_a_first_release_portable_bee_sends_no_get_for_a_post(new: User, site: Site) -> None:
    site.pages = {"/plain": b"plain", "/search q=oak": ANSWER}
    with replace(first(new), hive=()).start("bee", "--listen", "127.0.0.1:0") as bee:
        try:
            assert bee.stderr
            new.run("bees", "add", bee.stderr.readline().removeprefix("Listening on ").strip())
            new.run("get", site.url("/plain"), "--store", "none")
            [listed] = json.loads(new.run("bees", "list", "--json").stdout)
            assert listed["requests"] > 0

            job = new.detach("get", site.url("/search"), "--form", "q=oak", "--store", "none")
            with new.start("work") as worker:
                try:
                    paused = new.wait(job, "paused")
                finally:
                    worker.kill()
        finally:
            bee.kill()
    assert "too old" in paused["error"]
    assert site.hits() == {"/plain": 1}
