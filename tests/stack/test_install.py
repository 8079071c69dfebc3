"""The wheel and the archive work in an empty folder, with no checkout and no Rust."""

import base64
import csv
import email
import hashlib
import io
import json
import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

import project
import releases
from emulator import Emulator
from releases import Installed, Release
from sites import Site
from users import assert_one_true_record_a_page


def by_pip(release: Release, folder: Path) -> Path:
    return releases.pip_install(release.wheel, folder)


def by_uv(release: Release, folder: Path) -> Path:
    places = {"UV_TOOL_DIR": "tools", "UV_TOOL_BIN_DIR": "bin", "UV_CACHE_DIR": "cache"}
    environment = os.environ | {name: str(folder / place) for name, place in places.items()}
    install = [str(project.tool("uv")), "tool", "install", "--offline", "--python", sys.executable]
    subprocess.run([*install, release.wheel], env=environment, check=True)
    return folder / "bin/honeybee"


def by_tar(release: Release, folder: Path) -> Path:
    subprocess.run(["tar", "-xzf", release.archive, "-C", folder], check=True)
    [unpacked] = folder.iterdir()
    for name in ("LICENSE", "THIRD-PARTY.txt", "docs/deploy.md", "completions/_honeybee"):
        assert (unpacked / name).stat().st_size > 0
    (folder / "honeybee").symlink_to(unpacked / "honeybee")
    return folder / "honeybee"


@pytest.mark.parametrize("way", ["pip", "uv", "tar"])
def test_the_installed_command_crawls_and_plans_a_stack(
    way: str, release: Release, aws: Emulator, site: Site, tmp_path: Path
) -> None:
    home, place = tmp_path / "home", tmp_path / "installed"
    home.mkdir()
    place.mkdir()
    command = {"pip": by_pip, "uv": by_uv, "tar": by_tar}[way](release, place)
    user = Installed(command, aws.environment, home)

    site.add_tree(5)
    user.run("crawl", site.url(), "--rate", "0")
    records = [json.loads(line) for line in user.run("results").stdout.splitlines()]
    assert_one_true_record_a_page(records, site)
    # A plan is shown only once every function's zip has been found and checked.
    said = user.run("deploy", "--stack", f"by-{way}", status=2).stderr
    assert "AWS::Lambda::Function" in said
    assert "no terminal" in said
    shutil.rmtree(place)


def test_a_command_without_the_stacks_files_says_how_to_get_them(
    aws: Emulator, tmp_path: Path
) -> None:
    user = Installed(project.binaries() / "honeybee", aws.environment, tmp_path)
    assert "infra/package functions x86_64" in user.run("deploy", "--yes", status=2).stderr


def test_the_wheel_describes_itself(release: Release) -> None:
    with zipfile.ZipFile(release.wheel) as wheel:
        files = {name: wheel.read(name) for name in wheel.namelist()}
    name, version, tag = release.wheel.stem.split("-", 2)
    info = f"{name}-{version}.dist-info"
    assert (name, tag) == ("honeybee_crawler", "py3-none-manylinux_2_34_x86_64")
    assert email.message_from_bytes(files[f"{info}/WHEEL"])["Tag"] == tag

    metadata = email.message_from_bytes(files[f"{info}/METADATA"])
    assert (metadata["Name"], metadata["Version"]) == ("honeybee-crawler", version)
    licence, notices = (files[f"{info}/licenses/{f}"] for f in metadata.get_all("License-File", []))
    assert licence == (project.ROOT / "LICENSE").read_bytes()
    assert b"tokio (MIT)" in notices

    rows = list(csv.reader(io.StringIO(files.pop(f"{info}/RECORD").decode())))
    assert rows.pop() == [f"{info}/RECORD", "", ""]
    for path, digest, size in rows:
        content = files.pop(path)
        expected = base64.urlsafe_b64encode(hashlib.sha256(content).digest()).decode()
        assert (f"{digest}=", int(size)) == (f"sha256={expected}", len(content))
    assert not files


def test_a_command_that_needs_a_newer_glibc_is_not_packaged(tmp_path: Path) -> None:
    (tmp_path / "honeybee").write_bytes(releases.needing_a_newer_glibc())
    packaged = releases.package(tmp_path, tmp_path / "dist")
    assert packaged.returncode == 1
    assert "needs GLIBC_2.39" in packaged.stderr
    assert not list((tmp_path / "dist").iterdir())
