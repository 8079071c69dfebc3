"""Crawl sites and download lists from Python, by running the `honeybee` command.

import honeybee_crawler as honeybee

for record in honeybee.crawl("https://example.com/docs/", markdown=True):
    print(record["url"], record.get("title"))
"""

import json
import os
import tempfile
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from ._command import Command, HoneybeeError
from ._job import Job

__all__ = ["HoneybeeError", "Job", "crawl", "get"]

_PLACES = ("hive", "stack", "profile", "region")


def crawl(url: str | Iterable[str] = (), **options: Any) -> Job:
    """Starts to follow the links from one URL or several.

    The options are the keys of a job file, and `hive`, `stack`, `profile` and `region`.
    """
    return _start("crawl", url, options)


def get(url: str | Iterable[str] = (), **options: Any) -> Job:
    """Starts to download one URL or several, or the list that `input` names."""
    return _start("get", url, options)


def _start(kind: str, url: str | Iterable[str], options: dict[str, Any]) -> Job:
    places = {key: options.pop(key, None) for key in _PLACES}
    if places["stack"] is None:
        # The program may change its folder while the job runs.
        places["hive"] = Path(places["hive"] or ".honeybee").absolute()
    command = Command([f"--{key}={value}" for key, value in places.items() if value is not None])
    is_detached = options.pop("detach", False)
    # A stack's files come down while a command waits for them.
    bringing = []
    output = options.get("output")
    if places["stack"] and output and not is_detached and not str(output).startswith("s3://"):
        bringing = [f"--output={Path(options.pop('output')).absolute()}"]
        options.setdefault("store", "files")

    keys = {"kind": kind, "urls": [url] if isinstance(url, str) else list(url)} | options
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "job.json")
        file.write_text(json.dumps(keys, default=_plain), encoding="utf-8")
        try:
            job_id = command.run("run", str(file), "--detach").strip()
        except HoneybeeError as error:
            raise HoneybeeError(str(error).removeprefix(f"{file}: "), error.exit_status) from None
    return Job(job_id, command, None if is_detached else command.start("resume", job_id, *bringing))


def _plain(value: object) -> object:
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, range | set | frozenset):
        return list(value)
    raise HoneybeeError(f"an option cannot be a {type(value).__name__}", 2)
