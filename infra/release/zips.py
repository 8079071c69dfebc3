"""Writes zips and wheels. The same files give the same bytes, so a deploy sees no change."""

import base64
import csv
import hashlib
import io
import re
import stat
import zipfile
from dataclasses import dataclass
from pathlib import Path

WHEEL_NAME = "honeybee-crawler"


@dataclass(frozen=True)
class File:
    content: bytes
    is_program: bool = False

    @property
    def mode(self) -> int:
        return 0o755 if self.is_program else 0o644


# By their paths in an archive.
Files = dict[str, File]


def under(folder: str, files: Files) -> Files:
    return {f"{folder}/{name}": file for name, file in files.items()}


def write_zip(path: Path, files: Files, level: int) -> Path:
    with zipfile.ZipFile(path, "w") as archive:
        for name, file in files.items():
            entry = zipfile.ZipInfo(name)
            entry.external_attr = (stat.S_IFREG | file.mode) << 16
            archive.writestr(entry, file.content, zipfile.ZIP_DEFLATED, level)
    return path


@dataclass(frozen=True)
class Wheel:
    # As Cargo writes it.
    version: str
    platform: str
    summary: str
    licence: str
    readme: str
    licence_files: Files
    modules: Files
    # Installed on the PATH.
    scripts: Files
    # Installed under the folder above that of the scripts.
    data: Files

    def write(self, folder: Path, level: int) -> Path:
        stem = f"{WHEEL_NAME.replace('-', '_')}-{python_version(self.version)}"
        tag, info = f"py3-none-{self.platform}", f"{stem}.dist-info"
        wheel = f"Wheel-Version: 1.0\nGenerator: honeybee\nRoot-Is-Purelib: false\nTag: {tag}\n"
        files = (
            self.modules
            | under(f"{stem}.data/scripts", self.scripts)
            | under(f"{stem}.data/data", self.data)
            | under(f"{info}/licenses", self.licence_files)
            | under(info, {"METADATA": File(self.metadata()), "WHEEL": File(wheel.encode())})
        )
        files[f"{info}/RECORD"] = File(record(files, f"{info}/RECORD"))
        return write_zip(folder / f"{stem}-{tag}.whl", files, level)

    def metadata(self) -> bytes:
        headers = [
            "Metadata-Version: 2.4",
            f"Name: {WHEEL_NAME}",
            f"Version: {python_version(self.version)}",
            f"Summary: {self.summary}",
            "Requires-Python: >=3.10",
            f"License-Expression: {self.licence}",
            *(f"License-File: {name}" for name in self.licence_files),
            "Description-Content-Type: text/markdown",
        ]
        return "\n".join([*headers, "", self.readme]).encode()


def record(files: Files, own_name: str) -> bytes:
    table = io.StringIO()
    rows = csv.writer(table, lineterminator="\n")
    for name, file in files.items():
        digest = base64.urlsafe_b64encode(hashlib.sha256(file.content).digest())
        rows.writerow([name, f"sha256={digest.decode().rstrip('=')}", len(file.content)])
    rows.writerow([own_name, "", ""])
    return table.getvalue().encode()


def python_version(version: str) -> str:
    """Cargo's 1.2.0-rc.1 is Python's 1.2.0rc1."""
    parts = re.fullmatch(r"([\d.]+)(?:-(a|b|rc)(?:lpha|eta)?\.?(\d+))?", version)
    if not parts:
        raise ValueError(f"a wheel cannot have the version {version}")
    return "".join(filter(None, parts.groups()))
