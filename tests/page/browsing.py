"""A running `honeybee serve`, and a browser that is held to the rules of its page."""

import contextlib
import json
import os
import re
import shutil
import subprocess
from collections.abc import Iterator
from urllib.parse import urlsplit

from jsonschema import Draft202012Validator
from playwright.sync_api import Browser, Locator, Page, Request, expect, sync_playwright

import project
from users import Json, User

OPENAPI: Json = json.loads((project.ROOT / "docs/openapi.json").read_text())
PATIENCE_MS = 60_000
# Another site's name, which that site has pointed at loopback. No other name resolves.
FOREIGN_NAME = "rebound.test"
RESOLVER = f"MAP {FOREIGN_NAME} 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"


@contextlib.contextmanager
def chromium() -> Iterator[Browser]:
    program = os.environ.get("HONEYBEE_CHROMIUM") or shutil.which("chromium")
    assert program, "install chromium, or set HONEYBEE_CHROMIUM to its path"
    expect.set_options(timeout=PATIENCE_MS)
    with sync_playwright() as playwright:
        options = [f"--host-resolver-rules={RESOLVER}", "--no-proxy-server"]
        with playwright.chromium.launch(executable_path=program, args=options) as browser:
            yield browser


@contextlib.contextmanager
def serve(user: User) -> Iterator[tuple[str, subprocess.Popen[str]]]:
    """The server's origin, and its process."""
    with user.start("serve", "--listen", "127.0.0.1:0") as process:
        try:
            assert process.stderr
            line = process.stderr.readline()
            assert line.startswith("Listening on "), line
            yield line.split()[2], process
        finally:
            process.kill()


@contextlib.contextmanager
def visit(browser: Browser, origin: str) -> Iterator[Page]:
    """The page, which must throw nothing, ask no one else, and call only the documented API."""
    faults: list[str] = []
    requests: list[Request] = []
    with browser.new_context(base_url=origin) as context:
        context.set_default_timeout(PATIENCE_MS)
        page = context.new_page()
        page.on("pageerror", lambda error: faults.append(error.message))
        page.on("console", lambda line: faults.extend(re.findall(".*Security Policy.*", line.text)))
        page.on("request", lambda request: requests.append(request))
        page.goto("/")
        yield page
    assert faults == []
    for request in requests:
        assert request.url.removeprefix("blob:").startswith(f"{origin}/")
        assert request.resource_type != "fetch" or operation(request.method, request.url)


def operation(method: str, url: str) -> Json:
    """What the OpenAPI file says of a call."""
    path = urlsplit(url).path
    for route, methods in OPENAPI["paths"].items():
        if re.fullmatch(re.sub(r"\{\w+\}", "[^/]+", route), path):
            found: Json = methods[method.lower()]
            return found
    raise AssertionError(f"{path} is not in docs/openapi.json")


def documented(page: Page, path: str, body: Json | None = None, status: int = 200) -> Json:
    """The reply to a call, once it is known to fit the OpenAPI file."""
    method = "GET" if body is None else "POST"
    reply = page.request.fetch(path, method=method, data=body)
    assert reply.status == status, reply.text()
    replies = operation(method, path)["responses"]
    described = replies.get(str(status), OPENAPI["components"]["responses"]["Problem"])
    schema = described["content"][reply.headers["content-type"]]["schema"]
    value: Json = reply.json()
    Draft202012Validator(schema | {"components": OPENAPI["components"]}).validate(value)
    return value


def press(within: Page | Locator, label: str) -> None:
    within.get_by_role("button", name=label, exact=True).click()


def rows(page: Page, table: str) -> Locator:
    return page.get_by_role("table", name=table).locator("tbody tr")


def expect_state(page: Page, state: str) -> None:
    expect(page.locator("main header").get_by_role("status")).to_have_text(state)


def expect_count(page: Page, label: str, count: int) -> None:
    expect(page.get_by_label("Counts").locator(f"dt:text-is('{label}') + dd")).to_have_text(
        str(count)
    )
