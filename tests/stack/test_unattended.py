"""`--every` and `--webhook` on a stack.

Scheduler works to the minute, so these tests read a timer back and invoke its target with its input
themselves, with the time filled in as Scheduler would.
"""

import json
from datetime import datetime

from receivers import SECRET, Receiver
from sites import Site
from stacks import Stack
from users import User, assert_one_true_record_a_page, eventually


def test_a_tick_starts_one_run_that_has_the_schedules_secrets(
    stack: Stack, user: User, site: Site, receiver: Receiver
) -> None:
    site.add_tree(1)
    options = ["--name", "hourly", "--every", "1h", "-H", "X-Key: k", "--webhook", receiver.url]
    first = user.but(HONEYBEE_WEBHOOK_SECRET=SECRET).detach("crawl", site.url(), *options)
    eventually(lambda: receiver.statuses)
    [schedule], [timer] = json.loads(user.run("schedules", "--json").stdout), stack.timers()
    late_by = timer["StartDate"] - datetime.fromisoformat(schedule["next_at"])
    assert abs(late_by.total_seconds()) < 1

    stack.tick(timer)
    eventually(lambda: receiver.statuses[1:])
    stack.tick(timer)
    [moved] = stack.timers()
    assert round((moved["StartDate"] - timer["StartDate"]).total_seconds()) == 3600
    assert [listed["runs"] for listed in json.loads(user.run("schedules", "--json").stdout)] == [2]
    second = receiver.statuses[1]
    assert (second["name"], second["state"], second["since"]) == ("hourly", "finished", first)
    assert [r.headers["X-Key"] for r in site.requests if r.path == "/0.html"] == ["k", "k"]
    assert "hunter2" not in stack.table() + stack.aws.log.read_text(errors="replace")

    user.run("schedules", "stop", "hourly")
    stack.tick(moved)
    assert (stack.timers(), stack.objects(schedule["id"])) == ([], {})
    assert user.status("hourly")["id"] == second["id"]


def test_the_api_makes_and_stops_a_schedule(stack: Stack, user: User, site: Site) -> None:
    site.add_tree(1)
    job = {"kind": "crawl", "urls": [site.url()], "every": "30s"}
    assert "once a minute" in user.call("POST", "/jobs", job)[1]["detail"]
    first = user.call("POST", "/jobs", job | {"every": "0 6 1 1 *"})[1]
    assert [timer["Name"] for timer in stack.timers()] == [first["schedule"]]

    assert user.call("DELETE", f"/schedules/{first['schedule']}")[0] == 204
    assert stack.timers() == []
    assert user.wait(first["id"])["counts"]["fetched"] == 1
    assert stack.objects(first["schedule"]) == {}


def test_a_run_goes_on_under_a_higher_limit_and_a_later_run_deletes_it(
    stack: Stack, user: User, site: Site
) -> None:
    site.add_tree(6)
    crawl = ["crawl", site.url(), "--rate", "0", "--name", "kept", "--keep-runs", "1"]
    user.run(*crawl, "--max-pages", "2")
    first = user.status("kept")["id"]
    assert user.call("POST", f"/jobs/{first}/resume", {"max_pages": 4})[0] == 200
    assert user.wait(first)["counts"]["fetched"] == 4
    user.run("resume", first, "--max-pages", "6")
    assert_one_true_record_a_page(user.records(first), site)

    user.run(*crawl, "--since", "kept")
    eventually(lambda: f"lanes/{first}" not in stack.table())
    assert not stack.objects(f"/{first}/")
    user.run("status", first, status=2)
