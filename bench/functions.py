"""The Lambda functions: how soon they start, and what jobs cost on an emulated stack."""

import json
import socket
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from collections import Counter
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
    with slow_sites(50) as (starts, authority):
        wide = ["crawl", "-i", "-", "--scope", "any", "--ca-cert", authority]
        job("1,000 hosts over TLS", wide, starts, 50_000)
    with synthetic_web() as web:
        files = [f"{web}/tree/5000/{page}" for page in range(5000)]
        get = ["get", "-i", "-", "--rate", "0", "--per-host", "32"]
        job("Small files, an object each", get, files, len(files))
        job("Small files, packed", [*get, "--store", "warc"], files, len(files))
    # Its first batch is in the standard Bee, and then come two full ones in the small Bee.
    with slow_sites(5300) as (starts, authority):
        polite = ["crawl", "-i", "-", "--ca-cert", authority]
        job("One polite host over TLS, after its first batch", polite, starts[:1], 5300, True)


def job(
    title: str, arguments: list[str], urls: list[str], pages: int, omits_start: bool = False
) -> None:
    """Each job has an emulator of its own, since that holds every object in memory."""
    with emulator.start() as aws:
        deploy.stack(aws, "honeybee", {"AllowPrivate": "true"}, binaries=BINARIES)

        def honeybee(*arguments: str) -> str:
            command, given = [HONEYBEE, *arguments, "--stack", "honeybee"], "\n".join(urls)
            return subprocess.check_output(
                command, env=aws.environment, input=given, stderr=subprocess.DEVNULL, text=True
            )

        def totals() -> Counter[str]:
            status = json.loads(honeybee("status", "--json"))
            bill, fetched = status["cost"], status["counts"]["fetched"]
            return Counter(bill["usage"], usd=bill["estimated_usd"], pages=fetched)

        start = Counter[str]()
        with peak_of_bees(aws.pid) as peaks:
            honeybee(*arguments, "--detach")
            while omits_start and not start["pages"]:
                time.sleep(5)
                start = totals()
            honeybee("resume")
        used = totals()
    if used["pages"] != pages:
        sys.exit(f"Honeybee missed pages: {used}")
    used.subtract(start)
    times = 1e6 / used["pages"]
    counts = " | ".join(f"{used[name] * times:,.0f}" for name in USAGE)
    usd, peak = f"{used['usd'] * times:.2f}", f"{max(peaks):.0f}"
    print(f"| {title} | {used['pages']:,} | {usd} | {counts} | {peak} |", flush=True)


@contextmanager
def peak_of_bees(parent: int) -> Iterator[list[float]]:
    """Samples of the peak memory of the emulator's Bees, in MB."""
    peaks, done = [0.0], threading.Event()

    def sample() -> None:
        while not done.wait(0.5):
            for children in Path(f"/proc/{parent}/task").glob("*/children"):
                with suppress(OSError, IndexError):
                    for process in (Path("/proc", pid) for pid in children.read_text().split()):
                        if b"-bee\0" in (process / "environ").read_bytes():
                            peak = (process / "status").read_text().split("VmHWM:")[1].split()[0]
                            peaks.append(int(peak) * 1024 / 1e6)

    threading.Thread(target=sample, daemon=True).start()
    try:
        yield peaks
    finally:
        done.set()
