"""Reading what a job found."""

from playwright.sync_api import Page, expect

from page.browsing import documented, press, rows
from sites import Site
from users import User


def download(page: Page, label: str) -> bytes:
    with page.expect_download() as started:
        press(page, label)
    return started.value.path().read_bytes()


def test_records_are_paged_searched_and_filtered(page: Page, user: User, site: Site) -> None:
    site.add_tree(130)
    site.pages["/77.html"] = "<title>Königin</title><meta charset=utf-8><p>100% wax</p>".encode()
    del site.pages["/129.html"]
    user.run("crawl", site.url(), "--rate", "0", "--name", "tree", "--field", "text=p")
    page.goto("/#/jobs/tree/records")
    found = rows(page, "Records").get_by_role("button")
    expect(found).to_have_count(100)
    listed = found.all_inner_texts()
    press(page, "Next")
    expect(found).to_have_count(30)
    assert listed + found.all_inner_texts() == [record["url"] for record in user.records()]

    page.get_by_label("Search").fill("0% KÖNIG")
    expect(found).to_have_text([site.url("/77.html")])
    page.get_by_label("Outcome").select_option("failed")
    expect(page.get_by_role("heading", name="No record matches")).to_be_visible()
    page.get_by_label("Search").clear()
    expect(found).to_have_text([site.url("/129.html")])
    page.reload()
    expect(found).to_have_text([site.url("/129.html")])

    host = site.origin.removeprefix("http://")
    for query, count in [("status=404", 1), (f"host={host}&q=/128.html", 1), ("host=a.test", 0)]:
        assert len(documented(page, f"/jobs/tree/records?{query}")["records"]) == count
    for query in ["outcome=good", "cursor=x", "q=" + "a+" * 17, "colour=red"]:
        documented(page, f"/jobs/tree/records?{query}", status=400)


def test_downloads_are_what_the_commands_write(page: Page, user: User, site: Site) -> None:
    site.add_tree(4)
    user.run("crawl", site.url(), "--name", "tree", "--each", "a", "--field", "to=@href")
    page.goto("/#/jobs/tree/records")
    for label, name in [("CSV", "csv"), ("JSON Lines", "jsonl"), ("Parquet", "parquet")]:
        user.run("results", "--format", name, "-o", name)
        assert download(page, label) == (user.folder / name).read_bytes()
    page.get_by_label("What to download").select_option("items")
    assert download(page, "JSON Lines").decode() == user.run("results", "--items").stdout

    press(page, site.url())
    expect(page.get_by_role("dialog")).to_contain_text("3 items")
    assert download(page, "Download the body") == site.pages["/0.html"]
    documented(page, f"/jobs/tree/body?url={site.url('/9.html')}", status=404)
    documented(page, "/jobs/tree/reports/results?format=xml", status=400)


def test_broken_links_and_changes_since_the_last_run(page: Page, user: User, site: Site) -> None:
    site.add_tree(4)
    crawl = ["crawl", site.url(), "--rate", "0", "--name", "tree"]
    user.run(*crawl)
    page.goto(f"/#/jobs/{user.status('tree')['id']}/broken")
    expect(page.get_by_role("heading", name="No broken links")).to_be_visible()
    page.get_by_role("link", name="Changes").click()
    expect(page.get_by_role("heading", name="No earlier run")).to_be_visible()

    del site.pages["/1.html"]
    site.pages |= {"/2.html": b"<a href=new.html>.</a>", "/new.html": b"New"}
    user.run(*crawl)
    page.goto("/#/jobs/tree/broken")
    broken = rows(page, "Broken links").get_by_role("cell")
    expect(broken).to_have_text([site.url("/1.html"), "404", site.url()])
    page.get_by_role("link", name="Changes").click()
    changes = {"/1.html": "gone", "/2.html": "changed", "/new.html": "added"}
    expect(rows(page, "Changes")).to_have_text([site.url(p) + to for p, to in changes.items()])
    assert download(page, "JSON Lines").decode() == user.run("diff", "tree~1", "tree").stdout
