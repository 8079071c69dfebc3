"""Reading what a job found."""

from playwright.sync_api import Page, expect

from page.browsing import documented, expect_count, expect_state, press, rows
from sites import Site
from users import User


def download(page: Page, label: str) -> bytes:
    with page.expect_download() as started:
        press(page, label)
    return started.value.path().read_bytes()


def test_records_are_paged_searched_and_filtered(page: Page, user: User, site: Site) -> None:
    site.add_tree(130)
    site.pages["/77.html"] = (
        "<title>Königin</title><meta charset=utf-8><p>100% crème brûlée".encode()
    )
    del site.pages["/129.html"]
    user.run("crawl", site.url(), "--rate", "0", "--name", "tree", "--field", "text=p")
    page.goto("/#/jobs/tree/records")
    found = rows(page, "Records").get_by_role("button")
    expect(found).to_have_count(100)
    listed = found.all_inner_texts()
    press(page, "Next")
    expect(found).to_have_count(30)
    assert listed + found.all_inner_texts() == [record["url"] for record in user.records()]

    page.get_by_label("Status").fill("-1")
    expect(page.get_by_role("alert")).to_have_text("Status takes three digits, such as 404.")
    page.get_by_label("Status").clear()
    page.get_by_label("Host").fill("127.0.0.1")
    page.get_by_label("Search").fill('0% KONIG "creme brulee"')
    expect(found).to_have_text([site.url("/77.html")])
    page.get_by_label("Outcome").select_option("failed")
    expect(page.get_by_role("heading", name="No record matches")).to_be_visible()
    page.get_by_label("Search").clear()
    expect(found).to_have_text([site.url("/129.html")])
    page.reload()
    expect(found).to_have_text([site.url("/129.html")])

    host = site.origin.removeprefix("http://")
    for query, count in [
        ("status=404", 1),
        (f"host={host}&q=/128.html", 1),
        (f"host={site.url()}&q=/128.html", 1),
        ("host=127.0.0", 0),
        ('q="brulee creme"', 0),
    ]:
        assert len(documented(page, f"/jobs/tree/records?{query}")["records"]) == count
    for query in ["outcome=good", "cursor=x", "status=-1", "q=" + "a+" * 17, "colour=red"]:
        documented(page, f"/jobs/tree/records?{query}", status=400)


def test_a_full_page_has_a_next_only_once_there_is_one(page: Page, user: User, site: Site) -> None:
    site.add_tree(101)
    urls = [site.url(path) for path in site.pages]
    for count, buttons in [(100, 0), (101, 1)]:
        job = user.wait(user.detach("get", *urls[:count], "--rate", "0", "--store", "none"))["id"]
        page.goto(f"/#/jobs/{job}/records")
        expect(page.locator("main header")).to_contain_text(job)
        expect(rows(page, "Records")).to_have_count(100)
        expect(page.get_by_role("button", name="Next")).to_have_count(buttons)
        assert documented(page, f"/jobs/{job}/records")["has_more"] == bool(buttons)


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
    crawl = ["crawl", site.url(), "--rate", "0", "--check-links"]
    first = user.wait(user.detach(*crawl))["id"]
    page.goto(f"/#/jobs/{first}/broken")
    expect(page.get_by_role("heading", name="No broken links")).to_be_visible()
    page.get_by_role("link", name="Changes").click()
    expect(page.get_by_role("heading", name="No earlier run")).to_be_visible()

    del site.pages["/1.html"]
    site.pages |= {"/2.html": b"<a href=new.html>.</a>", "/new.html": b"New"}
    second = user.wait(user.detach(*crawl))["id"]
    page.get_by_role("link", name="Jobs").click()
    expect(rows(page, "Jobs")).to_contain_text([site.url(), site.url()])
    page.goto(f"/#/jobs/{second}/broken")
    broken = rows(page, "Broken links").get_by_role("cell")
    expect(broken).to_have_text([site.url("/1.html"), "404", site.url()])
    page.get_by_role("link", name="Changes").click()
    changes = {"/1.html": "gone", "/2.html": "changed", "/new.html": "added"}
    expect(rows(page, "Changes")).to_have_text([site.url(p) + to for p, to in changes.items()])
    assert download(page, "JSON Lines").decode() == user.run("diff", first, second).stdout


def expect_caveats_of(page: Page, user: User, *command: str) -> None:
    """The page has each sentence that the command has after its verdict, and none of its flags."""
    _verdict, *notes = user.run(*command).stderr.splitlines()
    assert notes
    caveats = page.get_by_label("Caveats")
    expect(caveats.get_by_role("listitem")).to_contain_text([n.split(" See --")[0] for n in notes])
    expect(caveats).not_to_contain_text("--")


def test_reports_say_what_they_missed_and_a_limit_can_be_raised(
    page: Page, user: User, site: Site
) -> None:
    site.add_tree(6)
    crawl = ["crawl", site.url(), "--rate", "0", "--name", "tree"]
    user.run(*crawl)
    user.run(*crawl, "--max-pages", "3")
    page.goto("/#/jobs/tree/broken")
    expect(page.get_by_role("heading", name="None found in what was tested")).to_be_visible()
    expect_caveats_of(page, user, "broken", "tree")
    expect(page.get_by_label("Caveats")).to_contain_text("tick “Test links that leave the scope”")
    page.get_by_role("link", name="Changes").click()
    expect(page.get_by_role("heading", name="None found in what could be compared")).to_be_visible()
    expect_caveats_of(page, user, "diff", "tree~1", "tree")

    page.get_by_role("link", name="Overview").click()
    expect(page.get_by_label("Caveats").get_by_role("listitem")).to_have_text(
        [caveat["message"] for caveat in user.status("tree")["caveats"]]
    )
    page.get_by_label("Most pages").fill("10")
    press(page, "Go on")
    expect_count(page, "Fetched", 6)
    expect_state(page, "finished")
    page.get_by_role("link", name="Changes").click()
    expect(page.get_by_role("heading", name="Nothing has changed")).to_be_visible()
