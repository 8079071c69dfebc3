"""Other projects' own clients against a local hive. Each test has a hive and a site of its own."""

from collections.abc import Iterator
from pathlib import Path

import pytest

import project
import sites
from sites import Site
from users import User

PROSE = "Bees keep a hive at one warmth, whatever the weather does outside of it. "


@pytest.fixture(scope="package", autouse=True)
def built() -> None:
    project.build()


@pytest.fixture
def user(tmp_path: Path) -> User:
    return User({"PATH": str(tmp_path)}, tmp_path, ("--hive", "hive"))


@pytest.fixture
def site() -> Iterator[Site]:
    """A manual under /docs/, with a page that only its sitemap names, and one that is missing."""

    def page(title: str, text: str, *links: str) -> bytes:
        menu = "".join(f'<a href="{link}">Go on</a>' for link in links)
        main = f"<main><h1>{title}</h1><p>{text}</p><p class=ad>Buy now.</p></main>"
        return f"<html lang=en><title>{title}</title><body><nav>{menu}</nav>{main}".encode()

    with sites.serve() as served:
        listed = f"<url><loc>{served.url('/docs/hidden.html')}</loc></url>"
        served.pages |= {
            "/docs/index.html": page("Home", PROSE, "long.html", "gone.html", "/shop.html"),
            "/docs/long.html": page("Long", f"{PROSE}</p><p>" * 600 + "The Café shuts at six."),
            "/docs/hidden.html": page("Hidden", PROSE),
            "/shop.html": page("Shop", PROSE),
            "/sitemap.xml": f"<urlset>{listed}</urlset>".encode(),
        }
        yield served
