"""Jobs that meet Lambda's and API Gateway's limits: on descriptors, replies and time."""

import contextlib
import hashlib
import json
from collections.abc import Iterator

from sites import Site
from stacks import Stack
from users import Json, User, eventually
from weather import Weather


@contextlib.contextmanager
def large_bee(stack: Stack) -> Iterator[None]:
    """A Bee of one whole processor, whose memory no longer bounds its sockets."""
    functions, bee = stack.aws.client("lambda"), {"FunctionName": f"{stack.name}-bee"}
    usual = functions.get_function_configuration(**bee)["Environment"]["Variables"]
    large = usual | {"HONEYBEE_MEMORY_MB": "1769", "HONEYBEE_SLICE_SECONDS": "600"}
    functions.update_function_configuration(**bee, Environment={"Variables": large})
    try:
        yield
    finally:
        functions.update_function_configuration(**bee, Environment={"Variables": usual})


def test_a_bee_saves_files_from_1000_hosts_within_its_descriptors(
    stack: Stack, user: User, site: Site
) -> None:
    site.pages = {f"/{n}": b"%d" % n for n in range(1000)}
    urls = (site.url(f"/{n}").replace("127.0.0.1", f"host{n}.localhost") for n in range(1000))
    (user.folder / "urls").write_text("\n".join(urls))
    options = ["--lanes", "1", "--robots", "ignore", "--timeout", "10m", "--store", "files"]
    logged = stack.aws.log.stat().st_size
    # 300 answers come at once, and each wants a connection to S3. The next 280 hosts keep their
    # sockets to the end, while the rest fill the idle pools.
    site.waits_for = {n: 300 if n <= 300 else 1000 for n in range(1, 581)}
    with large_bee(stack), stack.aws.under(Weather(latency=(0.3, 0.3), throttling=0, conflicts=0)):
        job = user.detach("get", "-i", "urls", *options)
        user.wait(job)

    assert [(r["outcome"], r["attempts"]) for r in user.records(job)] == [("fetched", 1)] * 1000
    log = stack.aws.log.read_bytes()[logged:].decode(errors="replace")
    assert '"Fetched"' in log
    assert "file descriptor" not in log
    assert "open files" not in log


def whole_records(user: User, job: str) -> list[Json]:
    records: list[Json] = []
    cursor = ""
    while cursor is not None:
        status, page = user.call("GET", f"/jobs/{job}/results?cursor={cursor}")
        assert status == 200, page
        if "parts" in page:
            [cut] = page["records"]
            whole = json.loads(b"".join(map(user.download, page["parts"])))
            assert cut.pop("scrape_truncated")
            assert {"url", "sha256"} <= cut.keys()
            assert cut.items() < whole.items()
            page["records"] = [whole]
        records += page["records"]
        cursor = page["next"]
    return records


def test_every_record_is_reached_though_a_reply_holds_6_mib(user: User, site: Site) -> None:
    # The first two give under 6 MiB of JSON together, and over it once Lambda has escaped that.
    texts = ['"' * 200_000, '"' * 650_000, f"<p>{'bée ' * 1000}</p>" * 670, "small"]
    site.pages = {f"/{n}.html": f"<main>{text}</main>".encode() for n, text in enumerate(texts)}
    options = ["--markdown", "--field", "text=main", "--store", "none", "--per-host", "1"]
    job = user.detach("get", *map(site.url, site.pages), *options, "--rate", "0")
    user.wait(job)

    records = whole_records(user, job)
    assert records == user.records(job)
    assert len(records) == len(texts)
    assert max(len(json.dumps(r, ensure_ascii=False).encode()) for r in records) > 6 << 20


def test_a_list_of_jobs_that_is_too_large_is_refused_with_its_cure(
    stack: Stack, user: User, site: Site
) -> None:
    site.add_tree(1)
    job = user.detach("get", site.url(), "--store", "none")
    user.wait(job)
    table, name = stack.aws.client("dynamodb"), {"TableName": stack.outputs["Table"]}
    item = table.get_item(**name, Key={"pk": {"S": "jobs"}, "sk": {"S": job}})["Item"]
    # Ten jobs of the largest size stand for a thousand with many selectors.
    body = json.loads(item["body"]["S"])
    body["value"]["unmatched"] = ['"' * 180_000]
    keys = [{"pk": {"S": "jobs"}, "sk": {"S": f"{job}{n}"}} for n in range(10)]
    try:
        for key in keys:
            table.put_item(**name, Item=item | key | {"body": {"S": json.dumps(body)}})
        status, problem = user.call("GET", "/jobs")
        assert (status, "a lower limit" in problem["detail"]) == (400, True)
        assert user.call("GET", "/jobs?limit=3")[0] == 200
    finally:
        for key in keys:
            table.delete_item(**name, Key=key)


def test_a_schedules_upload_is_copied_by_a_step_even_of_a_cancelled_run(
    stack: Stack, user: User, site: Site
) -> None:
    upload = user.upload(site.url())
    upload_key = "uploads/" + hashlib.sha256(upload.removeprefix("upload:").encode()).hexdigest()
    assert stack.objects(upload_key)
    stack.set_polling(False)
    try:
        status, run = user.call("POST", "/jobs", {"input": upload, "every": "1d"})
        assert status == 201, run
        copy = f"lists/{run['schedule']}/copy-of-"
        assert not stack.objects(copy)
        user.call("POST", f"/jobs/{run['id']}/cancel")
    finally:
        stack.set_polling(True)

    eventually(lambda: upload_key not in stack.objects(upload_key))
    assert list(stack.objects(copy).values()) == [site.url().encode()]
    assert user.call("DELETE", f"/schedules/{run['schedule']}")[0] == 204
    eventually(lambda: not stack.objects(run["schedule"]))
