"""Firecrawl's own clients, against `honeybee serve`."""

import json
import subprocess
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pytest
from firecrawl import Firecrawl

import project
from page import browsing
from sites import Site
from users import User


@pytest.fixture
def origin(user: User) -> Iterator[str]:
    with browsing.serve(user) as (served, _):
        yield served


@pytest.fixture
def client(origin: str) -> Any:
    return Firecrawl(api_key="none", api_url=origin)


def titles(job: Any) -> list[str]:
    return sorted(document.metadata.title for document in job.data)


def test_a_page_is_scraped_in_each_format(client: Any, site: Site) -> None:
    home = site.url("/docs/index.html")
    assert client.scrape(home).markdown.startswith("# Home\n\nBees keep")
    formats = ["markdown", "links", "html", "rawHtml"]
    page = client.scrape(
        home, formats=formats, only_main_content=False, exclude_tags=[".ad"], headers={"X-A": "b"}
    )
    assert ("Bees keep" in page.markdown, "Buy now" in page.markdown) == (True, False)
    assert page.links == [site.url(p) for p in ("/docs/long.html", "/docs/gone.html", "/shop.html")]
    assert (page.raw_html.encode(), "<h1>Home</h1>" in page.html) == (
        site.pages["/docs/index.html"],
        True,
    )
    about = page.metadata
    assert (about.source_url, about.status_code, about.language) == (home, 200, "en")
    assert site.requests[-1].headers["X-A"] == "b"
    assert client.scrape(home, include_tags=[".ad"]).markdown.strip() == "Buy now."
    assert client.scrape(site.url("/docs/gone.html")).metadata.status_code == 404


def test_a_site_is_crawled_mapped_and_scraped_in_a_batch(client: Any, site: Site) -> None:
    home = site.url("/docs/index.html")
    job = client.crawl(home, poll_interval=1)
    assert (job.status, titles(job)) == ("completed", ["Hidden", "Home", "Long"])
    assert [it.url for it in client.get_crawl_errors(job.id).errors] == [
        site.url("/docs/gone.html")
    ]
    job = client.crawl(
        home, crawl_entire_domain=True, sitemap="skip", exclude_paths=["^/docs/l"], poll_interval=1
    )
    assert titles(job) == ["Home", "Shop"]
    assert {link.title for link in client.map(home).links} == {"Home", "Long", "Hidden", "Shop"}
    assert [link.title for link in client.map(home, search="shop").links] == ["Shop"]
    batch = client.batch_scrape([home, site.url("/shop.html")], poll_interval=1)
    assert titles(batch) == ["Home", "Shop"]

    site.hold_after(0)
    started = client.start_crawl(home)
    assert client.cancel_crawl(started.id)


def test_a_large_crawl_is_read_to_its_end(client: Any, user: User, site: Site) -> None:
    site.add_tree(2500)
    user.run("crawl", site.url(), "--rate", "0", "--store", "none", "--name", "tree")
    assert len(set(titles(client.get_crawl_status("tree")))) == 2500


@pytest.mark.parametrize(
    ("options", "name"),
    [
        ({"mobile": True}, "mobile"),
        ({"formats": ["summary"]}, "summary"),
        ({"wait_for": 500}, "waitFor"),
        ({"remove_base64_images": False}, "removeBase64Images"),
    ],
)
def test_an_option_that_we_lack_is_refused_by_name(
    client: Any, site: Site, options: dict[str, Any], name: str
) -> None:
    for call in (client.scrape, client.start_crawl):
        with pytest.raises(Exception, match=f"does not support .*{name}"):
            call(site.url(), **options)
    assert site.requests == []


def test_the_javascript_client_works_too(origin: str, site: Site) -> None:
    if not (project.ROOT / "node_modules/@mendable/firecrawl-js").exists():
        pytest.skip("needs Node.js, and `npm ci`")
    program = Path(__file__).with_name("firecrawl.js")
    said = subprocess.check_output(["node", program, origin, site.url("/docs/index.html")])
    assert json.loads(said) == {"scraped": "Home", "crawled": 3, "mapped": 4, "batch": 1}
