"""One browser serves all the tests; each test has a hive, a server and a site of its own."""

from collections.abc import Iterator
from pathlib import Path

import pytest
from playwright.sync_api import Browser, Page

import project
import sites
from page import browsing
from sites import Site
from users import User


# Only one Playwright can run at a time, and the stack's tests start their own.
@pytest.fixture(scope="package")
def browser() -> Iterator[Browser]:
    project.build()
    with browsing.chromium() as started:
        yield started


@pytest.fixture
def user(tmp_path: Path) -> User:
    return User({}, tmp_path, ("--hive", "my hive"))


@pytest.fixture
def origin(browser: Browser, user: User) -> Iterator[str]:
    with browsing.serve(user) as (served, _):
        yield served


@pytest.fixture
def page(browser: Browser, origin: str) -> Iterator[Page]:
    with browsing.visit(browser, origin) as opened:
        yield opened


@pytest.fixture
def site() -> Iterator[Site]:
    with sites.serve() as served:
        yield served
