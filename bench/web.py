"""The synthetic web: `web.py PORT [PEM]` serves it on a thousand loopback addresses, over TLS if
PEM holds a key and a certificate.

/tree/N/I    page I of N small pages that fan out by ten, with links back as on a real site
/chain/N/I   page I of N small pages that each link to the next
/slow/N/I    page I of this host's N: about 100 KB, after 200 ms, gzipped if the client allows,
             with a menu, links that fan out by ten, and three links to other hosts
"""

import asyncio
import random
import resource
import ssl
import struct
import sys
import zlib
from functools import reduce
from operator import xor
from typing import cast

HOSTS = [f"127.0.{1 + number // 250}.{1 + number % 250}" for number in range(1000)]
LATENCY = 0.2


def prose(size: int) -> bytes:
    """Markup that compresses about five to one, as real pages do."""
    dice = random.Random(1)
    words = ["".join(dice.choices("etaoinshrdlucm", k=dice.randint(2, 9))) for _ in range(2000)]
    weights = [1 / rank for rank in range(1, len(words) + 1)]
    text = ""
    while len(text) < size:
        sentence = " ".join(dice.choices(words, weights, k=14))
        text += f'<div class="row item-{dice.randrange(9)}"><p><span>{sentence}</span></p></div>\n'
    return text.encode()


def deflate(data: bytes, mode: int) -> bytes:
    compressor = zlib.compressobj(6, wbits=-15)
    return compressor.compress(data) + compressor.flush(mode)


SMALL, LARGE = prose(1_500), prose(98_000)
LARGE_DEFLATED = deflate(LARGE, zlib.Z_FINISH)
# A CRC is linear, so each bit of the CRC before LARGE flips a fixed set of bits in the one after.
LARGE_CRC = zlib.crc32(LARGE)
CRC_FLIPS = [zlib.crc32(LARGE, 1 << bit) ^ LARGE_CRC for bit in range(32)]


def gzipped(start: bytes) -> bytes:
    """`start + LARGE`, for the price of compressing `start`."""
    before = zlib.crc32(start)
    crc = reduce(xor, (CRC_FLIPS[bit] for bit in range(32) if before >> bit & 1), LARGE_CRC)
    trailer = struct.pack("<II", crc, len(start) + len(LARGE))
    header = b"\x1f\x8b\x08" + bytes(7)
    return header + deflate(start, zlib.Z_FULL_FLUSH) + LARGE_DEFLATED + trailer


def links(kind: str, pages: int, page: int, host: str, port: int) -> list[str]:
    if kind == "chain":
        return [str(page + 1)] if page + 1 < pages else []
    near = [*range(page * 10 + 1, page * 10 + 11), page // 10, page // 2, 0]
    if kind == "tree":
        return [str(number) for number in near if number < pages]
    dice = random.Random(f"{host}{page}")
    far = [f"//{other}:{port}/slow/{pages}/{page // 10}" for other in dice.sample(HOSTS, 3)]
    return [str(number) for number in [*near, *range(30)] if number < pages] + far


class Connection(asyncio.Protocol):
    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self.transport = cast(asyncio.Transport, transport)
        self.host, self.port = transport.get_extra_info("sockname")
        self.received = b""

    def data_received(self, data: bytes) -> None:
        *requests, self.received = (self.received + data).split(b"\r\n\r\n")
        for request in requests:
            self.answer(request.split(b" ", 2)[1].decode(), b"gzip" in request)

    def answer(self, path: str, takes_gzip: bool) -> None:
        if path.count("/") != 3:
            self.transport.write(b"HTTP/1.1 404 Not Found\r\nContent-Length: 0\r\n\r\n")
            return
        _, kind, pages, page = path.split("/")
        found = links(kind, int(pages), int(page), self.host, self.port)
        start = f"<title>{self.host}{path}</title>" + "".join(
            f'<a href="{to}">.</a>' for to in found
        )
        head = "HTTP/1.1 200 OK\r\nContent-Type: text/html\r\n"
        if kind != "slow":
            body = start.encode() + SMALL
        elif takes_gzip:
            body, head = gzipped(start.encode()), head + "Content-Encoding: gzip\r\n"
        else:
            body = start.encode() + LARGE
        reply = f"{head}Content-Length: {len(body)}\r\n\r\n".encode() + body
        if kind == "slow":
            asyncio.get_running_loop().call_later(LATENCY, self.send, reply)
        else:
            self.send(reply)

    def send(self, reply: bytes) -> None:
        if not self.transport.is_closing():
            self.transport.write(reply)


async def serve(port: int, pem: str | None = None) -> None:
    tls = None
    if pem:
        tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        tls.load_cert_chain(pem)
        # Python's own choice is P-384, which few sites use, and which is slow.
        tls.set_ecdh_curve("X25519")
    loop = asyncio.get_running_loop()
    await loop.create_server(Connection, HOSTS, port, ssl=tls)
    # The address that callers wait for is the last to open.
    await (await loop.create_server(Connection, "127.0.0.1", port)).serve_forever()


if __name__ == "__main__":
    # The server shares its cores with the program that is measured, so it should take little. The
    # benchmarks import this file too, and do not have uvloop.
    import uvloop

    most = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (min(most, 16384), most))
    uvloop.run(serve(int(sys.argv[1]), *sys.argv[2:]))
