"""Scores `--markdown` beside trafilatura, on public sets of saved pages.

The pages link to the real web. They are served on loopback and only `get` is run, so no link in
them is followed.
"""

import argparse
import gzip
import json
import os
import re
import statistics
import subprocess
import tempfile
import threading
import time
from collections import Counter
from collections.abc import Callable, Sequence
from functools import partial
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

import trafilatura

import wcxb
from measure import HONEYBEE, run

# For each page its `text`, `headline`, `author` and `date`; and the CPU seconds that all took.
Extracted = tuple[list[dict[str, Any]], float]
Extractors = dict[str, Callable[[Sequence[bytes]], Extracted]]


def content_type(body: bytes) -> str:
    """A saved page is often in UTF-8, whatever it says."""
    try:
        body.decode()
    except UnicodeDecodeError:
        return "text/html"
    return "text/html; charset=utf-8"


def by_honeybee(program: str, bodies: Sequence[bytes]) -> Extracted:
    class Pages(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"
        disable_nagle_algorithm = True

        def do_GET(self) -> None:
            body = bodies[int(self.path[1:])]
            self.send_response_only(200)
            self.send_header("Content-Type", content_type(body))
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

    def records(folder: Path) -> list[dict[str, Any]]:
        lines = subprocess.check_output([program, "results", "--format", "jsonl"], cwd=folder)
        return sorted(map(json.loads, lines.splitlines()), key=lambda record: record["seq"])

    server = ThreadingHTTPServer(("127.0.0.1", 0), Pages)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    with server, tempfile.NamedTemporaryFile("w") as urls:
        urls.writelines(f"http://127.0.0.1:{server.server_port}/{n}\n" for n in range(len(bodies)))
        urls.flush()
        options = ["--markdown", "--store", "none", "--rate", "0"]
        done = run([program, "get", "-i", urls.name, *options], records)
        server.shutdown()
    return [one | {"text": wcxb.text_of(one.get("markdown", ""))} for one in done.found], done.cpu


def by_trafilatura(bodies: Sequence[bytes]) -> Extracted:
    def extract(body: bytes) -> dict[str, Any]:
        found = trafilatura.bare_extraction(body, include_comments=False, with_metadata=True)
        if found is None:
            return {"text": ""}
        facts = {"headline": found.title, "author": found.author, "date": found.date}
        return facts | {"text": found.text or ""}

    started = time.process_time()
    return list(map(extract, bodies)), time.process_time() - started


def score_wcxb(split: Path, extractors: Extractors) -> None:
    pages = wcxb.load(split)
    runs = {name: extract([page.body for page in pages]) for name, extract in extractors.items()}
    scores, facts = {}, {}
    for name, (found, cpu) in runs.items():
        scores[name] = wcxb.mean_scores(pages, [one["text"] for one in found])
        cost = {"CPU ms a page": 1000 * cpu / len(pages), "ratio": cpu / runs["Honeybee"][1]}
        facts[name] = wcxb.metadata(pages, found) | cost
    caution = ". Honeybee's model was trained on these: see bench/train" * (split.name == "dev")
    wcxb.table(f"F1 of WCXB's {len(pages):,} {split.name} pages{caution}", scores)
    wcxb.table("Their metadata, and the time for all of it", facts)


def measures(precision: float, recall: float) -> dict[str, float]:
    f1 = statistics.harmonic_mean([precision, recall])
    return {"F1": f1, "precision": precision, "recall": recall}


def score_news(checkout: Path, extractors: Extractors) -> None:
    """By its makers' measure: runs of four words, with each page counting the same."""

    def runs(text: str) -> Counter[tuple[str, ...]]:
        words = re.findall(r"\w+", text)
        return Counter(tuple(words[at : at + 4]) for at in range(max(len(words) - 3, bool(words))))

    def score(texts: list[str]) -> dict[str, float]:
        pairs = list(zip(map(runs, texts), wanted, strict=True))
        precision = statistics.mean((a & b).total() / a.total() for a, b in pairs if a)
        recall = statistics.mean((a & b).total() / b.total() for a, b in pairs if b)
        return measures(precision, recall)

    truths = json.loads((checkout / "ground-truth.json").read_bytes())
    bodies = [gzip.decompress((checkout / f"html/{name}.html.gz").read_bytes()) for name in truths]
    wanted = [runs(truth["articleBody"]) for truth in truths.values()]
    rows = {}
    for name, extract in extractors.items():
        found = extract(bodies)[0]
        rows[name] = score([one["text"] for one in found])
        if name == "Honeybee":
            bare = (re.sub(r"(?m)^# .*", "", one.get("markdown", "")) for one in found)
            rows["Honeybee, without its h1"] = score(list(map(wcxb.text_of, bare)))
    wcxb.table(f"Zyte's {len(bodies):,} news pages", rows)


def score_languages(checkout: Path, extractors: Extractors) -> None:
    """By its makers' measure: passages that a page's text must have, and must not have."""

    def count(passages: list[str], text: str) -> int:
        spaced = " ".join(text.split())
        return sum(" ".join(passage.split()) in spaced for passage in passages)

    by_url = json.loads((checkout / "tests/evaldata.json").read_bytes())
    truths = list(by_url.values())
    files = {path.name: path for at in ("cache", "eval") for path in checkout.glob(f"tests/{at}/*")}
    bodies = [files[truth["file"]].read_bytes() for truth in truths]
    wanted = sum(len(truth["with"]) for truth in truths)
    pages = [
        wcxb.Page(
            name=truth["file"],
            url=url,
            site=wcxb.site(url),
            kind="article",
            body=body,
            text="",
            headline=truth.get("title"),
            author=wcxb.names(truth.get("author")),
            date=truth.get("date"),
        )
        for (url, truth), body in zip(by_url.items(), bodies, strict=True)
    ]
    rows, facts = {}, {}
    for name, extract in extractors.items():
        found = extract(bodies)[0]
        facts[name] = wcxb.metadata(pages, found)
        pairs = list(zip(truths, found, strict=True))
        right = sum(count(truth["with"], one["text"]) for truth, one in pairs)
        wrong = sum(count(truth["without"], one["text"]) for truth, one in pairs)
        rows[name] = measures(right / (right + wrong), right / wanted)
    wcxb.table(f"trafilatura's {len(bodies):,} pages, in German and other languages", rows)
    wcxb.table("Their metadata", facts)


def main() -> None:
    parser = argparse.ArgumentParser(prog="bench/run extraction", description=__doc__)
    option = partial(parser.add_argument, type=Path, metavar="FOLDER")
    option("--wcxb", help="dev or test, in Murrough-Foley/web-content-extraction-benchmark")
    option("--news", help="a checkout of scrapinghub/article-extraction-benchmark")
    option("--languages", help="a checkout of adbar/trafilatura")
    parser.add_argument("--against", metavar="PROGRAM", help="another build of honeybee to score")
    given = parser.parse_args()
    sets = [(score_wcxb, given.wcxb), (score_news, given.news), (score_languages, given.languages)]
    if not any(folder for _, folder in sets):
        parser.error("name a set of pages with --wcxb, --news or --languages")

    extractors: Extractors = {"Honeybee": partial(by_honeybee, HONEYBEE)}
    if given.against:
        extractors[given.against] = partial(by_honeybee, os.path.realpath(given.against))
    extractors[f"trafilatura {trafilatura.__version__}"] = by_trafilatura
    for score, folder in sets:
        if folder:
            score(folder.resolve(), extractors)


if __name__ == "__main__":
    main()
