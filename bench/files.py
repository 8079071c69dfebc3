"""Data sets, large downloads and link checks, each beside the usual tool for that job."""

import json
import random
import shlex
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from hashlib import sha256
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import unquote

from hosting import manual, nginx
from measure import HONEYBEE, ROOT, digests, in_turn, table

IMAGES = 20_000
FILE_BYTES = 320 << 20
BYTES_PER_SECOND = 4 << 20


def tool(name: str, program: str) -> str:
    subprocess.run([ROOT / "infra/install-tools", name], check=True)
    return f"{ROOT}/.tools/{name}/bin/{program}"


def images(rounds: int) -> None:
    helper = [tool("img2dataset", "python"), f"{ROOT}/bench/images.py"]
    with tempfile.TemporaryDirectory() as folder, nginx(Path(folder), "image/jpeg") as site:
        subprocess.run([*helper, folder, str(IMAGES)], check=True)
        rows = "".join(f"{site}/{number}.jpg,Picture {number}\n" for number in range(IMAGES))
        listed = Path(folder, "list.csv")
        listed.write_text(f"url,caption\n{rows}")
        ours = (
            f'"$0" get -i {listed} --expect image --store warc --rate 0 --per-host 16 && '
            '"$0" export --format webdataset --caption caption --resize 256 -o out'
        )
        theirs = (
            f"--url_list {listed} --input_format csv --caption_col caption --output_folder out "
            "--output_format webdataset --image_size 256 --resize_mode keep_ratio_largest "
            "--resize_only_if_bigger True --processes_count 2 --thread_count 8"
        )
        quiet = ["env", "NO_ALBUMENTATIONS_UPDATE=1", "no_proxy=*"]
        commands: dict[str, Sequence[str]] = {
            "Honeybee": ["sh", "-c", ours, HONEYBEE],
            "img2dataset": [*quiet, tool("img2dataset", "img2dataset"), *theirs.split()],
        }
        runs = in_turn(
            commands, lambda at: int(subprocess.check_output([*helper, at / "out"])), rounds
        )
    table(f"{IMAGES:,} JPEGs into shards of 256 pixels", runs, lambda found: f"{found:,} samples")
    if runs["Honeybee"].found != IMAGES:
        sys.exit("Honeybee missed images")


class Throttled(BaseHTTPRequestHandler):
    """Serves one file at a fixed speed for each connection, with no burst as a response starts."""

    protocol_version = "HTTP/1.1"
    content = memoryview(b"")

    def do_GET(self) -> None:
        first, _, last = self.headers.get("Range", "").removeprefix("bytes=").partition("-")
        start, end = int(first or 0), int(last or FILE_BYTES - 1) + 1
        self.send_response_only(206 if first else 200)
        if first:
            self.send_header("Content-Range", f"bytes {start}-{end - 1}/{FILE_BYTES}")
        for name, value in (
            ("ETag", '"1"'),
            ("Accept-Ranges", "bytes"),
            ("Content-Length", end - start),
        ):
            self.send_header(name, str(value))
        self.end_headers()
        began = time.monotonic()
        for at in range(start, end, 1 << 16):
            time.sleep(max(0, began + (at - start) / BYTES_PER_SECOND - time.monotonic()))
            self.wfile.write(self.content[at : min(end, at + (1 << 16))])

    def handle(self) -> None:
        with suppress(ConnectionError):
            super().handle()


def split(rounds: int) -> None:
    Throttled.content = memoryview(random.Random(1).randbytes(FILE_BYTES // 64 + 1) * 64)[
        :FILE_BYTES
    ]
    with ThreadingHTTPServer(("127.0.0.1", 0), Throttled) as server:
        server.socket.listen(64)
        threading.Thread(target=server.serve_forever, daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}/file"
        aria = [
            "aria2c",
            "-q",
            "-x8",
            "-s8",
            "-k1M",
            "--file-allocation=none",
            "--no-proxy=127.0.0.1",
        ]
        commands: dict[str, Sequence[str]] = {
            "Honeybee": [HONEYBEE, "get", url, "--split", "8", "--rate", "0", "-o", "out"],
            "Honeybee, at its default rate": [HONEYBEE, "get", url, "--split", "8", "-o", "out"],
            "aria2": [*aria, "-d", "out", url],
        }
        expected = [sha256(Throttled.content).hexdigest()]
        runs = in_turn(commands, lambda at: digests([at / "out/file"]) == expected, rounds)
        server.shutdown()
    table("320 MiB, at 4 MiB a second for each of 8 connections", runs, lambda it: f"intact: {it}")
    if not all(run.found for run in runs.values()):
        sys.exit("a file is damaged")


def broken_links(folder: Path) -> set[str]:
    """The paths, with their fragments, that either program reported."""
    text = (folder / "report").read_text()
    if (folder / "is-lychee").exists():
        pages = json.loads(text)["error_map"].values()
        links = {link["url"].removeprefix("file://") for links in pages for link in links}
    else:
        links = {json.loads(line)["url"] for line in text.splitlines()}
    paths = (unquote(link).partition("#") for link in links)
    return {path + mark + name if Path(path).exists() else path for path, mark, name in paths}


def check(rounds: int) -> None:
    folder = shlex.quote(str(manual("Python").resolve()))
    lychee = f"--offline --include-fragments --no-progress --format json --root-dir {folder}"
    commands: dict[str, Sequence[str]] = {
        "Honeybee": ["sh", "-c", f'"$0" check --offline {folder} >report', HONEYBEE],
        "lychee": [
            "sh",
            "-c",
            f":>is-lychee; \"$0\" {lychee} {folder}/'**/*.html' >report",
            tool("lychee", "lychee"),
        ],
    }
    runs = in_turn(commands, broken_links, rounds)
    table("The Python manual, offline", runs, lambda found: f"{len(found)} broken links")
    if differences := runs["Honeybee"].found ^ runs["lychee"].found:
        sys.exit(f"only one of them found {sorted(differences)}")
