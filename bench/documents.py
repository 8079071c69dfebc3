"""PDF to Markdown: Honeybee, its two libraries unaided, and pdftotext, on Debian's manuals."""

import functools
import gzip
import html
import json
import re
import shutil
import subprocess
import sys
import tempfile
import unicodedata
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from hosting import serving
from measure import BINARIES, HONEYBEE, ROOT, honeybee, in_turn, table
from servers import free_port

# Each package's manuals, under usr/share. They come from pdfTeX, XeTeX and Apache FOP.
MANUALS = {
    "debian-policy": ["doc/debian-policy/policy.pdf.gz", "doc/debian-policy/fhs/fhs-3.0.pdf.gz"],
    "debian-reference-de": ["debian-reference/debian-reference.de.pdf"],
    "debian-reference-en": ["debian-reference/debian-reference.en.pdf"],
    "debian-reference-ja": ["debian-reference/debian-reference.ja.pdf"],
    "developers-reference": ["developers-reference/developers-reference.pdf"],
    "maint-guide": ["doc/maint-guide/maint-guide.en.pdf"],
    "maint-guide-ru": ["doc/maint-guide-ru/maint-guide.ru.pdf"],
    "r-doc-pdf": [f"R/doc/manual/R-{name}.pdf" for name in ("data", "exts", "intro")],
}
UNAIDED = str(BINARIES / "examples/unaided")
# Japanese has no spaces, so each of its characters counts as a word.
WORD = re.compile(r"[\u3040-\u9fff]|[^\W_\u3040-\u9fff]+")
# What may stand before a heading's own words, as in "Chapter 2" or "A.1.3".
NUMBER = re.compile(r"^\W*(?:[^\W\d]+ )?(?:\d+|[A-Z])(?:\.\d+)*\.? ")

Texts = dict[str, str]


def words(text: str) -> list[str]:
    return WORD.findall(unicodedata.normalize("NFKC", text).lower())


def spellings(heading: str) -> set[str]:
    return {"".join(words(text)) for text in (heading, NUMBER.sub("", heading))} - {""}


def headings(markdown: str) -> list[set[str]]:
    prose = re.sub(r"(?ms)^```.*?^```$", "", markdown)
    return [spellings(heading) for heading in re.findall(r"(?m)^#+ (.*)", prose)]


@functools.cache
def reference(file: Path) -> Counter[str]:
    return Counter(words(subprocess.check_output(["pdftotext", file, "-"], text=True)))


@functools.cache
def bookmarks(file: Path) -> list[set[str]]:
    command = ["pdftohtml", "-xml", "-stdout", "-i", "-l", "1", str(file)]
    items = re.findall(r"<item[^>]*>(.*?)</item>", subprocess.check_output(command, text=True))
    return [spellings(html.unescape(item)) for item in items]


def among(some: list[set[str]], others: list[set[str]]) -> int:
    known = set[str]().union(*others)
    return sum(bool(one & known) for one in some)


def score(texts: Texts, files: Sequence[Path]) -> str:
    """Words are judged by pdftotext's, and headings by each file's bookmarks."""
    sums = Counter[str]()
    for file in files:
        text, expected = texts.get(file.name, ""), reference(file)
        found, marks = headings(text), bookmarks(file)
        sums.update(
            files=int(bool(text)),
            words=expected.total(),
            kept=(expected & Counter(words(text))).total(),
            marks=len(marks),
            marks_found=among(marks, found),
            headings=len(found),
            headings_marked=among(found, marks),
        )
    return (
        f"{sums['files']} of {len(files)} files, {sums['kept'] / sums['words']:.1%} of words, "
        f"{sums['marks_found'] / sums['marks']:.0%} of {sums['marks']:,} bookmarks as headings, "
        f"{sums['headings_marked']:,} of {sums['headings']:,} headings bookmarked"
    )


def texts_in(folder: Path) -> Texts:
    if not (folder / ".honeybee").exists():
        return {file.stem: file.read_text() for file in folder.glob("*.out")}
    records = map(json.loads, honeybee(folder, "results").rstrip().split("\n"))
    return {Path(record["url"]).name: record.get("markdown", "") for record in records}


def measure(folder: Path, rounds: int) -> None:
    files, port = sorted(folder.iterdir()), free_port()

    def for_each(command: str) -> list[str]:
        loop = f'for file; do {command} >"${{file##*/}}.out"; done'
        return ["env", "RAYON_NUM_THREADS=1", "sh", "-c", loop, UNAIDED, *map(str, files)]

    server = [sys.executable, "-m", "http.server", "-b", "127.0.0.1", "-d", str(folder), str(port)]
    with serving(server, port) as site:
        get = [HONEYBEE, "get", "--markdown", "--store", "none", "--rate", "0"]
        commands: dict[str, Sequence[str]] = {
            "Honeybee": [*get, *(f"{site}/{file.name}" for file in files)],
            "pdf-inspector": for_each('"$0" pdf-inspector "$file"'),
            "anydoc": for_each('"$0" anydoc "$file"'),
            "pdftotext": for_each('pdftotext "$file" -'),
        }
        runs = in_turn(commands, texts_in, rounds)
    table("Debian's manuals, from PDF", runs, lambda texts: score(texts, files))
    if not all(runs["Honeybee"].found.get(file.name) for file in files):
        sys.exit("Honeybee missed documents")


def compare(rounds: int) -> None:
    if not shutil.which("pdftotext"):
        sys.exit("pdftotext is missing. Install poppler-utils")
    build = ["cargo", "build", "--release", "--locked", "--workspace", "--example", "unaided"]
    subprocess.run(build, cwd=ROOT, check=True)
    with tempfile.TemporaryDirectory() as folder:
        for package, names in MANUALS.items():
            root = subprocess.check_output([ROOT / "infra/unpack-deb", package], text=True).strip()
            for file in (Path(root, "usr/share", name) for name in names):
                body = file.read_bytes()
                body = gzip.decompress(body) if file.suffix == ".gz" else body
                Path(folder, file.name.removesuffix(".gz")).write_bytes(body)
        measure(Path(folder), rounds)
