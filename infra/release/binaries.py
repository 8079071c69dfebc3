"""Builds the released programs, and checks where they can run."""

import json
import os
import platform
import re
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parents[2]
COMMAND = "honeybee"
FUNCTIONS = ("register", "bee", "post-process")

# Lambda's names for the processors, with Linux's.
PROCESSORS = {"x86_64": "x86_64", "arm64": "aarch64"}
# That of Amazon Linux 2023, where the functions run, and of RHEL 9.
NEWEST_GLIBC = (2, 34)
# Rust supports none before it.
OLDEST_GLIBC = (2, 17)
MACOS = (11, 0)
# What both Lambda and the manylinux standard promise.
SYSTEM_LIBRARY = re.compile(r"(ld-linux-[\w-]+|lib(c|dl|gcc_s|m|pthread|rt|util))\.so\.\d+")

IS_LINUX = sys.platform == "linux"


class PackageError(Exception):
    """A failure whose message is all that the user needs."""


def host_processor() -> str:
    return "arm64" if platform.machine() == "aarch64" else platform.machine()


def linux_triple(processor: str) -> str:
    return f"{PROCESSORS[processor]}-unknown-linux-gnu"


def host_triple() -> str:
    processor = host_processor()
    return linux_triple(processor) if IS_LINUX else f"{PROCESSORS[processor]}-apple-darwin"


def wheel_platform(command: Path) -> str:
    if IS_LINUX:
        return "manylinux_{}_{}_{}".format(*needed_glibc(command), PROCESSORS[host_processor()])
    return "macosx_{}_{}_{}".format(*MACOS, host_processor())


def target_folder() -> Path:
    metadata = ["cargo", "metadata", "--no-deps", "--format-version=1"]
    return Path(json.loads(subprocess.check_output(metadata, cwd=CHECKOUT))["target_directory"])


def build_for_macos() -> Path:
    command = ["cargo", "build", "--release", "--locked", f"--bin={COMMAND}"]
    environment = os.environ | {"MACOSX_DEPLOYMENT_TARGET": "{}.{}".format(*MACOS)}
    subprocess.run(command, cwd=CHECKOUT, env=environment, stdout=sys.stderr, check=True)
    return target_folder() / "release" / COMMAND


def build_for_linux(names: Sequence[str], processor: str) -> dict[str, Path]:
    """Builds with Zig, which links against an older C library than this machine's.

    One call compiles each library once for all the programs.
    """
    subprocess.run([CHECKOUT / "infra/install-tools", "cargo-lambda"], check=True)
    path = f"{CHECKOUT / '.tools/cargo-lambda/bin'}{os.pathsep}{os.environ['PATH']}"
    # Its own settings would abort at a panic that we catch, and need a recent processor.
    command = ["cargo", "lambda", "build", "--release", "--locked", "--disable-optimizations"]
    command += [f"--{processor.replace('_', '-')}", *(f"--bin={name}" for name in names)]
    environment = os.environ | {"PATH": path}
    subprocess.run(command, cwd=CHECKOUT, env=environment, stdout=sys.stderr, check=True)
    return {name: target_folder() / "lambda" / name / "bootstrap" for name in names}


def needed_glibc(program: Path) -> tuple[int, ...]:
    """Refuses a Linux program that needs more of a system than Lambda has."""
    readelf = ["readelf", "--wide", "--dynamic", "--version-info", str(program)]
    report = subprocess.check_output(readelf, env=os.environ | {"LC_ALL": "C"}, text=True)
    libraries = re.findall(r"\(NEEDED\).*\[(.+)\]", report)
    versions = re.findall(r"Name: GLIBC_(\S+) +Flags: none", report)
    lacking = [library for library in libraries if not SYSTEM_LIBRARY.fullmatch(library)]
    lacking += [f"GLIBC_{version}" for version in versions if number(version) > NEWEST_GLIBC]
    if lacking:
        glibc = "{}.{}".format(*NEWEST_GLIBC)
        raise PackageError(f"{program} needs {', '.join(lacking)}, and may need only glibc {glibc}")
    return max([OLDEST_GLIBC, *map(number, versions)])


def number(version: str) -> tuple[int, ...]:
    """The versions that have a name, such as ABI_DT_RELR, came with 2.36 or later."""
    parts = version.split(".")
    return tuple(map(int, parts)) if all(map(str.isdigit, parts)) else (2, 36)
