"""The options for files, with `--stack`."""

import json

from sites import Site
from users import User

PIXEL = b"GIF89a\1\0\1\0\x80\0\0\0\0\0\0\0\0,\0\0\0\0\1\0\1\0\0\2\2D\1\0;"


def test_a_stack_judges_images_and_gives_them_as_shards(user: User, site: Site) -> None:
    site.pages |= {"/a.gif": PIXEL, "/b.gif": PIXEL[:-4]}
    (user.folder / "list.csv").write_text(
        f"url,text\n{site.url('/a.gif')},a\n{site.url('/b.gif')},b"
    )
    (user.folder / "logins").write_text("machine 127.0.0.1 login a password b")
    flags = ["--expect", "image", "--netrc=logins", "--limit-rate", "1MB", "--split", "2"]
    user.run("get", "-i", "list.csv", "--name", "gifs", "--max-failures", "1", *flags)
    assert {request.headers["Authorization"] for request in site.requests} == {"Basic YTpi"}

    (row,) = map(json.loads, user.run("results", "gifs", "--items").stdout.splitlines())
    assert (row["text"], row["row"], row["width"]) == ("a", 2, 1)
    user.run("export", "gifs", "--format", "webdataset", "--caption", "text", "-o", "shards")
    assert PIXEL in (user.folder / "shards/00000.tar").read_bytes()


def test_the_api_reads_nothing_of_its_own_machine(user: User, site: Site) -> None:
    for option in ({"proxy": "env"}, {"netrc": True}):
        status, problem = user.call("POST", "/jobs", {"urls": site.url()} | option)
        assert (status, "the API reads no" in problem["detail"]) == (400, True)
