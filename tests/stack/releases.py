"""A release made of the debug binaries, and a user who has installed it and has nothing else."""

import contextlib
import json
import os
import re
import subprocess
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import project
import template
from users import finish

BINARIES = ("honeybee", "register", "bee", "post-process")
# The smallest program at hand that is linked as ours are.
TINY_PROGRAM = Path("/bin/true")


@dataclass(frozen=True)
class Release:
    wheel: Path
    archive: Path


def package(binaries: Path, to: Path) -> subprocess.CompletedProcess[str]:
    command = [project.ROOT / "infra/package", "--from", binaries, "--to", to]
    return subprocess.run(list(map(str, command)), capture_output=True, text=True)


def build(folder: Path) -> Release:
    for name in BINARIES:
        subprocess.run(["strip", "-o", folder / name, project.binaries() / name], check=True)
        bind_to_older_glibc(folder / name)
    packaged = package(folder, folder / "dist")
    assert packaged.returncode == 0, packaged.stderr
    return Release(*map(Path, packaged.stdout.splitlines()))


def bind_to_older_glibc(program: Path) -> None:
    """Does what Zig does for a release. Debian 12's linker asks for the `hypot` of glibc 2.35,
    which still has the first one too."""
    report = subprocess.check_output(["readelf", "--version-info", program], text=True)
    needs = report[report.index("Version needs section") :]
    section = int(re.findall(r"Offset: (\w+)", needs)[0], 16)
    entries = re.findall(r"(\w+): +Name: (\S+)", needs)
    places = {version: section + int(offset, 16) for offset, version in entries}
    if "GLIBC_2.35" not in places:
        return
    with program.open("r+b") as file:
        # An entry has its version's hash at byte 0, and its name at byte 8.
        for field in (0, 8):
            first = os.pread(file.fileno(), 4, places["GLIBC_2.2.5"] + field)
            os.pwrite(file.fileno(), first, places["GLIBC_2.35"] + field)


def needing_a_newer_glibc() -> bytes:
    program = TINY_PROGRAM.read_bytes()
    assert b"GLIBC_2.34" in program
    return program.replace(b"GLIBC_2.34", b"GLIBC_2.39")


def pip_install(wheel: Path, folder: Path) -> Path:
    """Returns the command."""
    subprocess.run([sys.executable, "-m", "venv", folder], check=True)
    subprocess.run([folder / "bin/pip", "install", "--quiet", "--no-index", wheel], check=True)
    return folder / "bin/honeybee"


def write_template(stack_files: Path, content: template.Template) -> None:
    """JSON is YAML too."""
    [path] = stack_files.glob("*-template.yaml")
    path.write_text(json.dumps(content))


@dataclass(frozen=True)
class Installed:
    command: Path
    environment: dict[str, str]
    # Empty. It is the user's home, their working folder, and all of their PATH.
    folder: Path

    def start(self, *arguments: str, stdin: int = subprocess.DEVNULL) -> subprocess.Popen[str]:
        return subprocess.Popen(
            [self.command, *arguments],
            env=self.environment | {"PATH": str(self.folder), "HOME": str(self.folder)},
            cwd=self.folder,
            stdin=stdin,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        )

    def run(
        self, *arguments: str, status: int = 0, piped: str = ""
    ) -> subprocess.CompletedProcess[str]:
        reader, writer = os.pipe()
        os.write(writer, piped.encode())
        os.close(writer)
        process = self.start(*arguments, stdin=reader)
        os.close(reader)
        return finish(process, status)

    @contextlib.contextmanager
    def at_a_terminal(self, *arguments: str) -> Iterator[tuple[subprocess.Popen[str], int]]:
        """Yields the running command, and the descriptor of its keyboard."""
        keyboard, terminal = os.openpty()
        process = self.start(*arguments, stdin=terminal)
        try:
            yield process, keyboard
        finally:
            process.kill()
            os.close(keyboard)
            os.close(terminal)


def read_until(process: subprocess.Popen[str], ending: str) -> str:
    assert process.stderr
    said = b""
    while not said.endswith(ending.encode()):
        # Unbuffered, so that what follows is still there for `finish`.
        byte = os.read(process.stderr.fileno(), 1)
        assert byte, said.decode()
        said += byte
    return said.decode()
