"""Runs a server on loopback, and ends it together with all that it started."""

import contextlib
import os
import random
import signal
import socket
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from project import HarnessError

LOOPBACK = "127.0.0.1"


def free_port() -> int:
    """It is below those that the system hands out, so nothing takes it before it is used."""
    for port in random.sample(range(26_000, 32_768), 100):
        with contextlib.suppress(OSError), socket.create_server((LOOPBACK, port)):
            return port
    raise HarnessError(f"found no free port on {LOOPBACK}")


def is_listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex((LOOPBACK, port)) == 0


@contextlib.contextmanager
def serve(command: list[str | Path], port: int, **options: Any) -> Iterator[subprocess.Popen[Any]]:
    """Yields the server once it listens. It has a session of its own, out of reach of Ctrl-C."""
    name = Path(command[0]).name
    if is_listening(port):
        raise HarnessError(f"port {port} is in use, so {name} cannot have it. Choose another")
    server = subprocess.Popen(command, stdin=subprocess.DEVNULL, start_new_session=True, **options)
    try:
        while not is_listening(port):
            if server.poll() is not None:
                raise HarnessError(f"{name} ended with status {server.returncode} as it started")
            time.sleep(0.05)
        yield server
    finally:
        server.terminate()
        with contextlib.suppress(subprocess.TimeoutExpired):
            server.wait(timeout=5)
        with contextlib.suppress(ProcessLookupError):
            os.killpg(server.pid, signal.SIGKILL)
        server.wait()


def unwind_on_signals() -> None:
    """Makes the signals that would end this process at once run its `finally` blocks first."""

    def unwind(number: int, _frame: object) -> None:
        raise SystemExit(128 + number)

    for number in (signal.SIGHUP, signal.SIGINT, signal.SIGTERM):
        signal.signal(number, unwind)
