"""Picking selectors from a page."""

import json

import pytest
from playwright.sync_api import Locator, Page, expect

from page.browsing import documented, expect_state, press
from sites import Site
from users import User

PRODUCTS = [("Pen", "2.50"), ("Ink", "4.00"), ("Wax", "1.25"), ("Jar", "9.00")]
MENU = "<nav><ul><li><a href=/>Home</a><li><a href=/>Help</a></ul></nav><h1>Shop</h1>"


def each(template: str, products: list[tuple[str, str]] = PRODUCTS) -> str:
    return "".join(template.format(*product) for product in products)


CARD = "<div class='col p-{1}'><h2><a href=/>{0}</a></h2><p class=price>{1}</p></div>"
LAYOUTS = {
    "grid": "".join(f"<div class=row>{each(CARD, PRODUCTS[at : at + 2])}</div>" for at in (0, 2)),
    "table": f"<table><thead><tr><th>Name<tbody>{each('<tr><td>{}<td>{}')}</table>",
    "terms": each("<dl class=f><dt><code><b class=w>{}</b></code><i class=w></i><dd>{}</dl>"),
    "list": f"<main><ul>{each('<li><b>{}</b> for <i>{}</i>')}</ul></main>",
}


def open_picker(page: Page) -> Locator:
    press(page, "Pick from the page")
    return page.get_by_role("dialog")


def add(picker: Locator, name: str) -> None:
    picker.get_by_label("Call it").fill(name)
    press(picker, "Add to the form")


@pytest.mark.parametrize("layout", LAYOUTS)
def test_two_clicks_find_the_items_and_a_third_adds_a_field(
    page: Page, user: User, site: Site, layout: str
) -> None:
    site.pages["/0.html"] = (MENU + LAYOUTS[layout]).encode()
    page.goto("/#/new")
    page.get_by_role("radio", name="Download").check()
    page.get_by_label("URLs", exact=True).fill(site.url())
    press(page, "Preview the first URL")
    picker = open_picker(page)
    picker.get_by_text("Pen").click()
    picker.get_by_text("Wax").click()
    expect(picker.get_by_role("status")).to_contain_text("4 items")
    add(picker, "name")
    expect(page.get_by_role("heading", name="4 items")).to_be_visible()

    picker = open_picker(page)
    picker.get_by_text("Shop").click()
    expect(picker.get_by_role("status")).to_contain_text("outside the items")
    expect(picker.get_by_label("Call it")).to_be_hidden()
    picker.get_by_text("4.00").click()
    add(picker, "price")
    expect(page.locator("[aria-live]")).to_contain_text("9.00")
    press(page, "Start the job")
    expect_state(page, "finished")
    rows = map(json.loads, user.run("results", "--items").stdout.splitlines())
    assert [(row["name"], row["price"]) for row in rows] == PRODUCTS


def test_one_click_finds_a_field_and_the_page_neither_runs_nor_loads(
    page: Page, site: Site
) -> None:
    site.pages["/0.html"] = b"""<link rel=stylesheet href=/beacon><h1 id='a"b'>Hives</h1>
        <script>localStorage.ran = 1</script><img src=/beacon onerror=localStorage.ran=1>
        <iframe src=/beacon></iframe><p style="background: url(/beacon)" onclick=localStorage.ran=1>
        &lt;img src=/beacon&gt;</p><video src=/beacon></video><a href=/beacon>More</a>"""
    page.goto("/#/new")
    page.get_by_label("URLs", exact=True).fill(site.url())
    press(page, "Preview the first URL")
    picker = open_picker(page)
    for text in ("<img src=/beacon>", "More", "Hives"):
        picker.get_by_text(text).click()
    add(picker, "title")
    expect(page.locator("[aria-live] h3 + dl dd")).to_have_text(["Hives"])
    assert page.evaluate("localStorage.length") == 0
    assert "/beacon" not in site.hits()
    assert documented(page, "/try?skeleton=true", {"urls": [site.url()]})["skeleton"]["parts"]
