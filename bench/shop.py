"""A generated shop, and the benchmark that scrapes it by fields, by a script and with Scrapy."""

import html
import json
import random
import sys
import tempfile
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from hosting import nginx
from measure import HONEYBEE, ROOT, honeybee, in_turn, table

CATEGORIES, PRODUCTS_A_PAGE = 40, 24
WOODS = ["Oak", "Ash", "Elm", "Pine", "Teak", "Érable", "Birch & brass", "Walnut"]
THINGS = ["table", "chair", "shelf", "desk", "bench", "stool", "bed", "sideboard"]

# A product's name, SKU, price and link.
Row = tuple[str, str, float, str]


def product(dice: random.Random, sku: str) -> tuple[Row, str]:
    name = f"{dice.choice(WOODS)} {dice.choice(THINGS)}, {dice.randrange(40, 240)} cm"
    price, link = dice.randrange(900, 250_000) / 100, f"/products/{sku.lower()}"
    title, stars = html.escape(name), dice.randrange(6)
    markup = f"""
    <li class="product col-6 col-md-4 col-lg-3" data-sku="{sku}" data-price="{price:.2f}">
      <div class="card">
        <a class="card-image" href="{link}">
          <img src="/images/{sku}.jpg" alt="{title}" width="320" height="240" loading="lazy"></a>
        <div class="card-body">
          <h2 class="card-title"><a href="{link}">{title}</a></h2>
          <p class="rating" aria-label="{stars} of 5">{'<i class="icon star"></i>' * stars}</p>
          <p class="price"><span class="currency">$</span>{price:,.2f}</p>
          <form method="post" action="/basket"><input type="hidden" name="sku" value="{sku}">
            <button class="btn btn-primary">Add to basket</button></form>
        </div>
      </div>
    </li>"""
    return (name, sku, price, link), markup


def build(folder: Path, pages: int) -> Counter[Row]:
    """Writes this many list pages of about 25 KB for each category. Returns their products."""
    dice, rows = random.Random(1), Counter[Row]()
    menu = "".join(f'<li><a href="/{n}-1.html">Room {n}</a></li>' for n in range(CATEGORIES))
    footer = "".join(f'<li><a href="/help/{n}">Help, part {n}</a></li>' for n in range(20))
    settings = json.dumps({f"flag{n}": True for n in range(80)})
    for category in range(CATEGORIES):
        for page in range(1, pages + 1):
            products = [product(dice, f"C{category}P{page}N{n}") for n in range(PRODUCTS_A_PAGE)]
            rows.update(row for row, _ in products)
            more = f'<a class="next" href="/{category}-{page + 1}.html">Next</a>'
            (folder / f"{category}-{page}.html").write_text(
                f"""<!doctype html><html lang="en"><meta charset="utf-8">
                <title>Room {category}, page {page}</title><link rel="stylesheet" href="/shop.css">
                <script>window.settings = {settings}</script>
                <header><nav><ul class="menu">{menu}</ul></nav></header>
                <main><ul class="row">{"".join(markup for _, markup in products)}</ul>
                {more if page < pages else ""}</main><footer><ul>{footer}</ul></footer>""",
                encoding="utf-8",
            )
    return rows


def scraped(folder: Path) -> Counter[Row]:
    scrapys = folder / "items.jsonl"
    lines = scrapys.read_text() if scrapys.exists() else honeybee(folder, "results", "--items")
    items = map(json.loads, lines.splitlines())
    return Counter((item["name"], item["sku"], item["price"], item["link"]) for item in items)


def script(rounds: int, pages: int = 100) -> None:
    with tempfile.TemporaryDirectory() as scratch, nginx(Path(scratch)) as site:
        products = build(Path(scratch), pages)
        expected = Counter((*row[:3], site + row[3]) for row in products)
        starts = [f"{site}/{category}-1.html" for category in range(CATEGORIES)]
        crawl = [HONEYBEE, "crawl", *starts, "--rate", "0", "--per-host", "16", "--store", "none"]
        fields = ["name=h2 a", "sku=@data-sku", "price=@data-price | number", "link=h2 a@href"]
        commands: dict[str, Sequence[str]] = {
            "Honeybee, --field": [
                *crawl,
                *["--next", "a.next", "--each", "li.product"],
                *(f"--field={field}" for field in fields),
            ],
            "Honeybee, --script": [*crawl, "--script", f"{ROOT}/bench/shop.js"],
            "Scrapy": [
                *[f"{ROOT}/.tools/scrapy/bin/scrapy", "runspider", f"{ROOT}/bench/scrapy_shop.py"],
                *["-a", f"starts={' '.join(starts)}", "-o", "items.jsonl"],
            ],
        }
        runs = in_turn(commands, scraped, rounds)
    title = f"A shop of {CATEGORIES * pages:,} list pages"
    table(title, runs, lambda rows: f"{(rows & expected).total():,} of {expected.total():,} rows")
    by_fields, by_script, scrapy = (run.cpu for run in runs.values())
    print(f"\nThe script takes {by_script / by_fields:.2f} times the CPU of the fields,")
    print(f"and Scrapy {scrapy / by_script:.1f} times the script's.")
    if wrong := [name for name, run in runs.items() if run.found != expected]:
        sys.exit(f"{' and '.join(wrong)} did not get exactly the shop's rows")
