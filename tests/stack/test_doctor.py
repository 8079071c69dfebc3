"""`doctor`, on a stack that is really broken in one way at a time."""

import io
import json
import re
import zipfile
from collections.abc import Iterator
from contextlib import ExitStack

import pytest

from stacks import Stack
from users import Json, User, eventually

FUNCTIONS = ("register", "bee", "post-process")


@pytest.fixture
def owner(stack: Stack, user: User) -> User:
    return user.but(**stack.aws.environment)


@pytest.fixture
def undo(stack: Stack) -> Iterator[ExitStack]:
    """Mends the stack, and sees that no test job is left then."""
    with ExitStack() as steps:
        yield steps
    eventually(lambda: "is_probe" not in stack.table())


def lines(report: str, verdict: str) -> dict[str, str]:
    """Each check's findings of one verdict, with the cures that follow them."""
    found: dict[str, str] = {}
    for check, text in re.findall(rf"^{verdict} +(.+?)  +(.*(?:\n +cure .*)?)", report, re.M):
        found[check] = found.get(check, "") + text
    return found


def faults(user: User, *options: str) -> dict[str, str]:
    return lines(user.run("doctor", *options, status=1).stdout, "FAULT")


def mapping(stack: Stack, function: str) -> Json:
    listed = stack.aws.client("lambda").list_event_source_mappings
    found: Json = listed(FunctionName=f"honeybee-{function}")["EventSourceMappings"][0]
    return found


def deny(stack: Stack, undo: ExitStack, function: str, prefix: str) -> None:
    """Takes writes under a prefix of the bucket from a function's role."""
    iam, functions = stack.aws.client("iam"), stack.aws.client("lambda")
    arn = functions.get_function_configuration(FunctionName=f"honeybee-{function}")["Role"]
    policy = {"RoleName": arn.split("/")[-1], "PolicyName": "denial"}
    place = f"arn:aws:s3:::{stack.outputs['Bucket']}/{prefix}/*"
    denial = {"Effect": "Deny", "Action": "s3:PutObject", "Resource": place}
    document = json.dumps({"Version": "2012-10-17", "Statement": [denial]})
    iam.put_role_policy(**policy, PolicyDocument=document)
    undo.callback(iam.delete_role_policy, **policy)


def test_a_sound_stack_passes_and_keeps_nothing(stack: Stack, owner: User, undo: ExitStack) -> None:
    functions, bee = stack.aws.client("lambda"), {"FunctionName": "honeybee-bee"}
    environment = functions.get_function_configuration(**bee)["Environment"]
    strict = {"Variables": environment["Variables"] | {"HONEYBEE_ALLOW_PRIVATE": "false"}}
    functions.update_function_configuration(**bee, Environment=strict)
    undo.callback(functions.update_function_configuration, **bee, Environment=environment)
    objects = set(stack.objects())

    doctor = owner.run("doctor")
    assert doctor.stderr == "Found no fault.\n"
    passed = lines(doctor.stdout, "ok")
    assert len(passed) == 9, doctor.stdout
    assert passed["API"].split()[-1] not in stack.table()
    assert set(stack.objects()) <= objects


def test_a_caller_is_told_what_could_not_be_checked(user: User) -> None:
    unchecked = lines(user.run("doctor").stdout, "unchecked")
    assert list(unchecked) == ["queue mappings", "concurrency"]
    assert "lambda:ListEventSourceMappings" in unchecked["queue mappings"]


def test_a_user_without_the_callers_policy(stack: Stack, user: User) -> None:
    found = faults(user.but(**stack.keys_for("BeeAdminPolicy")))
    assert list(found) == ["permissions"]
    assert "CallerPolicy" in found["permissions"]


@pytest.mark.parametrize("function", FUNCTIONS)
def test_a_disabled_mapping(stack: Stack, owner: User, undo: ExitStack, function: str) -> None:
    uuid = mapping(stack, function)["UUID"]
    update = stack.aws.client("lambda").update_event_source_mapping
    update(UUID=uuid, Enabled=False)
    undo.callback(update, UUID=uuid, Enabled=True)
    # On a slow machine, the wait may end at an earlier stage.
    found = eventually(lambda: stalled_at(faults(owner, "--wait", "8"), function))
    assert f"--uuid {uuid} --enabled" in found["queue mappings"]


def stalled_at(found: dict[str, str], function: str) -> dict[str, str] | None:
    return found if f"honeybee-{function} never ran" in found["test job"] else None


@pytest.mark.parametrize(
    ("function", "prefix", "check"),
    [
        ("bee", "files", "test job"),
        ("bee", "packs", "test job"),
        ("bee", "secrets", "test job"),
        ("post-process", "work", "test job"),
        ("register", "secrets", "API"),
        ("register", "uploads", "API"),
    ],
)
def test_a_role_that_may_not_write(
    stack: Stack, user: User, function: str, prefix: str, check: str
) -> None:
    with ExitStack() as undo:
        deny(stack, undo, function, prefix)
        found = faults(user)
    assert f"honeybee-{function}" in found[check]
    assert f"{prefix}/" in found[check]
    for cure in re.findall(r"honeybee (delete \w+)", found.get("clean-up", "")):
        user.run(*cure.split())
    assert "is_probe" not in stack.table()


def test_too_little_concurrency(stack: Stack, owner: User, undo: ExitStack) -> None:
    functions = stack.aws.client("lambda")
    limit = functions.get_account_settings()["AccountLimit"]["ConcurrentExecutions"]
    for function, reserved in (("register", 3), ("post-process", limit - 5)):
        name = {"FunctionName": f"honeybee-{function}"}
        functions.put_function_concurrency(**name, ReservedConcurrentExecutions=reserved)
        undo.callback(functions.delete_function_concurrency, **name)

    [(check, finding)] = faults(owner).items()
    assert check == "concurrency"
    assert "honeybee-register is held to 3 at once, and needs 4" in finding
    assert "needs up to 4, and the account allows 2" in finding


def test_a_dead_letter(stack: Stack, user: User, undo: ExitStack) -> None:
    sqs = stack.aws.client("sqs")
    [queue] = (url for url in sqs.list_queues()["QueueUrls"] if "honeybee-BeeDeadLetters" in url)
    sqs.send_message(QueueUrl=queue, MessageBody="{}")
    undo.callback(sqs.purge_queue, QueueUrl=queue)
    [finding] = faults(user).values()
    assert "honeybee-bee has 1 dead letter" in finding
    assert queue.split("/")[-1] in finding


def test_a_function_of_another_version(stack: Stack, user: User, undo: ExitStack) -> None:
    version = user.run("--version").stdout.split()[1]
    other = re.sub(r"\d", "9", version)
    own, another = (f"Honeybee/{number}".encode() for number in (version, other))
    code, patched = (stack.aws.scratch / "post-process.zip").read_bytes(), io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(code)) as old, zipfile.ZipFile(patched, "w") as new:
        [entry] = old.infolist()
        binary = old.read(entry).replace(own, another)
        new.writestr(entry, binary, compresslevel=1)
    update = stack.aws.client("lambda").update_function_code
    update(FunctionName="honeybee-post-process", ZipFile=patched.getvalue())
    undo.callback(update, FunctionName="honeybee-post-process", ZipFile=code)

    [finding] = faults(user).values()
    assert f"honeybee-post-process is Honeybee/{other}" in finding
    assert "honeybee deploy" in finding
