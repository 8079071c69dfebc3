"""The HTTP API, through API Gateway."""

import json
import os
from pathlib import Path

from sites import Site
from stacks import Stack
from users import Json, User, assert_one_true_record_a_page, curl, eventually
from weather import Weather

MANUAL = Path(os.environ.get("HONEYBEE_TEST_MANUAL", "/usr/share/doc/postgresql-doc-15/html"))


def all_records(user: User, job: str) -> list[Json]:
    """Follows the cursor until the job has ended and all is read."""
    records: list[Json] = []
    query = ""

    def read_on() -> bool:
        nonlocal query
        status, page = user.call("GET", f"/jobs/{job}/results{query}")
        assert status == 200, page
        records.extend(page["records"])
        query = f"?cursor={page['next']}"
        return page["next"] is None

    eventually(read_on)
    return records


def comparable(records: list[Json]) -> list[Json]:
    """Without what depends on the time, or on the order in which pages happened to come."""
    chance = {"fetched_at", "response_ms", "warc", "parent", "depth"}
    kept = ({key: value for key, value in r.items() if key not in chance} for r in records)
    return sorted(kept, key=lambda record: record["url"])


def test_one_signed_call_crawls_the_manual_in_bad_weather_as_a_laptop_does(
    stack: Stack, user: User, site: Site
) -> None:
    site.add_folder(MANUAL)
    start = site.url("/index.html")
    # With this seed, each kind of trouble comes within the first few calls.
    with stack.aws.under(Weather(seed=6, throttling=0.2, conflicts=0.3)) as met:
        status, job = user.call("POST", "/jobs", {"kind": "crawl", "urls": [start], "rate": 0})
        assert status == 201, job
        laptop = user.locally()
        laptop.run("crawl", start, "--rate", "0")
        records = all_records(user, job["id"])

    assert met.keys() >= {f"throttled {service}" for service in ("dynamodb", "s3", "sqs")}
    assert met.keys() >= {"conflicted PutItem", "conflicted TransactWriteItems"}
    assert comparable(records) == comparable(laptop.records())
    site.pages = {path: body for path, body in site.pages.items() if path.endswith(".html")}
    assert_one_true_record_a_page([r for r in records if r["outcome"] == "fetched"], site)
    assert user.call("GET", f"/jobs/{job['id']}") == (200, user.status(job["id"]))
    assert user.run("cat", start, "--job", job["id"]).stdout == site.pages["/index.html"].decode()


def test_an_unsigned_call_is_refused(user: User) -> None:
    assert curl("GET", f"{user.api}/jobs")[0] == 403
    assert user.call("GET", "/jobs")[0] == 200


def test_a_misspelt_key_is_refused_by_name(user: User, site: Site) -> None:
    status, problem = user.call("POST", "/jobs", {"urls": [site.url()], "rait": 1})
    assert 400 <= status < 500
    assert "rait" in json.dumps(problem)


def test_a_list_goes_through_an_upload(user: User, site: Site) -> None:
    site.add_tree(20)
    upload = user.upload("\n".join(map(site.url, site.pages)))
    status, job = user.call("POST", "/jobs", {"input": upload, "rate": 0})
    assert status == 201, job
    assert_one_true_record_a_page(all_records(user, job["id"]), site)


def test_a_job_is_steered_through_the_api(stack: Stack, user: User, site: Site) -> None:
    site.add_tree(40)
    site.hold_after(10)
    job = user.call("POST", "/jobs", {"kind": "crawl", "urls": [site.url()], "rate": 0})[1]["id"]
    site.wait_until_holding()
    assert user.call("POST", f"/jobs/{job}/pause")[1]["state"] == "paused"
    assert user.call("POST", f"/jobs/{job}/resume")[1]["state"] == "running"
    assert user.call("POST", f"/jobs/{job}/cancel")[0] < 300
    site.hold_after(None)
    user.wait(job, "cancelled")

    assert user.call("DELETE", f"/jobs/{job}")[0] < 300
    eventually(lambda: user.call("GET", f"/jobs/{job}")[0] == 404)
    assert stack.objects(job) == {}
