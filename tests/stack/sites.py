"""Web sites on loopback for a stack to crawl."""

import contextlib
import threading
import time
import zlib
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

# It only turns a hang into a failure.
PATIENCE_SECONDS = 600
TYPES = {
    ".html": "text/html",
    ".css": "text/css",
    ".js": "text/javascript",
    ".svg": "image/svg+xml",
}


@dataclass(frozen=True)
class Request:
    path: str
    headers: Message
    at: float


class Site:
    """Serves `pages` by path, notes every request, and can hold requests back."""

    def __init__(self, origin: str) -> None:
        self.origin = origin
        self.pages: dict[str, bytes] = {}
        self.requests: list[Request] = []
        self.seconds_per_request = 0.0
        # By a request's number, from one: how many must have come before it is answered.
        self.waits_for: dict[int, int] = {}
        self.most_at_once = 0
        self._at_once = 0
        self._hold_after: int | None = None
        self._changed = threading.Condition()

    def url(self, path: str = "/0.html") -> str:
        return self.origin + path

    def add_folder(self, folder: Path) -> None:
        self.pages |= {f"/{file.name}": file.read_bytes() for file in folder.iterdir()}

    def add_tree(self, count: int) -> None:
        """Pages from /0.html on, each linking to three more."""
        for page in range(count):
            children = range(3 * page + 1, min(3 * page + 4, count))
            links = "".join(f'<a href="{child}.html">{child}</a>' for child in children)
            self.pages[f"/{page}.html"] = f"<title>Page {page}</title>{links}".encode()

    def hits(self) -> Counter[str]:
        return Counter(request.path for request in self.requests if request.path != "/robots.txt")

    def hold_after(self, requests: int | None) -> None:
        """Answers that many requests in all and keeps the rest waiting; `None` lets all go."""
        with self._changed:
            self._hold_after = requests
            self._changed.notify_all()

    def wait_until_holding(self) -> None:
        with self._changed:
            assert self._changed.wait_for(self._is_holding, PATIENCE_SECONDS), "no request came"

    def _is_holding(self) -> bool:
        return self._hold_after is not None and len(self.requests) > self._hold_after

    def answer(self, path: str, headers: Message) -> bytes | None:
        with self._changed:
            self.requests.append(Request(path, headers, time.monotonic()))
            self._at_once += 1
            self.most_at_once = max(self.most_at_once, self._at_once)
            self._changed.notify_all()
            awaited = self.waits_for.get(len(self.requests), 0)
            self._changed.wait_for(lambda: len(self.requests) >= awaited and not self._is_holding())
        time.sleep(self.seconds_per_request)
        with self._changed:
            self._at_once -= 1
        return self.pages.get(path)


def handler(answer: Callable[[str, Message], bytes | None]) -> type[BaseHTTPRequestHandler]:
    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"
        disable_nagle_algorithm = True

        def handle(self) -> None:
            # Tests kill their clients.
            with contextlib.suppress(ConnectionError):
                super().handle()

        def do_GET(self) -> None:
            body = answer(self.path, self.headers)
            kind = TYPES.get(Path(self.path.partition("?")[0]).suffix, "application/octet-stream")
            checksum = zlib.crc32(body or b"")
            tag = f'"{checksum}"'
            if self.headers["If-None-Match"] == tag:
                self.send_response(304)
                self.end_headers()
                return
            self.send_response(404 if body is None else 200)
            self.send_header("ETag", tag)
            self.send_header("Content-Type", kind)
            self.send_header("Content-Length", str(len(body or b"")))
            self.end_headers()
            self.wfile.write(body or b"")

        def do_POST(self) -> None:
            """Answers with the JSON that the site has under `PATH BODY`."""
            sent = self.rfile.read(int(self.headers["Content-Length"])).decode()
            body = answer(f"{self.path} {sent}", self.headers)
            self.send_response(404 if body is None else 200)
            self.send_header("Content-Type", "application/json")
            self.send_header("Content-Length", str(len(body or b"")))
            self.end_headers()
            self.wfile.write(body or b"")

        def log_message(self, *_arguments: object) -> None:
            pass

    return Handler


class Server(ThreadingHTTPServer):
    # A Bee opens hundreds of connections at once. One that finds the backlog full waits seconds.
    request_queue_size = 1024


@contextlib.contextmanager
def serve() -> Iterator[Site]:
    answer = handler(lambda path, headers: site.answer(path, headers))
    with Server(("127.0.0.1", 0), answer) as server:
        site = Site(f"http://127.0.0.1:{server.server_port}")
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        try:
            yield site
        finally:
            site.hold_after(None)
            server.shutdown()
