"""`honeybee mcp` with the official client, and `honeybee read`."""

import asyncio
import json
from collections.abc import Awaitable, Callable
from typing import Any

from mcp import ClientSession, StdioServerParameters, stdio_client

import project
from sites import Site
from users import User

Call = Callable[..., Awaitable[Any]]


def as_an_agent(user: User, act: Callable[[Call], Awaitable[None]]) -> None:
    """A call returns its reply's JSON, or the text of its error."""
    program = str(project.binaries() / "honeybee")
    server = StdioServerParameters(
        command=program, args=["mcp", *user.hive], env=user.environment, cwd=user.folder
    )

    async def run() -> None:
        async with stdio_client(server) as streams, ClientSession(*streams) as session:

            async def call(tool: str, **arguments: Any) -> Any:
                result: Any = await session.call_tool(tool, arguments)
                text = result.content[0].text
                assert len(text) < 25_000
                return text if result.is_error else json.loads(text)

            await session.initialize()
            tools = {tool.name for tool in (await session.list_tools()).tools if tool.description}
            assert tools == {"read", "map", "crawl", "status", "results", "search"}
            await act(call)

    asyncio.run(run())


def test_an_agent_reads_maps_crawls_and_searches(user: User, site: Site) -> None:
    home, long = site.url("/docs/index.html"), site.url("/docs/long.html")
    whole = user.run("read", long)
    assert whole.stdout.startswith("# Long\n\nBees keep")
    assert (whole.stderr, list(user.folder.iterdir())) == ("", [])
    assert "404" in user.run("read", site.url("/docs/gone.html"), status=1).stderr

    async def act(call: Call) -> None:
        parts = [await call("read", url=long)]
        while offset := parts[-1].get("next_offset"):
            parts.append(await call("read", url=long, offset=offset))
        assert len(parts) == 3
        assert "".join(part["markdown"] for part in parts).strip() == whole.stdout.strip()

        mapped = (await call("map", url=home))["pages"]
        assert {page.get("title") for page in mapped} == {"Home", "Long", "Hidden", None}

        job = (await call("crawl", url=home))["job"]
        while (status := await call("status", job=job, wait_seconds=50))["state"] != "finished":
            pass
        assert status["fetched"] == 2
        assert "404" in str(status["notes"])
        [hit] = (await call("search", job=job, query="CAFE six"))["pages"]
        assert (hit["url"], hit["line"]) == (long, "The Café shuts at six.")
        asked = len(site.requests)
        assert (await call("read", url=long, job=job))["markdown"] == parts[0]["markdown"]
        assert len(site.requests) == asked

    as_an_agent(user.but(HONEYBEE_ALLOW_PRIVATE="1"), act)


def test_a_long_list_comes_in_pages_with_each_url_once(user: User, site: Site) -> None:
    site.pages = {}
    site.add_tree(600)
    user.run("crawl", site.url(), "--rate", "0", "--name", "tree")

    async def act(call: Call) -> None:
        replies = [await call("results", job="tree")]
        while cursor := replies[-1].get("cursor"):
            replies.append(await call("results", job="tree", cursor=cursor))
        urls = [page["url"] for reply in replies for page in reply["pages"]]
        assert len(replies) > 1
        assert sorted(urls) == sorted(map(site.url, site.pages))

    as_an_agent(user, act)


def test_an_agent_reaches_no_private_address_and_no_file(user: User, site: Site) -> None:
    (user.folder / "secret").write_text("mine")

    async def act(call: Call) -> None:
        assert "private" in await call("read", url=site.url("/shop.html"))
        assert "private" in str(await call("map", url=site.url("/shop.html")))
        assert "http" in await call("read", url=(user.folder / "secret").as_uri())
        assert "from 1 to 10000" in await call("crawl", url=site.url(), max_pages=10**6)
        await call("crawl", url=site.url("/shop.html"))

    as_an_agent(user, act)
    # Nor does a job that another process carries on.
    user.run("work", "--idle-exit", "0.1")
    assert ([it["reason"] for it in user.records()], site.requests) == (["private_address"], [])
