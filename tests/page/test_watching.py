"""Watching and steering jobs, Bees and schedules."""

import contextlib
import threading
from collections.abc import Iterator
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from playwright.sync_api import Browser, Page, expect

from page.browsing import documented, expect_count, expect_state, press, rows, serve, visit
from sites import Site
from users import User


@contextlib.contextmanager
def refusing(status: int, *, once: bool = False) -> Iterator[str]:
    """The URL of a host that refuses each URL once, or else always and for an hour."""
    asked: set[str] = set()

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            self.send_response(200 if once and self.path in asked else status)
            asked.add(self.path)
            if not once:
                self.send_header("Retry-After", "3600")
            self.end_headers()

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/"
        finally:
            server.shutdown()


def expect_explanation(page: Page, url: str, *phrases: str) -> None:
    page.get_by_label("URL", exact=True).fill(url)
    press(page, "Explain")
    for phrase in phrases:
        expect(page.get_by_role("dialog")).to_contain_text(phrase)
    press(page, "Close")


def test_a_job_that_waits_says_for_whom_and_is_paused_resumed_and_cancelled(
    page: Page, user: User, site: Site
) -> None:
    site.add_tree(1)
    site.seconds_per_request = 1.0
    with refusing(429) as busy, refusing(403) as closed:
        job = user.detach("get", site.url(), busy, closed, "-o", "out")
        page.goto(f"/#/jobs/{job}")
        expect(page.locator(".waits")).to_contain_text(f"{busy.split('/')[2]} is left alone")
        expect_count(page, "Fetched", 1)
        expect_count(page, "Queued", 1)
        expect(page.get_by_role("img", name="Pages a second").locator(".line")).to_be_attached()
        expect(page.get_by_role("img", name="Queue").locator(".line")).to_be_attached()
        expect_explanation(page, busy, "waiting for its turn")
        assert documented(page, f"/jobs/{job}/progress")["points"][-1]["queued"] == 1
        assert documented(page, f"/jobs/{job}/hosts")["total"] == 3

        page.get_by_role("link", name="Hosts").click()
        for url, state in [(site.url(), "slow"), (busy, "backing off"), (closed, "blocked")]:
            host = rows(page, "Hosts").filter(has_text=url.split("/")[2])
            expect(host.locator(".badge")).to_have_text(state)

        pause = page.get_by_role("button", name="Pause").bounding_box()
        assert pause
        for _ in range(2):
            page.mouse.click(pause["x"] + 5, pause["y"] + 5)
            expect_state(page, "paused")
        assert user.status(job)["state"] == "paused"
        expect(page.get_by_role("button", name="Pause")).to_be_focused()
        press(page, "Resume")
        expect_state(page, "running")
        press(page, "Cancel")
        press(page, "Cancel the job")
        expect_state(page, "cancelled")


def test_a_host_that_gave_in_after_a_429_is_not_called_fine(page: Page, user: User) -> None:
    with refusing(429, once=True) as grudging:
        job = user.detach("get", grudging, "--store", "none")
        page.goto(f"/#/jobs/{job}/hosts")
        expect(rows(page, "Hosts").locator(".badge")).to_have_text("rate-limited")
    expect(rows(page, "Hosts").locator("[data-label=Retried]")).to_have_text("1")


def test_a_report_follows_a_running_job_and_a_cancel_explains_what_is_missing(
    page: Page, user: User, site: Site
) -> None:
    with refusing(429) as busy:
        job = user.detach("crawl", site.url(), busy, "--robots", "ignore", "--field", "a=.none")
        page.goto(f"/#/jobs/{job}/broken")
        expect(rows(page, "Broken links")).to_contain_text(["404"])
        expect(page.get_by_label("Caveats")).to_contain_text("has not ended")
        page.get_by_role("link", name="Overview").click()
        expect(page.get_by_label("Caveats").get_by_role("listitem")).to_contain_text(["404"])
        expect(page.get_by_label("Caveats")).not_to_contain_text("matched nothing")
        user.run("cancel", job)
        expect_state(page, "cancelled")
    expect_explanation(page, "/later.html", "was cancelled before it found a link")


def test_failures_are_retried_and_a_job_is_deleted_only_when_confirmed(
    page: Page, user: User, site: Site
) -> None:
    job = user.detach("crawl", site.url())
    page.goto(f"/#/jobs/{job}/records")
    expect(rows(page, "Records").locator(".badge")).to_have_text(["failed"])
    site.add_tree(1)
    press(page, "Retry failed")
    expect(rows(page, "Records").locator(".badge")).to_have_text(["fetched"])

    press(page, "Delete")
    expect(page.get_by_role("dialog")).to_contain_text(job)
    page.go_back()
    expect(page.get_by_role("dialog")).to_have_count(0)
    page.go_forward()
    press(page, "Delete")
    press(page, "Keep it")
    user.wait(job)
    press(page, "Delete")
    press(page, "Delete the job")
    expect(page.get_by_role("heading", name="No jobs yet")).to_be_visible()
    page.go_back()
    expect(page.get_by_role("heading", name="There is no such job")).to_be_visible()


def test_each_url_that_was_not_fetched_has_its_reason(page: Page, user: User, site: Site) -> None:
    links = ["secret.html", "missing.html", "draft.html", "/shop.html"]
    site.pages["/docs/0.html"] = "".join(f'<a href="{to}">.</a>' for to in links).encode()
    site.pages["/docs/0.html"] += b"<img src=logo.png>"
    site.pages["/robots.txt"] = b"User-agent: *\nDisallow: /docs/secret"
    job = user.detach("crawl", site.url("/docs/0.html"), "--exclude", "draft")
    user.wait(job)
    page.goto(f"/#/jobs/{job}")
    for path, *phrases in [
        ("/docs/secret.html", "Forbidden by robots.txt"),
        ("/docs/missing.html", "404", site.url("/docs/0.html")),
        ("/docs/draft.html", "Matches “Exclude”"),
        ("/shop.html", "set “Scope” to host", site.url("/docs/0.html")),
        ("/docs/logo.png", "did not look for the images", "“Images, styles and scripts too”"),
        ("/docs/orphan.html", "no fetched page links to it"),
    ]:
        expect_explanation(page, site.url(path), *phrases)
        documented(page, f"/jobs/{job}/lookup?url={site.url(path)}")
    secret = site.url("/docs/secret.html")
    for typed in ["/docs/secret.html", "secret.html#top", secret.removeprefix("http://")]:
        expect_explanation(page, typed, secret, "Forbidden by robots.txt")
    page.get_by_role("link", name="Forbidden by robots.txt").click()
    expect(rows(page, "Records")).to_contain_text(["secret.html"])
    expect(rows(page, "Records")).to_have_count(1)


def test_bees_are_listed_with_their_work(page: Page, user: User, site: Site) -> None:
    page.get_by_role("link", name="Bees").click()
    expect(page.get_by_role("heading", name="No portable Bees")).to_be_visible()
    site.add_tree(1)
    user = user.but(HONEYBEE_BEE_TOKEN="a-token-of-some-length", HONEYBEE_ALLOW_PRIVATE="1")
    with replace(user, hive=()).start("bee", "--listen", "127.0.0.1:0") as bee:
        try:
            assert bee.stderr
            url = bee.stderr.readline().split()[2]
            user.run("bees", "add", url)
            user.run("get", site.url())
        finally:
            bee.kill()
    expect(rows(page, "Bees")).to_contain_text([url])
    expect(rows(page, "Bees").locator("[data-label=Requests]")).to_have_text("1")
    documented(page, "/bees")


def test_a_schedule_is_made_and_removed(page: Page, user: User, site: Site) -> None:
    site.add_tree(1)
    page.get_by_role("link", name="Schedules").click()
    page.get_by_role("link", name="Start a job that repeats").click()
    page.get_by_label("URLs", exact=True).fill(site.url())
    page.get_by_label("Name", exact=True).fill("watch")
    page.get_by_text("Runs", exact=True).click()
    page.get_by_label("Repeat every").fill("6h")
    press(page, "Start the job")
    expect_state(page, "finished")
    page.get_by_role("link", name="Schedules").click()
    expect(rows(page, "Schedules")).to_contain_text(["in 6 hours"])
    expect(rows(page, "Schedules").locator(".badge")).to_have_text("finished")
    documented(page, "/schedules")
    documented(page, "/jobs")
    press(page, "Remove")
    press(page, "Remove the schedule")
    expect(page.get_by_role("heading", name="No schedules")).to_be_visible()
    assert user.status("watch")["state"] == "finished"


def test_a_schedule_that_is_held_up_by_its_last_run_says_so(page: Page, user: User) -> None:
    with refusing(429) as busy:
        user.detach("get", busy, "--store", "none", "--name", "watch", "--every", "0 6 * * *")
        user.run("pause", "watch")
    page.get_by_role("link", name="Schedules").click()
    expect(rows(page, "Schedules").get_by_role("cell")).to_contain_text(
        ["watch", "0 6 * * * in UTC", "Not while the last is paused", "paused"]
    )


def test_a_server_that_has_gone_is_reported(browser: Browser, user: User) -> None:
    with serve(user) as (origin, process), visit(browser, origin) as page:
        expect(page.get_by_role("heading", name="No jobs yet")).to_be_visible()
        assert documented(page, "/hive") == {"stack": None, "flags": " --hive 'my hive'"}
        process.kill()
        expect(page.get_by_role("alert")).to_contain_text("Is honeybee serve still running?")
