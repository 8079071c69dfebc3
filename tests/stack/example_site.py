"""What the manual calls example.com: a shop, a manual, an API and a login, in one."""

import contextlib
import io
import json
import threading
from collections.abc import Iterator
from http.server import BaseHTTPRequestHandler
from urllib.parse import parse_qs, urlsplit

import project
from sites import Server

PICTURE = (project.ROOT / "docs/page.png").read_bytes()
LOGIN = """<form method=post action=/session><input name=username>
    <input name=password type=password><button>Log in</button></form>"""
# Every page has all that any selector of the manual looks for.
PAGE = """<!doctype html><html lang=en><title>Oak table</title><h1>Oak table</h1>
    <div class=post><p>A table of oak, which seats six and is oiled by hand.</p>
    <p class=share>Share<figure>A table</figure></div>
    <ul><li class=product data-sku=A17 data-price=1207.5><h2><a href=/product/1>Oak table</a></h2>
    <p class=price>$1,207.50</p><time>2024-03-15</time><p class=sizes>120 cm, 160 cm</ul>
    <table><tr><th>Weight<td>31.5 kg<tr class=story><td><a href=/>Tides</a>
    <tr><td class=score>7 points</table><a class=next href=?page=2>Next</a>
    <button class=more>More</button>"""


def pdf() -> bytes:
    """One line of text. A reader finds its objects by the table at its end."""
    text = b"BT /F1 12 Tf 72 700 Td (The harbour was dredged in March, and opened in May.) Tj ET"
    objects = [
        b"<</Type/Catalog/Pages 2 0 R>>",
        b"<</Type/Pages/Kids[3 0 R]/Count 1>>",
        b"<</Type/Page/Parent 2 0 R/MediaBox[0 0 612 792]/Contents 4 0 R"
        b"/Resources<</Font<</F1 5 0 R>>>>>>",
        b"<</Length %d>>stream\n%s\nendstream" % (len(text), text),
        b"<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>",
    ]
    out, table = io.BytesIO(), b"xref\n0 6\n0000000000 65535 f \n"
    out.write(b"%PDF-1.4\n")
    for number, body in enumerate(objects, 1):
        table += b"%010d 00000 n \n" % out.tell()
        out.write(b"%d 0 obj\n%s\nendobj\n" % (number, body))
    end = b"trailer<</Size 6/Root 1 0 R>>\nstartxref\n%d\n%%%%EOF\n" % out.tell()
    return out.getvalue() + table + end


def answer(address: str) -> tuple[str, bytes] | None:
    _, _, path, query, _ = urlsplit(address)
    if path.startswith("/api/"):
        cursor = None if "after" in parse_qs(query) else "2"
        page = {"results": [{"name": "Pen"}], "next_cursor": cursor}
        return "application/json", json.dumps(page).encode()
    match path.rpartition(".")[2]:
        case "txt" | "xml" | "json":
            return None
        case "pdf":
            return "application/pdf", pdf()
        case "png":
            return "image/png", PICTURE
        case "iso":
            return "application/octet-stream", bytes(100_000)
    return "text/html", (LOGIN if path == "/login" else PAGE).encode()


class Handler(BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        self.rfile.read(int(self.headers.get("Content-Length", 0)))
        kind, body = answer(self.path) or ("text/plain", b"")
        self.send_response(200 if body else 404)
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", str(len(body)))
        if self.path == "/session":
            self.send_header("Set-Cookie", "session=1")
        self.end_headers()
        self.wfile.write(body)

    do_POST = do_GET

    def log_message(self, *_arguments: object) -> None:
        pass


@contextlib.contextmanager
def serve(handler: type[BaseHTTPRequestHandler] = Handler) -> Iterator[str]:
    """Yields the origin."""
    with Server(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()
