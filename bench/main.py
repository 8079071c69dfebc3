"""The benchmarks. Each prints a Markdown table, and fails if Honeybee missed a page."""

import argparse
import json
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import documents
import files
import functions
import rendering
import shop
from hosting import MANUALS, as_a_real_site, manual, nginx, slow_sites, synthetic_web
from measure import HONEYBEE, ROOT, Run, digests, honeybee, in_turn, status, table
from web import HOSTS

FAST = ["--rate", "0", "--per-host", "16"]
WGET2 = ["wget2", "-q", "--no-config", "--no-proxy", "--max-threads=16", "-P", "out"]
RECURSIVE = ["-r", "-l", "0", "--ignore-tags=link,script,img"]
SPIDER = f"{ROOT}/.tools/spider/release/spider-peer"


def bodies(folder: Path) -> Counter[str]:
    """The digests of what a run stored. Honeybee's packs are taken at their records' word."""
    if (folder / "out").exists():
        return Counter(digests((folder / "out").rglob("*")))
    records = map(json.loads, honeybee(folder, "results").splitlines())
    return Counter(record["sha256"] for record in records if "warc" in record)


def compare(title: str, runs: dict[str, Run], expected: Counter[str]) -> None:
    table(
        title, runs, lambda found: f"{(found & expected).total():,} of {expected.total():,} intact"
    )
    if any(expected - run.found for name, run in runs.items() if name.startswith("Honeybee")):
        sys.exit("Honeybee missed pages")


def crawl(rounds: int) -> None:
    for name in MANUALS:
        with nginx(manual(name)) as site:
            start = f"{site}/index.html"
            scrapy = [
                f"{ROOT}/.tools/scrapy/bin/scrapy",
                "runspider",
                f"{ROOT}/bench/scrapy_peer.py",
            ]
            commands: dict[str, Sequence[str]] = {
                "Honeybee, files": [HONEYBEE, "crawl", start, *FAST, "-o", "out"],
                "Honeybee, WARC": [HONEYBEE, "crawl", start, *FAST],
                "wget2": [*WGET2, *RECURSIVE, start],
                "spider": [SPIDER, start, "out", "16"],
                "Scrapy": [*scrapy, "-a", f"start={start}", "-a", "folder=out"],
            }
            runs = in_turn(commands, bodies, rounds)
        compare(f"The {name} manual", runs, reached_by_any(runs, manual(name)))


def reached_by_any(runs: dict[str, Run], folder: Path) -> Counter[str]:
    pages, reached = Counter(digests(folder.rglob("*.html"))), Counter[str]()
    for run in runs.values():
        reached |= run.found & pages
    return reached


def real_site(rounds: int) -> None:
    with as_a_real_site(manual("JDK")) as (site, authority):
        start = f"{site}/index.html"
        for requests in (16, 128):
            ours = ["--rate", "0", "--per-host", str(requests), "--ca-cert", authority, "-o", "out"]
            # Each of wget2's 16 threads has a connection of its own.
            theirs = [f"--http2-request-window={requests // 16}", f"--ca-certificate={authority}"]
            commands: dict[str, Sequence[str]] = {
                "Honeybee": [HONEYBEE, "crawl", start, *ours],
                "wget2": [*WGET2, *RECURSIVE, *theirs, "--no-ocsp", start],
                "spider": [
                    "env",
                    f"SSL_CERT_FILE={authority}",
                    SPIDER,
                    start,
                    "out",
                    str(requests),
                ],
            }
            runs = in_turn(commands, bodies, rounds)
            title = f"The JDK manual as a real site, with {requests} requests at once"
            compare(title, runs, reached_by_any(runs, manual("JDK")))


def lists(rounds: int) -> None:
    list_of_urls("A list of 10,000 pages", "text/html", rounds)
    list_of_urls("The same, served as plain files", "application/octet-stream", rounds)


def list_of_urls(title: str, content_type: str, rounds: int) -> None:
    folder = manual("JDK")
    pages = sorted(folder.rglob("*.html"))[:10_000]
    with nginx(folder, content_type) as site, tempfile.NamedTemporaryFile("w") as urls:
        addresses = [f"{site}/{file.relative_to(folder)}" for file in pages]
        urls.write("\n".join(addresses))
        urls.flush()
        curl = ["curl", "-s", "--noproxy", "*", "-Z", "--parallel-max", "16", "--create-dirs"]
        commands: dict[str, Sequence[str]] = {
            "Honeybee": [HONEYBEE, "get", "-i", urls.name, *FAST, "-o", "out"],
            "wget2": [*WGET2, "-x", "-i", urls.name],
            "aria2": [
                "aria2c",
                "-q",
                "-j16",
                "--file-allocation=none",
                "-d",
                "out",
                "-i",
                urls.name,
            ],
            "curl": [*curl, "--output-dir", "out", "--remote-name-all", *addresses],
        }
        compare(title, in_turn(commands, bodies, rounds), Counter(digests(pages)))


def synthetic(title: str, sizes: dict[str, int], rounds: int) -> None:
    """`sizes` maps a kind of site and its number of pages, as in `tree/100`, to that number."""
    with synthetic_web() as web:
        commands: dict[str, Sequence[str]] = {
            site: [HONEYBEE, "crawl", f"{web}/{site}/0", *FAST] for site in sizes
        }
        runs = in_turn(commands, lambda folder: status(folder)["counts"]["fetched"], rounds)
    table(title, runs, lambda pages: f"{pages:,} pages")
    if {site: run.found for site, run in runs.items()} != sizes:
        sys.exit("Honeybee missed pages")


def trees(*sizes: int) -> dict[str, int]:
    return {f"tree/{pages}": pages for pages in sizes}


def slow_hosts(rounds: int) -> None:
    pages = 50
    with slow_sites(pages) as (starts, authority), tempfile.NamedTemporaryFile("w") as urls:
        urls.write("\n".join(starts))
        urls.flush()
        limited = ["bash", "-c", 'ulimit -n 1024; exec "$@"', "-"]
        command = [*limited, HONEYBEE, "crawl", "-i", urls.name, "--scope", "any", "--lanes", "1"]
        runs = in_turn({"one Bee": [*command, "--ca-cert", authority]}, status, rounds)
    (run,) = runs.values()

    def describe(found: Any) -> str:
        fetched = found["counts"]["fetched"]
        return f"{fetched:,} pages, {fetched / run.wall:,.0f} a second"

    table("1,000 hosts over TLS with 200 ms of latency, in 1,024 descriptors", runs, describe)
    if run.found["counts"]["fetched"] != pages * len(HOSTS):
        sys.exit("Honeybee missed pages")


def one_page(rounds: int) -> None:
    folder = manual("PostgreSQL")
    with nginx(folder) as site:
        commands: dict[str, Sequence[str]] = {
            "Honeybee": [HONEYBEE, "get", f"{site}/index.html", "-o", "out"],
            "wget2": [*WGET2, f"{site}/index.html"],
        }
        runs = in_turn(commands, bodies, 5 * rounds)
    compare("One page, into a new hive", runs, Counter(digests([folder / "index.html"])))


def scale(_rounds: int) -> None:
    test = ["cargo", "test", "-q", "--workspace", "--test", "simulation", "a_billion_pages"]
    subprocess.run([*test, "--", "--ignored", "--nocapture"], cwd=ROOT, check=True)


def main() -> None:
    benchmarks = {
        "crawl": crawl,
        "tls": real_site,
        "list": lists,
        "script": shop.script,
        "growth": lambda rounds: synthetic("Ten times the pages", trees(20_000, 200_000), rounds),
        "huge": lambda _: synthetic("A hundred times the pages", trees(20_000, 2_000_000), 1),
        "chain": lambda rounds: synthetic("A chain", trees(20_000) | {"chain/2000": 2000}, rounds),
        "slow": slow_hosts,
        "one": one_page,
        "images": files.images,
        "split": files.split,
        "check": files.check,
        "render": rendering.compare,
        "documents": documents.compare,
        "start": functions.start_up,
        "cost": functions.cost,
        "scale": scale,
    }
    parser = argparse.ArgumentParser(prog="bench/run", description=__doc__)
    parser.add_argument(
        "names", nargs="*", help=f"of {', '.join(benchmarks)}; default all but huge"
    )
    parser.add_argument("--rounds", type=int, default=3)
    arguments = parser.parse_args()
    if unknown := set(arguments.names) - set(benchmarks):
        parser.error(f"there is no benchmark {', '.join(unknown)}")
    for name in arguments.names or [name for name in benchmarks if name != "huge"]:
        benchmarks[name](arguments.rounds)


if __name__ == "__main__":
    main()
