"""`--detail`, `--key`, `--keep` and a price watch, with `--stack`."""

import json

from receivers import SECRET, Receiver
from sites import Site
from users import Json, User, eventually


def listing(prices: dict[str, str], more: str = "") -> bytes:
    items = (f"<li><a href=p-{sku}.html>{sku}</a> <i>{n}</i></li>" for sku, n in prices.items())
    return ("".join(items) + more).encode()


def rows(user: User, *arguments: str, status: int = 0) -> list[Json]:
    return [json.loads(line) for line in user.run(*arguments, status=status).stdout.splitlines()]


def test_a_shop_is_joined_with_its_details_and_watched_by_key(
    user: User, site: Site, receiver: Receiver
) -> None:
    onward = "<a class=next href=1.html>Next</a>"
    site.pages |= {
        "/0.html": listing({"pen": "2", "ink": "3"}, onward),
        "/1.html": listing({"cap": "1"}),
        "/p-pen.html": b"<h1>10</h1>" + listing({"related": "0"}),
        "/p-ink.html": b"<h1>20</h1>",
    }
    crawl = ["crawl", site.url("/0.html"), "--rate", "0", "--name", "prices", "--since", "prices"]
    crawl += ["--next", "a.next", "--each", "li", "--field", "sku=a", "--field", "price=i"]
    crawl += ["--detail", "a", "--detail-field", "kg=h1", "--key", "sku", "--compare", "fields"]
    crawl += ["--webhook", receiver.url, "--webhook-secret", SECRET, "--webhook-on", "change"]
    user.run(*crawl)
    items = rows(user, "results", "prices", "--items")
    assert {row["sku"]: (row["kg"], row["detail_error"]) for row in items} == {
        "pen": ("10", None),
        "ink": ("20", None),
        "cap": (None, "http_status 404"),
    }

    # Only `diff` can tell that a move is no change, so here the register function runs it.
    site.pages["/0.html"] = listing({"pen": "2"}, onward)
    site.pages["/1.html"] = listing({"ink": "3", "cap": "1"})
    user.run(*crawl)
    assert user.status("prices")["webhook"]["state"] == "not_needed"
    assert rows(user, "diff", "prices~1", "prices", "--exit-code") == []

    site.pages["/1.html"] = listing({"ink": "4", "cap": "1"})
    user.run(*crawl)
    [ink] = rows(user, "diff", "prices~1", "prices", "--exit-code", status=1)
    assert (ink["key"], ink["old"]["price"], ink["new"]["price"]) == ("ink", "3", "4")
    eventually(lambda: receiver.statuses)
    [called] = receiver.statuses
    assert (called["id"], called["webhook"]["cause"]) == (user.status("prices")["id"], "change")


def test_only_what_matches_is_stored(user: User, site: Site) -> None:
    site.pages |= {"/0.html": listing({"pen": "2"}), "/p-pen.html": b"<h1>Pen</h1>"}
    user.run("crawl", site.url("/0.html"), "--name", "some", "--keep", "/p-")
    assert user.status("some")["counts"]["not_kept"] == 1
    user.run("export", "some", "--format", "files", "-o", "files")
    assert [file.name for file in user.folder.glob("files/*/*")] == ["p-pen.html"]
