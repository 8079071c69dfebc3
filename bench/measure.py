"""Runs one command in a fresh folder, and measures it."""

import hashlib
import json
import os
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent.parent
BINARIES = Path(os.environ.get("CARGO_TARGET_DIR", ROOT / "target")).resolve() / "release"
HONEYBEE = str(BINARIES / "honeybee")

Inspect = Callable[[Path], Any]


@dataclass
class Run:
    wall: float
    cpu: float
    megabytes: float
    # What the caller's `inspect` made of the folder afterwards.
    found: Any


def run(command: Sequence[str], inspect: Inspect) -> Run:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        # Otherwise a program that makes its files durable would pay for the last one's as well.
        os.sync()
        # A child's peak memory starts at its parent's, so a small program stands between.
        timed = ["/usr/bin/time", "-f", "%M", "-o", "peak", *command]
        started = time.perf_counter()
        quiet = subprocess.DEVNULL
        process = subprocess.Popen(timed, cwd=folder, stdout=quiet, stderr=quiet)
        usage = os.wait4(process.pid, 0)[2]
        wall = time.perf_counter() - started
        process.returncode = 0
        peak = int((folder / "peak").read_text().split()[-1]) * 1024 / 1e6
        return Run(wall, usage.ru_utime + usage.ru_stime, peak, inspect(folder))


def in_turn(commands: dict[str, Sequence[str]], inspect: Inspect, rounds: int) -> dict[str, Run]:
    """The medians of each command. They take turns, so that a busy spell costs them all alike."""
    runs: dict[str, list[Run]] = {name: [] for name in commands}
    for _ in range(rounds):
        for name, command in commands.items():
            # One round is enough to place a peer that is ten times slower.
            if not (runs[name] and runs[name][0].wall > 20):
                runs[name].append(run(command, inspect))
    return {
        name: Run(
            statistics.median(one.wall for one in each),
            statistics.median(one.cpu for one in each),
            max(one.megabytes for one in each),
            each[-1].found,
        )
        for name, each in runs.items()
    }


def honeybee(folder: Path, *arguments: str) -> str:
    return subprocess.check_output([HONEYBEE, *arguments], cwd=folder, text=True)


def status(folder: Path) -> Any:
    return json.loads(honeybee(folder, "status", "--json"))


def digests(files: Iterable[Path]) -> list[str]:
    return [hashlib.sha256(file.read_bytes()).hexdigest() for file in files if file.is_file()]


def table(title: str, runs: dict[str, Run], describe: Callable[[Any], str]) -> None:
    """Each row's ratios are its times over those of the first."""
    first = next(iter(runs.values()))
    print(f"\n{title}\n\n| | wall s | ratio | CPU s | ratio | peak MB | result |\n{'|---' * 7}|")
    for name, one in runs.items():
        wall = f"{one.wall:.3f} | {one.wall / first.wall:.2f}"
        cpu = f"{one.cpu:.3f} | {one.cpu / first.cpu:.2f}"
        print(
            f"| {name} | {wall} | {cpu} | {one.megabytes:.0f} | {describe(one.found)} |", flush=True
        )
