"""The command, with `--stack`."""

import random
import signal
from pathlib import Path

from sites import Site
from stacks import READ_BUCKET, WRITE_BUCKET, Stack
from users import User, assert_one_true_record_a_page, eventually, finish


def files(folder: Path) -> dict[str, bytes]:
    return {f"/{file.name}": file.read_bytes() for file in folder.iterdir()}


def test_get_brings_the_files_down_and_prints_what_it_does_locally(user: User, site: Site) -> None:
    site.add_tree(5)
    # Three parts on S3.
    site.pages["/large.bin"] = random.Random(1).randbytes(17 << 20)
    get = ["get", *map(site.url, [*site.pages, "/absent"]), "-o", "out", "--rate", "0"]

    on_the_stack = user.run(*get, status=1)
    assert files((user.folder / "out").rename(user.folder / "first")) == site.pages
    locally = user.locally().run(*get, status=1)
    assert sorted(on_the_stack.stdout.splitlines()) == sorted(locally.stdout.splitlines())


def test_the_command_to_go_on_with_names_the_folder_and_the_stack(user: User, site: Site) -> None:
    site.add_tree(2)
    stopped = user.run("get", *map(site.url, site.pages), "-o", "out", "--max-pages", "1")
    assert f" -o {user.folder}/out --stack honeybee" in stopped.stderr.splitlines()[-1]


def test_lists_and_files_can_be_in_the_users_buckets(stack: Stack, user: User, site: Site) -> None:
    site.add_tree(6)
    site.pages["/large.bin"] = random.Random(2).randbytes(9 << 20)
    urls = list(map(site.url, site.pages))
    for name, part in (("a.txt", urls[:3]), ("b.txt", urls[3:])):
        stack.aws.client("s3").put_object(
            Bucket=READ_BUCKET, Key=f"in/{name}", Body="\n".join(part)
        )

    user.run(
        "get", "-i", f"s3://{READ_BUCKET}/in/", "-o", f"s3://{WRITE_BUCKET}/out", "--rate", "0"
    )
    expected = {f"out{path}": body for path, body in site.pages.items()}
    assert stack.objects("out/", WRITE_BUCKET) == expected
    assert user.run("cat", site.url()).stdout == site.pages["/0.html"].decode()


def test_a_local_hive_can_write_to_a_bucket(stack: Stack, user: User, site: Site) -> None:
    site.add_tree(1)
    laptop = user.but(**stack.aws.environment).locally()
    laptop.run("get", site.url(), "-o", f"s3://{WRITE_BUCKET}/laptop")
    assert stack.objects("laptop/", WRITE_BUCKET) == {"laptop/0.html": site.pages["/0.html"]}


def test_a_paused_job_goes_on_where_it_was(user: User, site: Site) -> None:
    site.add_tree(60)
    site.hold_after(20)
    job = user.detach("crawl", site.url(), "--rate", "0")
    site.wait_until_holding()
    user.run("pause", job)
    site.hold_after(None)
    assert user.status(job)["state"] == "paused"

    user.run("resume", job)
    assert_one_true_record_a_page(user.records(job), site)


def test_a_cancelled_job_accounts_for_every_url(user: User, site: Site) -> None:
    site.add_tree(200)
    job = user.detach("get", *map(site.url, site.pages), "--rate", "1", "--store", "none")
    eventually(lambda: site.requests)
    user.run("cancel", job)
    user.wait(job, "cancelled")

    records = user.records(job)
    assert sorted(record["seq"] for record in records) == list(range(200))
    assert {record.get("reason") for record in records} - {None} == {"cancelled"}


def test_retry_fetches_only_what_failed(user: User, site: Site) -> None:
    site.add_tree(4)
    user.run("get", *map(site.url, [*site.pages, "/late"]), "--rate", "0", status=1)
    site.pages["/late"] = b"here now"
    site.requests.clear()

    user.run("retry")
    assert set(site.hits()) == {"/late"}
    assert_one_true_record_a_page(user.records(), site)


def test_delete_leaves_nothing_of_a_job(stack: Stack, user: User, site: Site) -> None:
    site.add_tree(5)
    job = user.detach("crawl", site.url(), "--rate", "0", "--header", "X-Key: 1")
    user.wait(job)
    assert {key.split("/")[0] for key in stack.objects(job)} == {"work", "packs", "secrets"}

    user.run("delete", job)
    eventually(lambda: job not in stack.table())
    assert stack.objects(job) == {}


def test_ctrl_c_says_that_the_job_goes_on_and_it_does(user: User, site: Site) -> None:
    site.add_tree(10)
    site.hold_after(3)
    crawl = user.start("crawl", site.url(), "--rate", "0", "--name", "interrupted")
    site.wait_until_holding()
    crawl.send_signal(signal.SIGINT)
    assert "honeybee cancel" in finish(crawl, 130).stderr

    site.hold_after(None)
    user.wait("interrupted")
    assert_one_true_record_a_page(user.records("interrupted"), site)


def test_two_jobs_share_one_hosts_limits(user: User, site: Site) -> None:
    rate, each = 10, 25
    site.add_tree(2 * each)
    site.seconds_per_request = 0.15
    urls = list(map(site.url, site.pages))
    limits = ["--rate", str(rate), "--per-host", "2", "--store", "none"]
    for get in [user.start("get", *half, *limits) for half in (urls[:each], urls[each:])]:
        finish(get, 0)

    assert site.most_at_once <= 2
    # A busy machine can only lengthen the whole, but for the delay of the very first request.
    assert site.requests[-1].at - site.requests[0].at >= 0.8 * 2 * each / rate


def test_a_machine_with_the_workers_policy_runs_every_stage(
    stack: Stack, user: User, site: Site
) -> None:
    site.add_tree(10)
    stack.set_polling(False)
    worker = user.but(**stack.keys_for("WorkerPolicy")).start("work", "--idle-exit", "600")
    try:
        user.run("crawl", site.url(), "--rate", "0")
    finally:
        worker.kill()
        worker.communicate()
        stack.set_polling(True)
    assert_one_true_record_a_page(user.records(), site)


def test_a_crawl_is_told_where_the_stacks_limit_of_time_would_end_it(
    user: User, site: Site
) -> None:
    site.add_tree(1)
    warning = "after 24 hours, which at this rate is 864,000 pages of one host"
    assert warning in user.run("crawl", site.url()).stderr
    assert "The stack ends" not in user.run("crawl", site.url(), "--max-pages", "9").stderr
