"""Starting a job."""

import json
import os
import re
import subprocess

from playwright.sync_api import Page, Route, expect

import project
from page.browsing import documented, expect_count, expect_state, press, rows
from sites import Site
from users import User, assert_one_true_record_a_page


def test_a_crawl_is_previewed_then_started_and_its_command_does_the_same(
    page: Page, user: User, site: Site
) -> None:
    site.pages["/docs/0.html"] = (
        b"""<h1 title="it's $HOME">Hives</h1><a href=1.html></a><a href=/>"""
    )
    site.pages["/docs/1.html"] = b"<h1>Combs</h1>"
    page.get_by_role("link", name="Start the first job").click()
    page.get_by_label("URLs", exact=True).fill(site.url("/docs/0.html"))
    page.get_by_label("Name", exact=True).fill("hives")
    page.get_by_label("Fields").fill("""heading=h1\nquoted=[title="it's $HOME"]\nprice=.price""")
    press(page, "Preview the first URL")
    preview = page.locator("[aria-live]")
    expect(preview.locator("h3 + dl dd")).to_have_text(["Hives", "Hives", "no match"])
    expect(preview.locator("summary")).to_have_text(
        ["1 link taken", "1 link left out: Outside the start URL's folder"]
    )
    assert user.run("jobs", "--json").stdout.strip() == "[]"

    command = page.locator("pre").inner_text()
    press(page, "Start the job")
    expect_state(page, "finished")
    expect_count(page, "Fetched", 2)
    expect(page.get_by_label("Caveats")).to_contain_text("matched nothing: “Fields” price")

    path = {"PATH": f"{project.binaries()}:{os.defpath}"}
    subprocess.run(command, shell=True, env=path, cwd=user.folder, check=True)
    by_form, by_command = (
        [(record["url"], record["fields"]) for record in user.records(job)]
        for job in ("hives~1", "hives")
    )
    assert by_form == by_command
    page.get_by_role("link", name="Jobs").click()
    expect(rows(page, "Jobs")).to_contain_text(["2 fetched", "2 fetched"])
    expect(rows(page, "Jobs").first).to_contain_text("$0.00")
    trial = documented(page, "/try", {"urls": [site.url("/docs/0.html")]})
    assert trial["left_out"] == {site.url("/"): "outside_path"}


def test_an_uploaded_list_and_a_long_paste_are_downloaded(
    page: Page, user: User, site: Site
) -> None:
    site.add_tree(103)
    urls = [site.url(path) for path in site.pages]
    (user.folder / "list.csv").write_text(f"colour,link\nred,{urls[0]}\nblue,{urls[1]}\n")
    page.goto("/#/new")
    page.get_by_role("radio", name="Download").check()
    page.get_by_label("URLs", exact=True).fill("\n".join(urls[2:]))
    page.get_by_label("Or a list").set_input_files(user.folder / "list.csv")
    page.get_by_text("Pace and limits").click()
    page.get_by_label("Requests a second").fill("0")
    expect(page.locator("pre")).to_contain_text("--input urls.txt")
    expect(page.locator("pre")).to_contain_text("--input ./list.csv")
    press(page, "Start the job")
    expect_state(page, "finished")
    records = user.records()
    assert_one_true_record_a_page(records, site)
    assert {r["meta"]["colour"] for r in records if "meta" in r} == {"red", "blue"}


def expect_complaint(page: Page, label: str, words: str) -> None:
    control = page.get_by_label(label, exact=True)
    expect(control).to_be_focused()
    expect(control).to_have_accessible_error_message(re.compile(words))
    expect(page.get_by_role("alert")).not_to_contain_text("--")


def test_a_mistake_is_named_at_its_control_and_nothing_is_fetched(
    page: Page, user: User, site: Site
) -> None:
    page.goto("/#/new")
    press(page, "Start the job")
    expect_complaint(page, "URLs", "Paste at least one URL")
    page.get_by_label("URLs", exact=True).fill(site.url())
    for group, label, typed, words in [
        ("Pace and limits", "Connections", "2.5", "Connections: “2.5” is not a whole number"),
        ("Pace and limits", "Connections", "0", "Connections: 0 is not between 1 and"),
        ("Pace and limits", "Highest cost", "0,10", "Highest cost: “0,10” is not a number"),
        ("Which links to take", "Depth", "1e", "Depth: “1e” is not a whole number"),
        ("Which links to take", "Depth", "9" * 20, "Depth: 9+ is too large"),
        ("What to scrape", "For each", "li", "For each: .* add a “Fields”"),
    ]:
        control = page.get_by_label(label, exact=True)
        if control.is_hidden():
            page.get_by_text(group).click()
        control.press_sequentially(typed)
        page.get_by_text(group).click()
        press(page, "Start the job")
        expect_complaint(page, label, words)
        control.clear()
        expect(page.get_by_role("alert")).to_have_count(0)
    assert user.run("jobs", "--json").stdout.strip() == "[]"
    assert site.requests == []


def test_nothing_typed_is_lost(page: Page, user: User, site: Site) -> None:
    site.add_tree(1)
    urls, listed = page.get_by_label("URLs", exact=True), user.folder / "list.txt"
    pasted = f"{site.url()}\n" * 101 + "\nno URL"
    page.get_by_role("link", name="New job").click()
    page.get_by_role("radio", name="Download").check()
    page.get_by_text("Pace and limits").click()
    page.get_by_label("Most pages").fill("7")
    page.get_by_label("Keep the text as Markdown").check()
    urls.fill(pasted)
    press(page, "Start the job")
    expect_complaint(page, "URLs", "URLs, line 103: .*“Pass over lines that are no URL”")
    expect(urls).to_have_value(pasted)

    urls.fill(site.url())
    listed.write_text(f"{site.url()}\nno URL")
    page.get_by_label("Or a list").set_input_files(listed)
    press(page, "Start the job")
    expect_complaint(page, "Or a list", "list.txt, line 2")
    listed.write_text(site.url())
    os.utime(listed, (0, 0))
    press(page, "Start the job")
    expect_complaint(page, "Or a list", "list.txt has changed since it was chosen")

    command = page.locator("pre").inner_text()
    page.go_back()
    page.get_by_role("link", name="Jobs").click()
    expect(rows(page, "Jobs")).to_have_count(2)
    page.get_by_role("link", name="New job").click()
    expect(page.locator("pre")).to_have_text(command)
    page.reload()
    expect(page.get_by_role("alert")).to_contain_text("Choose list.txt again")
    expect(page.get_by_label("Most pages")).to_be_visible()
    page.get_by_label("Or a list").set_input_files(listed)
    expect(page.locator("pre")).to_have_text(command)
    press(page, "Start the job")
    expect_state(page, "finished")
    page.go_back()
    expect(page.locator("pre")).to_have_text(command)
    press(page, "Clear")
    press(page, "Clear the form")
    expect(urls).to_be_empty()


def test_enter_previews_and_a_start_whose_reply_is_lost_makes_one_job(
    page: Page, user: User, site: Site
) -> None:
    def lose_the_reply(route: Route) -> None:
        assert route.fetch().status == 201
        route.abort()

    site.add_tree(1)
    page.goto("/#/new")
    page.get_by_label("URLs", exact=True).fill(site.url())
    page.get_by_label("Fields").fill("to=a@href")
    page.get_by_label("For each").fill("body")
    page.get_by_label("For each").press("Enter")
    expect(page.locator("[aria-live]")).to_contain_text("Page 0")
    assert user.run("jobs", "--json").stdout.strip() == "[]"

    (user.folder / "list.txt").write_text(site.url())
    page.get_by_label("Or a list").set_input_files(user.folder / "list.txt")
    page.route("**/jobs", lose_the_reply, times=1)
    press(page, "Start the job")
    expect(page.get_by_role("status")).to_contain_text("the server is back")
    expect(page.get_by_role("alert")).to_have_count(0)
    press(page, "Start the job")
    expect_state(page, "finished")
    assert len(json.loads(user.run("jobs", "--json").stdout)) == 1


def test_a_keyboard_is_enough_on_a_phones_screen(page: Page, site: Site) -> None:
    def tab_to(role_and_name: str) -> None:
        target = page.locator(f"role={role_and_name}")
        expect(target.first).to_be_visible()
        for _ in range(40):
            page.keyboard.press("Tab")
            if target.and_(page.locator(":focus")).count():
                return
        raise AssertionError(f"Tab does not reach {role_and_name}")

    def assert_fits() -> None:
        assert page.evaluate("document.documentElement.scrollWidth") <= 360

    path = f"/{'long' * 50}.html"
    site.pages[path] = b"<title>Reached</title>"
    page.set_viewport_size({"width": 360, "height": 640})
    tab_to("link[name='New job']")
    page.keyboard.press("Enter")
    tab_to("textbox[name='URLs']")
    page.keyboard.insert_text(site.url(path))
    assert_fits()
    tab_to("button[name='Start the job']")
    page.keyboard.press("Enter")
    expect_state(page, "finished")
    assert_fits()
    tab_to("link[name='Records']")
    page.keyboard.press("Enter")
    expect(rows(page, "Records")).to_have_count(1)
    assert_fits()
    tab_to(f"button[name='{site.url(path)}']")
    page.keyboard.press("Enter")
    expect(page.get_by_role("dialog")).to_contain_text("Reached")
    page.keyboard.press("Escape")
    expect(page.get_by_role("button", name=site.url(path))).to_be_focused()


def test_certificate_checks_and_http2_can_be_turned_off(page: Page, site: Site) -> None:
    site.pages["/a.html"] = b"<title>A</title>"
    page.goto("/#/new")
    page.get_by_label("URLs", exact=True).fill(site.url("/a.html"))
    page.get_by_text("Pace and limits").click()
    page.get_by_label("Accept any certificate").check()
    page.get_by_label("Use only HTTP/1.1").check()
    expect(page.locator("pre")).to_contain_text(re.compile("--insecure.*--http1", re.DOTALL))
    press(page, "Start the job")
    expect(page.get_by_label("Caveats")).to_contain_text("untick “Accept any certificate")
