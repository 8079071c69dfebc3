"""Reads and scores WCXB, the Web Content Extraction Benchmark by Murrough Foley (CC BY 4.0).

It is `Murrough-Foley/web-content-extraction-benchmark` on GitHub, at commit c039d5ee. Its pages
link to the real web, so nothing here follows a link.
"""

import gzip
import html
import json
import re
import statistics
import sys
import zlib
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import cmarkgfm

KINDS = ["article", "documentation", "listing", "service", "collection", "forum", "product"]
DAY = re.compile(r"\d{4}-\d\d-\d\d")
INLINE_TAG = re.compile(r"</?(?:a|code|del|em|img|strong)\b[^>]*>")
TAG = re.compile(r"<[^>]*>")


@dataclass
class Page:
    name: str
    url: str
    site: str
    kind: str
    body: bytes
    # What its makers say that it holds.
    text: str
    headline: str | None
    author: str | None
    date: str | None


def load(split: Path) -> list[Page]:
    """The pages of a folder such as `dev`."""
    pages = []
    for path in sorted(split.glob("ground-truth/*.json")):
        notes = json.loads(path.read_bytes())
        truth = notes["ground_truth"]
        kind = (notes.get("_internal") or {}).get("page_type", "article")
        kind = kind.get("primary", "article") if isinstance(kind, dict) else kind
        body = (split / "html" / f"{path.stem}.html.gz").read_bytes()
        author = truth.get("author")
        page = Page(
            name=path.stem,
            url=notes.get("url") or path.stem,
            site=site(notes.get("url") or "") or path.stem,
            kind="collection" if kind == "category" else kind,
            body=gzip.decompress(body) if body.startswith(b"\x1f\x8b") else body,
            text=truth.get("main_content") or "",
            headline=truth.get("title"),
            author=names(author),
            date=truth.get("publish_date"),
        )
        pages.append(page)
    return pages or sys.exit(f"{split} has no ground-truth/*.json, so it is no split of WCXB")


def names(author: str | list[str] | None) -> str | None:
    return " ".join(author) if isinstance(author, list) else author


def is_held_out(page: Page) -> bool:
    """Whether its site is in the half on which the rules for metadata were not tuned."""
    domain = ".".join((urlsplit(page.url).hostname or page.url).split(".")[-2:])
    return zlib.crc32(domain.encode()) % 2 == 1


def site(url: str) -> str:
    """`example`, for each of docs.example.com, example.de and www.example.co.uk."""
    labels = (urlsplit(url).hostname or "").split(".")[:-1]
    if len(labels) > 1 and labels[-1] in {"ac", "co", "com", "edu", "gov", "net", "org"}:
        labels.pop()
    return "".join(labels[-1:])


def text_of(markdown: str) -> str:
    """What a reader sees of it."""
    markup = cmarkgfm.markdown_to_html_with_extensions(
        markdown, extensions=["strikethrough", "table"]
    )
    return html.unescape(TAG.sub(" ", INLINE_TAG.sub("", markup)))


def words(text: str) -> list[str]:
    return re.findall(r"\w+", text.lower())


def f1(page: Page, text: str) -> float:
    """The benchmark's own measure, over bags of words."""
    given, wanted = Counter(words(text)), Counter(words(page.text))
    total = given.total() + wanted.total()
    return 2 * (given & wanted).total() / total if total else 1.0


def mean_scores(pages: Sequence[Page], texts: Sequence[str]) -> dict[str, float]:
    """The mean F1 of all the pages, and of each kind."""
    scores = [(page.kind, f1(page, text)) for page, text in zip(pages, texts, strict=True)]
    groups = {"all": [score for _, score in scores]}
    groups |= {kind: [score for of, score in scores if of == kind] for kind in KINDS}
    return {name: statistics.mean(group) for name, group in groups.items() if group}


def agreement(pages: Sequence[Page], found: Sequence[dict[str, Any]]) -> dict[str, float]:
    """Of the pages that have each fact, the share for which it was found.

    A headline or an author must have the same words, in any order, and a date the same day.
    """
    essences: dict[str, Callable[[str], object]] = {
        "headline": lambda headline: sorted(words(headline)),
        "author": lambda names: sorted(word for word in words(names) if word != "and"),
        "date": lambda date: date[:10],
    }
    shares = {}
    for fact, essence in essences.items():
        pairs = [
            (truth, given.get(fact) or "")
            for page, given in zip(pages, found, strict=True)
            if (truth := getattr(page, fact)) and (fact != "date" or DAY.match(truth))
        ]
        if pairs:
            shares[fact] = statistics.mean(essence(a) == essence(b) for a, b in pairs)
    return shares


def excess(pages: Sequence[Page], found: Sequence[dict[str, Any]]) -> dict[str, float]:
    """Of the pages that have no author, or no date, the share that were given one."""
    pairs = list(zip(pages, found, strict=True))
    shares = {}
    for fact in ("author", "date"):
        given = [bool(one.get(fact)) for page, one in pairs if not getattr(page, fact)]
        shares[f"{fact} where none is true"] = sum(given) / max(len(given), 1)
    return shares


def metadata(pages: Sequence[Page], found: Sequence[dict[str, Any]]) -> dict[str, float]:
    held = [index for index, page in enumerate(pages) if is_held_out(page)]
    half = agreement([pages[index] for index in held], [found[index] for index in held])
    held_out = {f"{fact}, held out": share for fact, share in half.items()}
    return agreement(pages, found) | held_out | excess(pages, found)


def table(title: str, rows: dict[str, dict[str, float]]) -> None:
    columns = list(next(iter(rows.values())))
    print(f"\n{title}\n\n| | {' | '.join(columns)} |\n{'|---' * (len(columns) + 1)}|")
    for name, row in rows.items():
        print(f"| {name} | {' | '.join(f'{row[column]:.3f}' for column in columns)} |", flush=True)
