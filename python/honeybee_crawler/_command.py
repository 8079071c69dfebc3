"""Runs the `honeybee` command, and sees to it that no process of it is left behind."""

import atexit
import json
import signal
import subprocess
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from importlib import metadata
from typing import Any

# After Ctrl-C, the command commits the requests that it has under way.
_SECONDS_TO_STOP = 20


class HoneybeeError(Exception):
    """What the command said, and its exit status. That is 2 for bad input."""

    def __init__(self, message: str, exit_status: int = 1) -> None:
        super().__init__(message)
        self.exit_status = exit_status


@cache
def _program() -> str:
    """The command that was installed with this module, whether or not it is on the PATH."""
    files = metadata.files("honeybee-crawler") or []
    return next(str(file.locate()) for file in files if file.name == "honeybee")


class Process:
    def __init__(self, arguments: list[str], is_read: bool) -> None:
        # A pipe that nobody reads would fill, and stop the job.
        self._said = tempfile.TemporaryFile()  # noqa: SIM115
        self._child = subprocess.Popen(
            [_program(), *arguments],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE if is_read else subprocess.DEVNULL,
            stderr=self._said,
        )
        self.output = self._child.stdout
        atexit.register(self.stop)

    def interrupt(self) -> None:
        self._child.send_signal(signal.SIGINT)

    def wait(self) -> int:
        status = self._child.wait()
        atexit.unregister(self.stop)
        return status

    def error(self) -> HoneybeeError:
        status = self.wait()
        self._said.seek(0)
        said = self._said.read().decode(errors="replace").strip()
        return HoneybeeError(said.removeprefix("error: ") or f"exit status {status}", status)

    def stop(self) -> None:
        try:
            self.interrupt()
            self._child.wait(_SECONDS_TO_STOP)
        except subprocess.TimeoutExpired:
            pass
        finally:
            self._child.kill()
            self.wait()
            if self.output:
                self.output.close()


@dataclass(frozen=True)
class Command:
    # The flags that choose a hive or a stack.
    place: list[str]

    def start(self, *arguments: str, is_read: bool = False) -> Process:
        return Process([*self.place, *arguments], is_read)

    def lines(self, *arguments: str) -> Iterator[bytes]:
        process = self.start(*arguments, is_read=True)
        try:
            yield from process.output or ()
            if process.wait():
                raise process.error()
        finally:
            process.stop()

    def run(self, *arguments: str) -> str:
        return b"".join(self.lines(*arguments)).decode()

    def rows(self, *arguments: str) -> Iterator[dict[str, Any]]:
        for line in self.lines(*arguments):
            yield json.loads(line)
