"""What the command sends to the API arrives as it was given."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from botocore.auth import SigV4Auth
from botocore.awsrequest import AWSRequest
from botocore.credentials import Credentials

from sites import Site
from stacks import Stack
from users import User, assert_one_true_record_a_page


def test_lists_keep_their_order_and_names_and_go_once_they_are_read(
    stack: Stack, user: User, site: Site
) -> None:
    site.add_tree(3)
    uploads = set(stack.objects("uploads/"))
    (user.folder / "a.txt").write_text(site.url("/1.html"))
    (user.folder / "b #2.txt").write_text(site.url("/2.html") + "\nnonsense\n")
    get = ("get", site.url(), "-i", "a.txt", "-i", "b #2.txt")
    refusal = user.run(*get, status=2).stderr
    assert refusal == user.locally().run(*get, status=2).stderr
    assert "b #2.txt" in refusal

    user.run(*get, "--skip-invalid")
    records = sorted(user.records(), key=lambda record: record["seq"])
    assert [record["url"] for record in records] == list(map(site.url, site.pages))
    assert set(stack.objects("uploads/")) == uploads


def test_a_job_too_large_for_a_call(stack: Stack, user: User, site: Site) -> None:
    site.add_tree(1)
    uploads = set(stack.objects("uploads/"))
    cookie = "127.0.0.1\tFALSE\t/\tFALSE\t0\tid\t7\n"
    (user.folder / "cookies").write_text("# A comment.\n" * 600_000 + cookie)
    user.run("get", site.url(), "--cookies", "cookies")
    assert site.requests[0].headers["Cookie"] == "id=7"
    assert set(stack.objects("uploads/")) == uploads


def test_a_schedule_takes_a_list_from_the_command(user: User, site: Site) -> None:
    site.add_tree(2)
    (user.folder / "list").write_text("\n".join(map(site.url, site.pages)))
    user.run("get", "-i", "list", "--every", "1d", "--name", "listed")
    assert_one_true_record_a_page(user.records(), site)
    assert "was stopped" in user.run("schedules", "stop", "listed").stderr
    user.run("schedules", "stop", "listed", status=2)


def test_calls_are_signed_as_botocore_signs_and_are_repeated_under_one_key(
    stack: Stack, user: User, site: Site
) -> None:
    """The emulator checks no signature of an API call, so a server stands in for the API."""
    calls: list[AWSRequest] = []

    class Gateway(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            body = self.rfile.read(int(self.headers["Content-Length"]))
            url = f"http://{self.headers['Host']}{self.path}"
            calls.append(AWSRequest("POST", url, dict(self.headers), body))
            self.send_response(429 if len(calls) == 1 else 403)
            self.end_headers()
            self.wfile.write(b'{"message": "Forbidden"}')

    with ThreadingHTTPServer(("127.0.0.1", 0), Gateway) as gateway:
        threading.Thread(target=gateway.serve_forever, daemon=True).start()
        outputs = stack.outputs | {"ApiUrl": f"http://127.0.0.1:{gateway.server_port}"}
        owner = user_of_copy(stack, user, "elsewhere", outputs)
        assert "CallerPolicy" in owner.run("get", site.url(), status=1).stderr
        gateway.shutdown()

    first, second = calls
    assert first.headers["Idempotency-Key"] == second.headers["Idempotency-Key"]
    fields = dict(field.split("=") for field in first.headers["Authorization"][17:].split(", "))
    signed = {name: first.headers[name] for name in fields["SignedHeaders"].split(";")}
    request = AWSRequest("POST", first.url, signed, first.data)
    request.context["timestamp"] = signed["x-amz-date"]
    keys = (owner.environment[f"AWS_{name}"] for name in ("ACCESS_KEY_ID", "SECRET_ACCESS_KEY"))
    auth = SigV4Auth(Credentials(*keys), "execute-api", owner.environment["AWS_REGION"])
    text = auth.string_to_sign(request, auth.canonical_request(request))
    assert fields["Signature"] == auth.signature(text, request)


def test_without_the_policy_of_this_release_the_command_writes_by_itself(
    stack: Stack, user: User, site: Site
) -> None:
    site.add_tree(1)
    outputs = {key: value for key, value in stack.outputs.items() if key != "BeeAdminPolicy"}
    owner = user_of_copy(stack, user, "first", outputs | {"ApiUrl": site.origin})
    owner.run("get", site.url())
    assert [request.path for request in site.requests] == ["/0.html"]
    assert "of the first release" in owner.run("doctor", status=1).stdout


def user_of_copy(stack: Stack, user: User, name: str, outputs: dict[str, str]) -> User:
    """The administrator of a stack that has nothing but these outputs."""
    template = {
        "Resources": {"Queue": {"Type": "AWS::SQS::Queue"}},
        "Outputs": {key: {"Value": value} for key, value in outputs.items()},
    }
    cloudformation = stack.aws.client("cloudformation")
    cloudformation.create_stack(StackName=name, TemplateBody=json.dumps(template))
    waiter = cloudformation.get_waiter("stack_create_complete")
    waiter.wait(StackName=name, WaiterConfig={"Delay": 0.1, "MaxAttempts": 1200})
    return User(stack.aws.environment, user.folder, ("--stack", name))
