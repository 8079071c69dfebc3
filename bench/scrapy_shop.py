"""Scrapy on the shop: `scrapy runspider scrapy_shop.py -a 'starts=URL URL' -o items.jsonl`."""

from collections.abc import Iterator
from typing import Any

import scrapy

import scrapy_peer


class Shop(scrapy.Spider):  # type: ignore[misc]
    name = "shop"
    custom_settings = scrapy_peer.Peer.custom_settings

    def __init__(self, starts: str) -> None:
        super().__init__(start_urls=starts.split())

    def parse(self, response: Any) -> Iterator[Any]:
        for product in response.css("li.product"):
            # One query for both of the link's fields, as the script makes.
            link = product.css("h2 a")[0].root
            yield {
                "name": link.text,
                "sku": product.attrib["data-sku"],
                "price": float(product.attrib["data-price"]),
                "link": response.urljoin(link.get("href")),
            }
        yield from response.follow_all(css="a.next")
