"""Scrapy as a crawler to files: `scrapy runspider scrapy_peer.py -a start=URL -a folder=DIR`."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, ClassVar
from urllib.parse import urldefrag, urljoin

import scrapy


class Peer(scrapy.Spider):  # type: ignore[misc]
    name = "peer"
    custom_settings: ClassVar[dict[str, Any]] = {
        "CONCURRENT_REQUESTS": 16,
        "CONCURRENT_REQUESTS_PER_DOMAIN": 16,
        "COOKIES_ENABLED": False,
        "DOWNLOAD_DELAY": 0,
        "LOG_LEVEL": "ERROR",
        "TELNETCONSOLE_ENABLED": False,
    }

    def __init__(self, start: str, folder: str) -> None:
        super().__init__(start_urls=[start])
        self.folder = Path(folder)
        self.scope = urljoin(start, ".")
        # A set of its own is far cheaper than a request for each link and Scrapy's filter.
        self.seen = {start}

    def parse(self, response: Any) -> Iterator[Any]:
        path = self.folder / response.url.removeprefix("http://")
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(response.body)
        if not isinstance(response, scrapy.http.HtmlResponse):
            return
        for href in {href.partition("#")[0] for href in response.selector.root.xpath("//a/@href")}:
            url = urldefrag(urljoin(response.url, href)).url
            if url.startswith(self.scope) and url not in self.seen:
                self.seen.add(url)
                yield scrapy.Request(url, dont_filter=True)
