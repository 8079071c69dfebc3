"""A job that has been started."""

import importlib
import json
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from ._command import Command, HoneybeeError, Process

Row = dict[str, Any]


class Job:
    """Iterate over it for its records, as they arrive.

    A local job runs until it ends, the program does, or its `with` block is left. After that,
    `honeybee resume ID` carries it on. A stack's job goes on by itself.
    """

    def __init__(self, job_id: str, command: Command, worker: Process | None) -> None:
        self.id = job_id
        self._command = command
        self._worker = worker

    def __repr__(self) -> str:
        return f"Job({self.id!r})"

    def __enter__(self) -> "Job":
        return self

    def __exit__(self, *_: object) -> None:
        if self._worker:
            self._worker.stop()

    def __iter__(self) -> Iterator[Row]:
        follower = self._command.start("results", self.id, "--follow", is_read=True)
        threading.Thread(target=self._stop_if_abandoned, args=[follower], daemon=True).start()
        with self._stopping_if_interrupted():
            try:
                for line in follower.output or ():
                    yield json.loads(line)
                has_failed = follower.wait() != 0
            finally:
                follower.stop()
        self.wait()
        if has_failed:
            raise follower.error()

    def items(self) -> Iterator[Row]:
        """Waits for the job, and gives its scraped rows as `honeybee results --items` does."""
        self.wait()
        return self._command.rows("results", self.id, "--items")

    def status(self) -> Row:
        """Its state, counts, caveats and cost, as `honeybee status --json` has them."""
        found: Row = json.loads(self._command.run("status", self.id, "--json"))
        return found

    def wait(self) -> Row:
        """Returns its status once it has ended. URLs that failed are in that, and raise nothing."""
        with self._stopping_if_interrupted():
            waiter = self._worker or self._command.start("status", self.id, "--wait")
            try:
                waiter.wait()
            finally:
                waiter.stop()
        status = self.status()
        if status["error"]:
            raise HoneybeeError(status["error"])
        if status["state"] not in ("finished", "cancelled"):
            raise waiter.error()
        return status

    def cancel(self) -> None:
        """Ends the job. What it has fetched is kept."""
        self._command.run("cancel", self.id)
        self.wait()

    def to_arrow(self, *, items: bool = False) -> Any:
        """Waits for the job, and returns its records or its items as a `pyarrow.Table`."""
        try:
            parquet = importlib.import_module("pyarrow.parquet")
        except ImportError as error:
            raise ImportError("to_arrow() needs pyarrow: pip install pyarrow") from error
        self.wait()
        with tempfile.TemporaryDirectory() as folder:
            file = Path(folder, "results.parquet")
            self._command.run("results", self.id, f"--output={file}", *["--items"] * items)
            return parquet.read_table(file)

    def _stop_if_abandoned(self, follower: Process) -> None:
        """Records would be awaited for ever from a job whose worker has died."""
        if self._worker and self._worker.wait() and self.status()["state"] == "running":
            follower.interrupt()

    @contextmanager
    def _stopping_if_interrupted(self) -> Iterator[None]:
        try:
            yield
        except KeyboardInterrupt:
            self.__exit__()
            raise
