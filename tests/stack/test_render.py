"""A stack with `Render=true`, and the very Chromium that Lambda would run."""

import io
import os
import re
import subprocess
import tempfile
import zipfile
from collections.abc import Iterator
from pathlib import Path

import pytest

import project
import releases
import template
from emulator import Emulator
from releases import Installed, Release
from sites import Site
from users import User

PARAMETERS = {"Render": "true", "AllowPrivate": "true", "LeaseSeconds": "15"}
NOBODY = ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"]
AS_FUNCTION = NOBODY if os.geteuid() == 0 else []
PAGE = b"""<body><script>
    document.write(`<h1>${6 * 7}</h1><a href="1.html">on</a>`)</script>"""


@pytest.fixture
def scratch() -> Iterator[Path]:
    """A folder that any user can reach, as pytest's own are not."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder).chmod(0o777)
        yield Path(folder)


def run_as_another_user(aws: Emulator, function: str, code: bytes, scratch: Path) -> None:
    """The emulator runs functions as its own user, and Lambda's is never root."""
    zipfile.ZipFile(io.BytesIO(code)).extractall(scratch)
    (scratch / "bootstrap").chmod(0o755)
    with zipfile.ZipFile(starter := io.BytesIO(), "w") as archive:
        start = f"TMPDIR={scratch} exec {' '.join(AS_FUNCTION)} {scratch}/bootstrap"
        script = f"#!/bin/sh\nulimit -n 1024\n{start}\n"
        archive.writestr("bootstrap", script)
    aws.client("lambda").update_function_code(FunctionName=function, ZipFile=starter.getvalue())


def browsers(scratch: Path) -> list[Path]:
    def is_ours(process: Path) -> bool:
        try:
            return (
                (process / "cmdline").read_bytes().startswith(bytes(scratch / "honeybee-chromium"))
            )
        except OSError:
            return False

    return list(filter(is_ours, Path("/proc").glob("[0-9]*")))


def environment(process: Path) -> bytes:
    """What the function's user can read of it."""
    return subprocess.run([*AS_FUNCTION, "cat", process / "environ"], capture_output=True).stdout


def test_a_stack_renders_with_the_chromium_in_its_package(
    aws: Emulator, release: Release, site: Site, scratch: Path, tmp_path: Path
) -> None:
    command = releases.pip_install(release.wheel, tmp_path / "venv")
    usable = template.for_emulator(template.load(), PARAMETERS)
    releases.write_template(command.parents[1] / "share/honeybee/stack", usable)
    admin = Installed(command, aws.environment | {"npm_config_registry": site.origin}, tmp_path)
    options = [f"--parameter={key}={value}" for key, value in PARAMETERS.items()]
    deploying = ("deploy", "--stack", "renders", "--yes", *options)

    folder = project.ROOT / "infra/render-bee"
    path = "/" + (folder / "chromium.txt").read_text().split()[0]
    site.pages[path] = b"another file"
    assert "is not the file" in admin.run(*deploying, status=1).stderr
    assert (
        "needs Architecture=x86_64"
        in admin.run(*deploying, "--parameter=Architecture=arm64", status=2).stderr
    )
    package = subprocess.check_output([folder / "fetch-chromium"], text=True).strip()
    site.pages[path] = Path(package).read_bytes()
    admin.run(*deploying)

    s3 = aws.client("s3")
    names = [it["Name"] for it in s3.list_buckets()["Buckets"] if "honeybee-code" in it["Name"]]
    objects = [
        (it, name) for name in names for it in s3.list_objects_v2(Bucket=name).get("Contents", [])
    ]
    largest, bucket = max(objects, key=lambda found: found[0]["Size"])
    code = s3.get_object(Bucket=bucket, Key=largest["Key"])["Body"].read()
    run_as_another_user(aws, "renders-render-bee", code, scratch)

    site.pages |= {"/0.html": PAGE, "/1.html": PAGE}
    user = User(aws.environment, tmp_path, ("--stack", "renders"))
    flags = ("--render=auto", "--field", "n=h1", "--timeout", "150s")
    job = user.detach("crawl", site.url(), *flags)
    status = user.wait(job)
    assert [(it["fields"]["n"], it["rendered"]) for it in user.records(job)] == [("42", True)] * 2
    assert status["cost"]["usage"]["gb_seconds"] > 0

    browser = browsers(scratch)[0]
    _, parent, uid = re.split(r"(?:PPid|Uid):\s", (browser / "status").read_text())
    assert uid.split()[0] != "0"
    assert environment(browser)
    assert environment(Path("/proc", parent.split()[0])) == b"", "the browser can read the keys"

    user.run("get", site.url(), "--screenshot", "--timeout", "150s", "--store", "warc")
    shown = subprocess.run(
        [project.binaries() / "honeybee", "cat", site.url(), "--screenshot", *user.hive],
        env=aws.environment,
        capture_output=True,
        check=True,
    )
    assert shown.stdout.startswith(b"\x89PNG")
    admin.run("destroy", "--stack", "renders", "--data", piped="renders\n")
