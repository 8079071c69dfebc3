"""`--results`, as the stack writes them and as DuckDB reads them by the Athena recipe."""

import json
import re
import subprocess
from pathlib import Path
from typing import Any

import project
from receivers import SECRET, Receiver
from sites import Site
from stacks import READ_BUCKET, WRITE_BUCKET, Stack
from users import User, eventually

TABLE, _, QUERY, _ = (project.ROOT / "examples/athena.sql").read_text().split(";")
# DuckDB's names for what each of Athena's types reads.
TYPES = {
    "string": {"VARCHAR", "JSON"},
    "array<string>": {"VARCHAR[]"},
    "bigint": {"BIGINT"},
    "double": {"DOUBLE"},
    "date": {"DATE"},
    "boolean": {"BOOLEAN"},
    "timestamp": {"TIMESTAMP WITH TIME ZONE"},
}
RUN_SQL = """
import duckdb, json, sys
duckdb.sql("CREATE VIEW pages AS FROM read_parquet('*/*/*.parquet', hive_types_autocast = false)")
print(json.dumps(duckdb.sql(sys.argv[1]).fetchall()))
"""


def query(stack: Stack, prefix: str, folder: Path, sql: str) -> Any:
    for key, body in stack.objects(f"{prefix}/", WRITE_BUCKET).items():
        (folder / key).parent.mkdir(parents=True, exist_ok=True)
        (folder / key).write_bytes(body)
    python = project.ROOT / ".tools/data/bin/python"
    return json.loads(subprocess.check_output([python, "-c", RUN_SQL, sql], cwd=folder / prefix))


def test_the_athena_recipe_reads_each_record_of_each_job_once(
    stack: Stack, user: User, site: Site, receiver: Receiver
) -> None:
    site.add_tree(6)
    missing = site.pages.pop("/5.html")
    recipe = (project.ROOT / "examples/athena.toml").read_text()
    recipe = recipe.replace("https://example.com/", site.url()).replace("my-files", WRITE_BUCKET)
    (user.folder / "job.toml").write_text(f"rate = 0\nwebhook = '{receiver.url}'\n{recipe}")
    first = user.but(HONEYBEE_WEBHOOK_SECRET=SECRET).detach("run", "job.toml")
    [told] = eventually(lambda: receiver.statuses)
    user.run("schedules", "stop", "pages")
    day, size = told["created_at"][:10], sum(map(len, site.pages.values()))
    assert told["results"] == f"s3://{WRITE_BUCKET}/pages/day={day}/job={first}"
    assert query(stack, "pages", user.folder, QUERY) == [[day, first, 6, 1, size]]

    described = query(stack, "pages", user.folder, "DESCRIBE pages")
    declared = re.findall(r"`(\w+)` ([\w<>]+)", TABLE)
    assert [name for name, _ in declared] == [column[0] for column in described]
    for (name, athena), column in zip(declared, described, strict=True):
        assert column[1] in TYPES[athena], name

    site.pages["/5.html"] = missing
    assert told["results"] in user.run("retry", first).stderr
    job = {"kind": "crawl", "urls": [site.url()], "rate": 0, "max_pages": 2}
    second = user.call("POST", "/jobs", job | {"results": f"s3://{WRITE_BUCKET}/pages/"})[1]
    assert second["results"] is None
    assert user.wait(second["id"])["counts"]["skipped"] > 0
    user.run("resume", second["id"], "--max-pages", "10")
    runs = [row[1:] for row in query(stack, "pages", user.folder, QUERY)]
    assert runs == [[job, 6, 0, size + len(missing)] for job in (first, second["id"])]


def test_a_place_that_the_stack_may_not_write_costs_no_request(user: User, site: Site) -> None:
    site.add_tree(1)
    paused = user.run("crawl", site.url(), "--results", f"s3://{READ_BUCKET}/out", status=1)
    assert "is paused" in paused.stderr
    assert "WriteBuckets" in paused.stderr
    assert "s3://BUCKET" in user.run("crawl", site.url(), "--results", "out", status=2).stderr
    assert site.requests == []


def test_a_local_hive_writes_results_to_a_bucket(stack: Stack, site: Site, tmp_path: Path) -> None:
    site.add_tree(3)
    owner = User(stack.aws.environment, tmp_path, ("--hive", "hive"))
    owner.run("crawl", site.url(), "--results", f"s3://{WRITE_BUCKET}/laptop", "--max-pages", "1")
    owner.run("resume", "--max-pages", "3")
    found = query(stack, "laptop", tmp_path, "SELECT url, outcome FROM pages ORDER BY url")
    assert found == [[site.url(path), "fetched"] for path in sorted(site.pages)]
