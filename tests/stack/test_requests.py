"""Requests with a body, and paging by a cursor, with `--stack`."""

import gzip
import json

from sites import Site
from users import User


def test_a_json_search_is_paged_to_its_end_and_archived(user: User, site: Site) -> None:
    bodies = ['{"q":"oak"}', '{"q":"oak","after":1}', '{"q":"oak","after":2}']
    for page, body in enumerate(bodies):
        answer = {"page": page, "next": page + 1 if page < 2 else None}
        site.pages[f"/search {body}"] = json.dumps(answer).encode()
    request = ["--body", '{"q":"{q}"}', "--var", "q=oak", "--cursor", "after=json:$.next"]
    options = ["--name", "search", "--rate", "0", "--field", "page=json:$.page"]
    user.run("crawl", site.url("/search"), *request, *options)

    assert site.hits() == {f"/search {body}": 1 for body in bodies}
    records = map(json.loads, user.run("results", "search").stdout.splitlines())
    pages = {record["request"]["body"]: record["fields"]["page"] for record in records}
    assert pages == {body: page for page, body in enumerate(bodies)}

    user.run("export", "search", "-o", "search.warc.gz")
    archive = gzip.decompress((user.folder / "search.warc.gz").read_bytes()).decode()
    assert archive.count("WARC-Type: request") == len(bodies)
    assert all(body in archive for body in bodies)
