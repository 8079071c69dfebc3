"""Where things are in the checkout, and how its binaries are built."""

import functools
import json
import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
TEMPLATE = ROOT / "template.yaml"


class HarnessError(Exception):
    """A failure whose message is all that the user needs."""


def tool(name: str) -> Path:
    """The program `name`, as `infra/install-tools` installs it."""
    home = {"ministack": "emulator"}.get(name, name)
    return ROOT / ".tools" / home / "bin" / name


@functools.cache
def binaries() -> Path:
    """The folder of the debug binaries."""
    metadata = ["cargo", "metadata", "--no-deps", "--format-version=1"]
    return Path(
        json.loads(subprocess.check_output(metadata, cwd=ROOT))["target_directory"], "debug"
    )


def build() -> None:
    """Builds the functions and the command.

    `--examples` switches on the features that tests use, so both share one build of the SDK.
    """
    wanted = (f"--bin={name}" for name in ("honeybee", "register", "bee", "post-process"))
    if subprocess.call(["cargo", "build", "--workspace", "--examples", *wanted], cwd=ROOT):
        raise HarnessError("the build failed")
