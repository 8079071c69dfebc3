"""The Python module, from an installed wheel, on a local hive and on a stack."""

import json
import signal
import subprocess
import sysconfig
import textwrap
from collections.abc import Callable
from pathlib import Path
from typing import Any

import pytest

import releases
from releases import Release
from sites import Site
from users import User, finish

Start = Callable[[str], subprocess.Popen[str]]


@pytest.fixture(scope="module")
def python(release: Release, tmp_path_factory: pytest.TempPathFactory) -> Path:
    command = releases.pip_install(release.wheel, tmp_path_factory.mktemp("venv"))
    return command.with_name("python")


@pytest.fixture
def start(python: Path, user: User, site: Site) -> Start:
    """Runs a program that has `honeybee` and `url`, and the pyarrow of these tests."""
    site.add_tree(9)
    head = f"import json, honeybee_crawler as honeybee\nurl = {site.url()!r}\n"
    return lambda program: subprocess.Popen(
        [python, "-u", "-c", head + textwrap.dedent(program)],
        cwd=user.folder,
        env=user.environment | {"PYTHONPATH": sysconfig.get_path("purelib")},
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    )


def printed(process: subprocess.Popen[str]) -> Any:
    return json.loads(finish(process, 0).stdout)


def processes_in(folder: Path) -> list[Path]:
    def is_there(process: Path) -> bool:
        try:
            return (process / "cwd").readlink() == folder
        except OSError:
            return False

    return list(filter(is_there, Path("/proc").glob("[0-9]*")))


@pytest.mark.parametrize("place", ["hive='my hive'", "stack='honeybee'"])
def test_a_job_gives_its_records_items_table_and_files(
    start: Start, user: User, place: str
) -> None:
    program = f"""
        job = honeybee.crawl(url, field={{"name": "title"}}, output="out", {place})
        urls = [record["url"] for record in job]
        names = sorted(item["name"] for item in job.items())
        print(json.dumps([len(urls), names[0], job.to_arrow().num_rows, job.status()["state"]]))
    """
    assert printed(start(program)) == [9, "Page 0", 9, "finished"]
    assert len(list(user.folder.glob("out/*/*.html"))) == 9


def test_bad_input_raises_the_commands_message(start: Start, site: Site) -> None:
    program = """
        said = []
        for options in ({"max_page": 1}, {"field": ["a=p["]}, {"input": "none.txt"}):
            try:
                honeybee.get(url, **options)
            except honeybee.HoneybeeError as error:
                said.append([str(error), error.exit_status])
        print(json.dumps(said))
    """
    messages, statuses = zip(*printed(start(program)), strict=True)
    assert statuses == (2, 2, 2)
    for message, cause in zip(
        messages, ["max_page", "--field", "could not read none.txt"], strict=True
    ):
        assert cause in message
        assert "job.json" not in message
    assert site.requests == []


def test_records_arrive_while_it_runs_and_an_interrupt_leaves_no_process(
    start: Start, user: User, site: Site
) -> None:
    site.add_tree(5000)
    # A shell starts a background command with SIGINT ignored, and Python would leave it so.
    process = start("""
        import signal
        signal.signal(signal.SIGINT, signal.default_int_handler)
        for record in honeybee.crawl(url):
            print(record["url"])
    """)
    assert process.stdout
    assert process.stdout.readline().strip() == site.url()
    assert len(processes_in(user.folder)) == 3
    process.send_signal(signal.SIGINT)
    assert "KeyboardInterrupt" in finish(process, -signal.SIGINT).stderr
    assert processes_in(user.folder) == []


def test_a_job_can_be_cancelled(start: Start, site: Site) -> None:
    site.add_tree(5000)
    program = "job = honeybee.crawl(url); job.cancel(); print(json.dumps(job.status()['state']))"
    assert printed(start(program)) == "cancelled"
