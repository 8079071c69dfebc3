"""What can be done with a job that has ended: taking its files, and reopening it."""

import zipfile

from playwright.sync_api import Page, expect

from page.browsing import documented, expect_state, press, rows
from sites import Site
from users import Json, User

SCRIPT = "export function page(page) {\n  console.log('seen');\n  page.item({ n: 1 });\n}\n"


def test_a_download_says_where_its_files_are_and_gives_them_as_one_archive(
    page: Page, user: User, site: Site
) -> None:
    site.pages |= {"/a/1.html": b"one", "/b/1.html": b"two"}
    urls = [site.url(path) for path in ("/a/1.html", "/b/1.html", "/gone")]
    user.run("get", *urls, "-o", "out", "--name", "files", "--max-failures", "1")
    page.goto("/#/jobs/files")
    expect(page.get_by_text("The files are in")).to_contain_text(str(user.folder / "out"))
    with page.expect_download() as saved:
        press(page, "Download all as ZIP")
    with zipfile.ZipFile(saved.value.path()) as archive:
        packed = {name: archive.read(name) for name in archive.namelist()}
    assert packed == {file.name: file.read_bytes() for file in (user.folder / "out").iterdir()}
    assert sorted(packed.values()) == [b"one", b"two"]


def test_a_reopened_job_has_the_options_that_it_was_given(page: Page, site: Site) -> None:
    site.add_tree(1)
    jobs: list[Json] = [
        {"kind": "crawl"},
        {"kind": "get", "store": "warc", "robots": "obey", "rate": 3, "timeout": "1m 30s"},
        {"kind": "get", "filename": "{seq}.html", "min_size": 2, "max_failures": "2.5%"},
        {"kind": "crawl", "script": SCRIPT, "scope": "path", "max_size": 0, "max_pages": 5},
        {
            "kind": "crawl",
            "each": "a",
            "field": ["a=@href", "b=b"],
            "key": "a",
            "compare": "fields",
        },
        {"kind": "crawl", "markdown": True, "remove": ["nav"], "exclude": ["x", "y"], "depth": 0},
    ]
    for job in jobs:
        job["urls"] = [site.url(), site.url("/0.html?a")]
        first = documented(page, "/jobs", job, 201)["id"]
        page.goto(f"/#/jobs/{first}")
        expect_state(page, "finished")
        press(page, "Reopen in the form")
        press(page, "Start the job")
        expect_state(page, "finished")
        second = page.url.rpartition("/")[2]
        assert second != first
        assert documented(page, f"/jobs/{second}/request") == {"request": job, "missing": []}


def test_a_body_comes_back_with_its_variables_or_not_at_all(
    page: Page, user: User, site: Site
) -> None:
    site.pages |= {
        f"{path} q={q}": b"{}" for path in ("/s", "/oak", "/ash") for q in ("oak", "ash")
    }
    for name, path in [("same", "/s"), ("own", "/{q}")]:
        user.run("get", site.url(path), "--form", "q={q}", "--var", "q=oak,ash", "--name", name)
    same, own = (documented(page, f"/jobs/{name}/request") for name in ("same", "own"))
    assert (same["request"]["var"], same["request"]["body"]) == (["q=oak,ash"], "q={q}")
    assert (own["missing"], "body" in own["request"]) == (["urls"], False)


def test_changes_show_the_values_that_differ_side_by_side(
    page: Page, user: User, site: Site
) -> None:
    fields = ["--field", "name=b", "--field", "price=i", "--key", "name", "--compare", "fields"]
    for price in (b"24", b"19"):
        site.pages["/0.html"] = b"<p><b>Veil</b><i>%s</i>" % price
        user.run("crawl", site.url(), "--name", "shop", "--since", "shop", "--each", "p", *fields)
    page.goto("/#/jobs/shop/changes")
    cells = rows(page, "Changes").get_by_role("cell")
    expect(cells).to_have_text([site.url(), "changed", "Veil", "price24", "price19"])


def test_a_script_and_a_header_are_used_and_the_secret_is_kept_nowhere(
    page: Page, user: User, site: Site
) -> None:
    site.add_tree(1)
    page.goto("/#/new")
    page.get_by_label("URLs", exact=True).fill(site.url())
    page.get_by_text("Details, content and scripts").click()
    page.get_by_label("Script", exact=True).fill(SCRIPT)
    page.get_by_text("Logins and requests").click()
    page.get_by_label("Headers").fill("X-Key: hunter2")
    expect(page.locator("pre")).to_contain_text("--script script.js")
    assert "hunter2" not in page.evaluate("JSON.stringify(sessionStorage)")
    press(page, "Preview the first URL")
    expect(page.locator("[aria-live] pre")).to_have_text("seen")
    press(page, "Start the job")
    expect_state(page, "finished")
    assert user.records()[0]["items"] == [{"n": 1}]

    press(page, "Reopen in the form")
    expect(page.get_by_text("are secret. Type them again.")).to_be_visible()
    expect(page.get_by_label("Script", exact=True)).to_have_value(SCRIPT)
    expect(page.get_by_label("Headers")).to_have_value("")
