"""A mirror, opened from disk once its server has gone."""

import os
from pathlib import Path

from playwright.sync_api import Browser

import sites
from users import User

HOME = """<!doctype html><meta charset=utf-8><base href=/static/>
<link rel=stylesheet href="site.css?v=2" crossorigin>
<style>h1 { background: url(green.svg) }</style>
<h1>Café</h1><p style="background: url('/static/blue.svg')">Text
<img srcset="red.svg 1x, green.svg?large 2x">
<picture><source srcset=blue.svg><img src=red.svg></picture>
<img src="data:image/gif;base64,R0lGODlhAQABAAAAACw=" data-src=green.svg>
<iframe src=/frame.html></iframe><a href=/frame.html#end>Next</a><script src=lazy.js></script>"""


def square(colour: str) -> bytes:
    shape = f'<rect width="40" height="40" fill="{colour}"/>'
    return f'<svg xmlns="http://www.w3.org/2000/svg" width="40" height="40">{shape}</svg>'.encode()


def look(browser: Browser, url: str) -> tuple[bytes, list[str]]:
    """A picture of the page, and the URLs that it asked for. None may fail."""
    asked, failed = [], []
    with browser.new_context() as context:
        page = context.new_page()
        page.on("request", lambda request: asked.append(request.url))
        page.on("requestfailed", lambda request: failed.append(request.url))
        page.goto(url, wait_until="networkidle")
        picture = page.screenshot()
    assert not failed
    return picture, asked


def assert_mirrored(browser: Browser, user: User, pages: dict[str, bytes], start: str) -> None:
    with sites.serve() as site:
        site.pages |= pages
        live, _ = look(browser, site.url(start))
        user.run("crawl", site.url(start), "--assets", "--depth", "1", "--rate", "0")
    user.run("export", "--format", "mirror", "-o", "a copy")
    (page,) = user.folder.glob(f"a copy/*{start}")
    copy, asked = look(browser, page.as_uri())
    assert all(url.startswith("file:") for url in asked)
    assert copy == live


def test_every_kind_of_reference_is_found_on_disk(browser: Browser, user: User) -> None:
    pages = {f"/static/{colour}.svg": square(colour) for colour in ("red", "green", "blue")}
    pages |= {
        "/home.html": HOME.encode(),
        "/static/green.svg?large": square("green"),
        "/frame.html": b"<img src=static/red.svg>",
        "/static/site.css?v=2": b"@import '/more/body.css';",
        "/more/body.css": b"body { background: url(../static/red.svg) }",
        "/static/lazy.js": b"for (i of document.images) if (i.dataset.src) i.src = i.dataset.src",
    }
    assert_mirrored(browser, user, pages, "/home.html")


def test_a_real_manual_looks_the_same(browser: Browser, user: User) -> None:
    manual = Path(os.environ["HONEYBEE_TEST_MANUAL"])
    pages = {f"/{file.name}": file.read_bytes() for file in manual.iterdir()}
    assert_mirrored(browser, user, pages, "/storage-page-layout.html")
