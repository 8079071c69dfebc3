"""The Lambda functions: how soon they start, and what jobs cost on an emulated stack."""

import json
import socket
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import deploy
import emulator
from hosting import slow_sites, synthetic_web
from measure import BINARIES, HONEYBEE

USAGE = {
    "gb_seconds": "GB-seconds",
    "invocations": "steps",
    "store_writes": "S3 writes",
    "store_reads": "S3 reads",
    "table_write_units": "table write units",
}


def start_up(rounds: int) -> None:
    print("\nFrom a function's start to its first call for an event\n\n| | ms |\n|---|---|")
    for name in ("register", "bee", "post-process"):
        seconds = statistics.median(time_to_ask(BINARIES / name) for _ in range(5 * rounds))
        print(f"| {name} | {seconds * 1000:.0f} |")


def time_to_ask(binary: Path) -> float:
    with (
        socket.create_server(("127.0.0.1", 0)) as runtime,
        tempfile.TemporaryDirectory() as scratch,
    ):
        address = f"127.0.0.1:{runtime.getsockname()[1]}"
        names = ("TABLE", "BUCKET", "REGISTER_QUEUE", "BEE_QUEUE", "POST_PROCESS_QUEUE")
        environment = emulator.environment(f"http://{address}", Path(scratch)) | {
            "AWS_LAMBDA_RUNTIME_API": address,
            "AWS_LAMBDA_FUNCTION_NAME": binary.name,
            "AWS_LAMBDA_FUNCTION_MEMORY_SIZE": "512",
            "AWS_LAMBDA_FUNCTION_VERSION": "1",
            **{f"HONEYBEE_{name}": "unused" for name in names},
        }
        runtime.settimeout(10)
        started = time.perf_counter()
        with subprocess.Popen([binary], env=environment) as function:
            try:
                with runtime.accept()[0] as call:
                    if b"/invocation/next" not in call.recv(4096):
                        sys.exit(f"{binary.name} did not ask for an event")
                    return time.perf_counter() - started
            finally:
                function.kill()


def cost(_rounds: int) -> None:
    print("\nA million pages on a stack, from the counts of a job on the emulator\n")
    print(f"| | pages run | USD | {' | '.join(USAGE.values())} | Bee's peak MB |\n{'|---' * 9}|")
    with synthetic_web() as web:
        wide = ["crawl", "-i", "-", "--scope", "any"]
        for megabytes in (512, 1769):
            job(f"1,000 hosts, {megabytes} MB", wide, slow_sites(web, 50), 50_000, megabytes)
            polite = ["crawl", "-i", "-"]
            job(f"One polite host, {megabytes} MB", polite, [f"{web}/slow/600/0"], 600, megabytes)
        files = [f"{web}/tree/5000/{page}" for page in range(5000)]
        get = ["get", "-i", "-", "--rate", "0", "--per-host", "32"]
        job("Small files, an object each", get, files, len(files), 512)
        job("Small files, packed", [*get, "--store", "warc"], files, len(files), 512)


def job(title: str, arguments: list[str], urls: list[str], pages: int, megabytes: int) -> None:
    """Each job has an emulator of its own, since that holds every object in memory."""
    with emulator.start() as aws:
        parameters = {"AllowPrivate": "true", "BeeMemoryMb": str(megabytes)}
        deploy.stack(aws, "honeybee", parameters, binaries=BINARIES)

        def honeybee(*arguments: str) -> str:
            command, given = [HONEYBEE, *arguments, "--stack", "honeybee"], "\n".join(urls)
            return subprocess.check_output(
                command, env=aws.environment, input=given, stderr=subprocess.DEVNULL, text=True
            )

        with peak_of_bees(aws.pid) as peaks:
            honeybee(*arguments)
        status = json.loads(honeybee("status", "--json"))
    if status["counts"]["fetched"] != pages:
        sys.exit(f"Honeybee missed pages: {status}")
    usd, usage, times = status["cost"]["estimated_usd"], status["cost"]["usage"], 1e6 / pages
    counts = " | ".join(f"{usage[name] * times:,.0f}" for name in USAGE)
    print(f"| {title} | {pages:,} | {usd * times:.2f} | {counts} | {max(peaks):.0f} |", flush=True)


@contextmanager
def peak_of_bees(parent: int) -> Iterator[list[float]]:
    """Samples of the peak memory of the emulator's Bees, in MB."""
    peaks, done = [0.0], threading.Event()

    def sample() -> None:
        while not done.wait(0.5):
            for children in Path(f"/proc/{parent}/task").glob("*/children"):
                with suppress(OSError, IndexError):
                    for process in (Path("/proc", pid) for pid in children.read_text().split()):
                        if b"NAME=honeybee-bee\0" in (process / "environ").read_bytes():
                            peak = (process / "status").read_text().split("VmHWM:")[1].split()[0]
                            peaks.append(int(peak) * 1024 / 1e6)

    threading.Thread(target=sample, daemon=True).start()
    try:
        yield peaks
    finally:
        done.set()
