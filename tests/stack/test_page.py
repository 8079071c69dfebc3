"""The web page of `serve --stack`."""

from playwright.sync_api import expect

from page.browsing import chromium, expect_count, expect_state, press, rows, serve, visit
from sites import Site
from users import User, assert_one_true_record_a_page


def test_the_page_starts_a_job_on_a_stack_and_reads_it(user: User, site: Site) -> None:
    site.add_tree(4)
    (user.folder / "list.txt").write_text(site.url())
    with chromium() as browser, serve(user) as (origin, _), visit(browser, origin) as page:
        expect(page.get_by_role("banner")).to_contain_text("Stack honeybee")
        page.get_by_role("link", name="New job").click()
        page.get_by_label("Or a list").set_input_files(user.folder / "list.txt")
        expect(page.locator("pre")).to_contain_text("--stack honeybee")
        press(page, "Start the job")
        expect_state(page, "finished")
        expect_count(page, "Fetched", 4)

        page.get_by_role("link", name="Records").click()
        expect(rows(page, "Records")).to_have_count(4)
        press(page, site.url("/3.html"))
        expect(page.get_by_label("The body's text")).to_have_text(site.pages["/3.html"].decode())
    assert_one_true_record_a_page(user.records(), site)
