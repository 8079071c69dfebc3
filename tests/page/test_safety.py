"""What crawled pages, and other sites in the same browser, cannot do."""

import html

from playwright.sync_api import Browser, Page, expect

from page.browsing import FOREIGN_NAME, PATIENCE_MS, press, rows, serve, visit
from sites import Site
from users import User


def markup(site: Site) -> str:
    """If a browser ever takes this for HTML, the site hears of it."""
    beacon = site.url("/beacon")
    return f"<img src={beacon} onerror=localStorage.ran=1><script>localStorage.ran=1</script>"


def assert_nothing_ran(page: Page, site: Site) -> None:
    assert page.evaluate("localStorage.length") == 0
    assert "/beacon" not in site.hits()


def test_crawled_text_stays_text(page: Page, user: User, site: Site) -> None:
    hostile = markup(site)
    body = f"<title>{html.escape(hostile)}</title><h1>{html.escape(hostile)}</h1>{hostile}"
    site.pages["/0.html"] = body.encode()
    page.goto("/#/new")
    page.get_by_label("URLs", exact=True).fill(site.url())
    page.get_by_label("Fields").fill("heading=h1")
    press(page, "Preview the first URL")
    expect(page.get_by_text(hostile, exact=True)).to_have_count(2)
    press(page, "Start the job")
    page.get_by_role("link", name="Records").click()
    expect(rows(page, "Records")).to_contain_text([hostile])
    press(page, site.url())
    expect(page.get_by_role("dialog").get_by_text(hostile, exact=True)).to_have_count(2)
    expect(page.get_by_label("The body's text")).to_have_text(body)
    expect(page.locator("main img, dialog img, body script, iframe")).to_have_count(0)
    assert_nothing_ran(page, site)


def test_a_stored_page_that_is_opened_by_its_address_is_saved_and_not_run(
    page: Page, user: User, site: Site
) -> None:
    site.pages["/0.html"] = markup(site).encode()
    user.run("crawl", site.url(), "--name", "hostile")
    address = f"/jobs/hostile/body?url={site.url()}"
    with page.expect_download() as saved:
        page.evaluate("address => location.assign(address)", address)
    assert saved.value.path().read_bytes() == site.pages["/0.html"]
    assert "sandbox" in page.request.get(address).headers["content-security-policy"]
    assert_nothing_ran(page, site)


def test_another_site_can_neither_start_a_job_nor_pose_as_the_server(
    browser: Browser, origin: str, site: Site
) -> None:
    site.pages["/0.html"] = f"""<a href="{origin}/">Honeybee</a>
        <form method=post action="{origin}/jobs" enctype=text/plain>
        <input name="{site.url("/?a")}"><button>Send</button></form>""".encode()
    with browser.new_page() as page:
        page.set_default_timeout(PATIENCE_MS)
        page.goto(site.url())
        with page.expect_navigation() as posted:
            press(page, "Send")
        assert posted.value.status == 403

        for path in ("/", "/jobs"):
            rebound = page.goto(origin.replace("127.0.0.1", FOREIGN_NAME) + path)
            assert rebound
            assert rebound.status == 403

        # A plain link is harmless, and works.
        page.goto(site.url())
        page.get_by_role("link", name="Honeybee").click()
        expect(page.get_by_role("heading", name="No jobs yet")).to_be_visible()


def test_the_page_asks_for_the_servers_token(browser: Browser, user: User) -> None:
    guarded = user.but(HONEYBEE_API_TOKEN="s3cret")
    with serve(guarded) as (origin, _), visit(browser, origin) as page:
        page.get_by_label("Token", exact=True).fill("guess")
        press(page, "Open the hive")
        expect(page.get_by_role("alert")).to_contain_text("not the server's token")
        page.get_by_label("Token", exact=True).fill("s3cret")
        press(page, "Open the hive")
        expect(page.get_by_role("heading", name="No jobs yet")).to_be_visible()
