"""The other end of a webhook."""

import json
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from users import Json

SECRET = "whsec_YSBzZWNyZXQgdGhhdCBvbmx5IHRoZSB0d28gZW5kcyBrbm93"


class Receiver(ThreadingHTTPServer):
    """Refuses the first call of all, and keeps the status that each of the others tells of."""

    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), Hook)
        self.url = f"http://127.0.0.1:{self.server_port}/hunter2"
        self.has_refused = False
        self.statuses: list[Json] = []


class Hook(BaseHTTPRequestHandler):
    server: Receiver

    def do_POST(self) -> None:
        payload = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if self.server.has_refused:
            self.server.statuses.append(payload["data"])
        self.send_response_only(204 if self.server.has_refused else 503)
        self.server.has_refused = True
        self.end_headers()
