"""Fields, links, broken links, changes and exports, with `--stack`."""

import csv
import gzip
import json
import zipfile

from sites import Site
from users import Json, User


def shop_page(products: dict[str, str], more: str = "") -> bytes:
    rows = (f"<li><a href={name}.html>{name}</a> <b>{n}</b>" for name, n in products.items())
    return f"<meta charset=utf-8><main><ul>{''.join(rows)}</ul></main>{more}".encode()


def rows(user: User, *arguments: str, status: int = 0) -> list[Json]:
    return [json.loads(line) for line in user.run(*arguments, status=status).stdout.splitlines()]


def test_a_shop_is_scraped_checked_compared_and_exported(user: User, site: Site) -> None:
    first, second, pen, ink, cap = (site.url(f"/{n}.html") for n in (0, 1, "pen", "ink", "cap"))
    site.pages |= {
        "/0.html": shop_page({"pen": "2 €"}, "<a rel=next href=1.html>Next</a>"),
        "/1.html": shop_page({"ink": "=1+1"}),
        "/pen.html": b"<h1>Pen</h1>",
        "/ink.html": b"<h1>Ink</h1>",
    }
    fields = ["--each", "li", "--field", "link=a@href", "--field", "price=b"]
    crawl = ["crawl", first, "--name", "shop", "--rate", "0", "--markdown", *fields]
    user.run(*crawl)

    user.run("results", "shop", "--items", "-o", "items.csv")
    with (user.folder / "items.csv").open(encoding="utf-8-sig", newline="") as sheet:
        expected = [["url", "link", "price"], [first, pen, "2 €"], [second, ink, "'=1+1"]]
        assert list(csv.reader(sheet)) == expected
    assert user.run("links", "shop").stdout.split() == [pen, second, ink]
    assert rows(user, "broken", "shop") == []

    site.pages |= {"/1.html": shop_page({"ink": "3 €", "cap": "1 €"}), "/cap.html": b"<h1>Cap</h1>"}
    del site.pages["/ink.html"]
    user.run(*crawl, "--since", "shop")

    changes = {second: "changed", cap: "added", ink: "gone"}
    for report in (["diff", "shop~1", "shop"], ["results", "shop", "--changed"]):
        assert {row["url"]: row["change"] for row in rows(user, *report)} == changes
    [broken] = rows(user, "broken", "shop", status=1)
    assert (broken["url"], broken["status"], broken["pages"]) == (ink, 404, [second])

    user.run("delete", "shop~1")
    for form in ("files", "markdown", "warc", "wacz"):
        user.run("export", "shop", "--format", form, "-o", form)
    mirror = {f"/{file.name}": file.read_bytes() for file in user.folder.glob("files/*/*")}
    assert mirror == site.pages
    [page] = user.folder.glob("markdown/*/0.md")
    assert page.read_text(encoding="utf-8").endswith(f"- [pen]({pen}) **2 €**\n")
    with zipfile.ZipFile(user.folder / "wacz") as package:
        [packed] = (package.read(name) for name in package.namelist() if "archive/" in name)
    for archive in (packed, (user.folder / "warc").read_bytes()):
        assert all(body in gzip.decompress(archive) for body in site.pages.values())


SCRIPT = """export function page(page) {
  if (page.meta.name) return page.item({ stock: page.json().stock });
  for (const a of page.select("li a")) {
    page.follow("/stock", { body: a.text, meta: { name: a.text } });
    page.follow(a.attr("href"));
  }
  if (page.url.endsWith("ink.html")) for (;;) {}
}
"""


def test_a_script_runs_in_the_bee_and_the_api_takes_its_text(user: User, site: Site) -> None:
    site.pages |= {"/0.html": shop_page({"pen": "2", "ink": "3"}), "/pen.html": b"<h1>Pen</h1>"}
    site.pages |= {"/ink.html": b"<h1>Ink</h1>"}
    site.pages |= {"/stock pen": b'{"stock": 4}', "/stock ink": b'{"stock": 0}'}
    job = {"kind": "crawl", "urls": [site.url()], "rate": 0}

    status, problem = user.call("POST", "/jobs", job | {"script": "\nlet = ;"})
    assert (status, "line 2: SyntaxError" in problem["detail"]) == (400, True), problem
    status, made = user.call("POST", "/jobs", job | {"script": SCRIPT})
    assert status == 201, made
    user.wait(made["id"])

    items = rows(user, "results", made["id"], "--items")
    assert {item["name"]: item["stock"] for item in items} == {"pen": 4, "ink": 0}
    [failed] = rows(user, "results", made["id"], "--failed")
    assert (failed["url"], failed["reason"]) == (site.url("/ink.html"), "script")
    assert failed["error"].startswith("line 7: it ran for over 2s")
    assert site.hits() == dict.fromkeys(site.pages, 1)

    (user.folder / "shop.js").write_text(SCRIPT)
    tried = json.loads(user.run("try", site.url(), "--script", "shop.js").stdout)
    assert tried["followed"][0]["meta"] == {"name": "pen"}
