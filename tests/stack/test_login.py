"""`--login` on a stack, whose functions share a session and may do only what their roles allow."""

import json
import threading
from collections.abc import Iterator
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs

import pytest

from stacks import Stack
from test_access import unpack
from users import User

PASSWORD, SESSION = "passw0rd-91c4e7", "sess1on-6b02fa"
FORM = (
    "<form method=post><input type=hidden name=csrf value=1>"
    "<input name=user><input type=password name=password></form>"
)
PAGES, LIFETIME = 30, 20


class Club(ThreadingHTTPServer):
    """It has one session at a time, which ends after `LIFETIME` pages."""

    request_queue_size = 256

    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), Door)
        self.origin = f"http://127.0.0.1:{self.server_port}"
        self.lock = threading.Lock()
        self.posts = self.pages_left = 0

    def arguments(self) -> list[str]:
        pages = [f"{self.origin}/page/{{n}}", "--var", f"n=1..{PAGES}", "--field", "path=h1"]
        lanes = ["--rate", "0", "--per-host", "256", "--lanes", "4", "--store", "warc"]
        fields = ["--login-field", "user=ada", "--login-field", "password=env:CLUB"]
        return [*pages, *lanes, "--login", f"{self.origin}/login", *fields]


class Door(BaseHTTPRequestHandler):
    server: Club

    def do_GET(self) -> None:
        club = self.server
        with club.lock:
            if self.path == "/login":
                self.reply(200, FORM)
            elif club.pages_left and self.headers["Cookie"] == f"id={SESSION}-{club.posts}":
                club.pages_left -= 1
                self.reply(200, f"<h1>{self.path}</h1>")
            else:
                self.reply(302, "", ("Location", "/login"))

    def do_POST(self) -> None:
        club = self.server
        sent = parse_qs(self.rfile.read(int(self.headers["Content-Length"])).decode())
        with club.lock:
            club.posts += 1
            if sent == {"csrf": ["1"], "user": ["ada"], "password": [PASSWORD]}:
                club.pages_left = LIFETIME
                self.reply(200, "Welcome", ("Set-Cookie", f"id={SESSION}-{club.posts}"))
            else:
                self.reply(200, f"<p class=error>No such member.</p>{FORM}")

    def reply(self, status: int, body: str, *headers: tuple[str, str]) -> None:
        self.send_response(status)
        for header in (("Content-Type", "text/html"), ("Content-Length", str(len(body))), *headers):
            self.send_header(*header)
        self.end_headers()
        self.wfile.write(body.encode())

    def log_message(self, *_arguments: object) -> None:
        pass


@pytest.fixture
def club() -> Iterator[Club]:
    with Club() as server:
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        yield server
        server.shutdown()


def test_lanes_share_a_session_that_stays_under_the_secrets_prefix(
    stack: Stack, user: User, club: Club
) -> None:
    job = user.but(CLUB=PASSWORD).detach("get", *club.arguments())
    status = user.wait(job)
    paths = {record["url"]: record["fields"]["path"] for record in user.records(job)}
    assert paths == {f"{club.origin}/page/{n}": f"/page/{n}" for n in range(1, PAGES + 1)}
    assert club.posts == 2

    places = {key: unpack(body) for key, body in stack.objects(job).items()}
    places |= {
        "the table": stack.table().encode(),
        "the logs": stack.aws.log.read_bytes(),
        "the status": json.dumps(status).encode(),
    }
    for secret in (PASSWORD, SESSION):
        holders = [place for place, body in places.items() if secret.encode() in body]
        assert holders
        assert all(place.startswith("secrets/") for place in holders), holders

    user.run("delete", job)
    assert stack.objects(job) == {}


def test_a_wrong_password_is_sent_once_and_leaves_no_schedule(user: User, club: Club) -> None:
    ended = user.but(CLUB="wrong").run("get", *club.arguments(), "--every", "1h", status=1)
    assert "No such member." in ended.stderr
    assert club.posts == 1
    schedules = json.loads(user.run("schedules", "--json").stdout)
    assert all(schedule["id"] not in ended.stderr for schedule in schedules)


def test_the_api_reads_no_variable(user: User, club: Club) -> None:
    fields = {"user": "ada", "password": "env:AWS_REGION"}
    job = {"urls": club.origin, "login": f"{club.origin}/login", "login_field": fields}
    _, reply = user.call("POST", "/jobs", job)
    assert "only the command reads env:NAME" in json.dumps(reply)
