"""A stack whose pages are fetched elsewhere: by portable Bees, and by `work`."""

import contextlib
import json
import signal
import subprocess
from collections.abc import Iterator
from dataclasses import replace

from sites import Site
from stacks import Stack
from users import Json, User, assert_one_true_record_a_page, eventually, finish

TOKEN = "a-token-of-some-length"
SCRIPTED = b"<script>document.title = 'From a ' + 'script'</script>"


@contextlib.contextmanager
def portable_bee(stack: Stack, user: User) -> Iterator[tuple[str, subprocess.Popen[str]]]:
    """A Bee that has no AWS credentials, and is in the stack's table for as long as it runs."""
    own = {"HONEYBEE_BEE_TOKEN": TOKEN, "HONEYBEE_ALLOW_PRIVATE": "1"}
    with replace(user, environment=own, hive=()).start("bee", "--listen", "127.0.0.1:0") as bee:
        try:
            assert bee.stderr
            url = bee.stderr.readline().removeprefix("Listening on ").strip() + "/"
            admin = user.but(**stack.keys_for("BeeAdminPolicy"), HONEYBEE_BEE_TOKEN=TOKEN)
            admin.run("bees", "add", url)
            try:
                yield url, bee
            finally:
                admin.run("bees", "remove", url)
        finally:
            bee.kill()


def bees(user: User) -> dict[str, Json]:
    return {bee["url"]: bee for bee in json.loads(user.run("bees", "list", "--json").stdout)}


def test_a_search_runs_through_two_bees_though_one_is_killed(
    stack: Stack, user: User, site: Site
) -> None:
    words, expected = ["ant", "bee", "cat", "dog"], set()
    for word in words:
        for page in (1, 2, 3):
            found = [f"https://{word}.test/{page}", f"https://popular.test/{page}"]
            links = "".join(f'<a href="{url}">.</a>' for url in [*found, "/about"])
            site.pages[f"/s.html?q={word}&p={page}"] = links.encode()
            expected.update(found)
    (user.folder / "words").write_text("\n".join(words))
    site.hold_after(6)

    with portable_bee(stack, user) as first, portable_bee(stack, user) as second:
        template = site.url("/s.html?q={q}&p={p}")
        job = user.detach("get", template, "--var", "q=@words", "--var", "p=1..3", "--rate", "0")
        site.wait_until_holding()
        (busy,) = (url for url, bee in bees(user).items() if bee["state"] == "active")
        dict([first, second])[busy].kill()
        site.hold_after(None)
        user.wait(job)
        after = bees(user)
        listed: object = user.call("GET", "/bees")
        assert listed == (200, list(after.values()))

    assert sorted(bee["state"] for bee in after.values()) == ["down", "idle"]
    assert sum(bee["requests"] for bee in after.values()) >= len(site.requests)
    assert_one_true_record_a_page(user.records(job), site)
    assert sorted(user.run("links", job, "--offsite").stdout.split()) == sorted(expected)


def test_a_caller_can_neither_add_a_bee_nor_remove_one(stack: Stack, user: User) -> None:
    with portable_bee(stack, user) as (url, _):
        caller = user.but(HONEYBEE_BEE_TOKEN=TOKEN)
        for action in ("add", "remove"):
            assert "BeeAdminPolicy" in caller.run("bees", action, url, status=1).stderr
        assert list(bees(user)) == [url]


def test_pages_are_rendered_only_while_a_worker_has_a_browser(
    stack: Stack, user: User, site: Site
) -> None:
    site.pages["/0.html"] = SCRIPTED
    assert "have no browser" in user.run("crawl", site.url(), "--render", status=2).stderr

    machine = user.but(**stack.keys_for("WorkerPolicy"))
    worker = machine.start("work", "--idle-exit", "600")
    try:
        crawl = ["crawl", site.url(), "--render", "--timeout", "150s"]
        eventually(lambda: user.start(*crawl).wait() == 0)
    finally:
        worker.send_signal(signal.SIGINT)
        finish(worker, 130)
    assert user.records()[0]["title"] == "From a script"


def test_a_recrawl_downloads_nothing_and_outlives_the_first(user: User, site: Site) -> None:
    site.add_tree(6)
    for store in ("warc", "files"):
        crawl = ["crawl", site.url(), "--rate", "0", "--store", store]
        first = user.detach(*crawl)
        user.wait(first)
        user.run(*crawl, "--since", first)
        user.run("delete", first)
        records = user.records()
        assert {(record["outcome"], record["status"]) for record in records} == {("unchanged", 304)}
        assert_one_true_record_a_page(records, site)
        assert user.run("cat", site.url("/5.html")).stdout.encode() == site.pages["/5.html"]
