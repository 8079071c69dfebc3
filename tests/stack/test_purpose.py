"""`--purpose`, with `--stack`."""

import json

from sites import Site
from users import User


def test_a_stack_keeps_nothing_that_owners_refuse(user: User, site: Site) -> None:
    refused = ["robots", "tdmrep", "meta"]
    links = "".join(f"<a href={name}.html>{name}</a>" for name in [*refused, "open"])
    site.pages |= {
        "/robots.txt": b"User-agent: *\nContent-Signal: /robots.html ai-train=no",
        "/.well-known/tdmrep.json": b'[{"location": "/tdmrep.html", "tdm-reservation": 1}]',
        "/0.html": links.encode(),
        "/robots.html": b"<h1>Secret</h1>",
        "/tdmrep.html": b"<h1>Secret</h1>",
        "/meta.html": b"<meta name=robots content=noai><h1>Secret</h1>",
        "/open.html": b"<meta name=tdm-reservation content=0><h1>Open</h1>",
    }
    flags = ["--rate", "0", "--markdown", "--robots", "ignore", "--purpose", "ai-train"]
    user.run("crawl", site.url(), "--name", "purpose", *flags)

    results = user.run("results", "purpose").stdout
    records = {record["url"]: record for record in map(json.loads, results.splitlines())}
    opted_out = {url for url, record in records.items() if record.get("reason") == "opted_out"}
    assert opted_out == {site.url(f"/{name}.html") for name in refused}
    assert "Secret" not in results
    assert records[site.url("/open.html")]["usage"] == {"ai-train": True, "ai-input": True}
    assert (site.hits()["/.well-known/tdmrep.json"], site.hits()["/robots.html"]) == (1, 0)

    user.run("export", "purpose", "--format", "files", "-o", "kept")
    assert {file.name for file in user.folder.glob("kept/*/*")} == {"0.html", "open.html"}
