"""The harness is as strict as AWS: each of its limits bites, and so does its weather."""

import io
import json
import sys
import time
import zipfile
from collections.abc import Callable
from typing import Any

import pytest
from botocore.exceptions import ClientError

from emulator import Emulator
from stacks import Stack
from users import curl
from weather import Weather

# A function that does what its event asks. A call through the API never ends.
PROBE = """
import contextlib, json, os, time, urllib.request
api = f"http://{os.environ['AWS_LAMBDA_RUNTIME_API']}/2018-06-01/runtime/invocation"
while True:
    with urllib.request.urlopen(f"{api}/next") as call:
        event, request = json.load(call), call.headers["Lambda-Runtime-Aws-Request-Id"]
    if "rawPath" in event:
        time.sleep(3600)
    opened = []
    with contextlib.suppress(OSError):
        while len(opened) < event.get("open", 0):
            opened.append(os.dup(0))
    for descriptor in opened:
        os.close(descriptor)
    reply = max(opened) if opened else "x" * (event["bytes"] - 2)
    urllib.request.urlopen(f"{api}/{request}/response", json.dumps(reply).encode()).close()
"""


@pytest.fixture(scope="module")
def probe(aws: Emulator) -> str:
    code, bootstrap = io.BytesIO(), zipfile.ZipInfo("bootstrap")
    bootstrap.external_attr = 0o755 << 16
    with zipfile.ZipFile(code, "w") as archive:
        archive.writestr(bootstrap, f"#!{sys.executable}{PROBE}")
    lambdas = {"Service": "lambda.amazonaws.com"}
    trust = {"Statement": [{"Effect": "Allow", "Action": "sts:AssumeRole", "Principal": lambdas}]}
    role = aws.client("iam").create_role(
        RoleName="probe", AssumeRolePolicyDocument=json.dumps(trust)
    )
    function = aws.client("lambda").create_function(
        FunctionName="probe",
        Runtime="provided.al2023",
        Handler="bootstrap",
        Role=role["Role"]["Arn"],
        Timeout=60,
        Code={"ZipFile": code.getvalue()},
    )
    return str(function["FunctionArn"])


def invoke(aws: Emulator, function: str, **event: int) -> Any:
    reply = aws.client("lambda").invoke(FunctionName=function, Payload=json.dumps(event))
    return json.load(reply["Payload"])


def test_a_function_has_1024_descriptors(aws: Emulator, probe: str) -> None:
    assert invoke(aws, probe, open=2000) == 1023


def test_a_reply_holds_6_mib(aws: Emulator, probe: str) -> None:
    assert len(invoke(aws, probe, bytes=6 << 20)) == (6 << 20) - 2
    refusal = invoke(aws, probe, bytes=(6 << 20) + 101)
    assert refusal["errorType"] == "Function.ResponseSizeTooLarge"


def test_a_call_ends_at_its_timeout_which_is_30_seconds(stack: Stack, probe: str) -> None:
    gateway = stack.aws.client("apigatewayv2")
    [own] = (api for api in gateway.get_apis()["Items"] if api["Name"] == stack.name)
    [integration] = gateway.get_integrations(ApiId=own["ApiId"])["Items"]
    assert integration["TimeoutInMillis"] == 30_000

    api = gateway.create_api(Name="probe", ProtocolType="HTTP")
    of_it = {"ApiId": api["ApiId"]}
    impatient = gateway.create_integration(
        **of_it, IntegrationType="AWS_PROXY", IntegrationUri=probe, TimeoutInMillis=50
    )
    target = f"integrations/{impatient['IntegrationId']}"
    gateway.create_route(**of_it, RouteKey="$default", Target=target)
    gateway.create_stage(**of_it, StageName="$default", AutoDeploy=True)
    assert curl("GET", api["ApiEndpoint"]) == (503, {"message": "Service Unavailable"})


def code_of(call: Callable[[], object]) -> str | None:
    try:
        call()
    except ClientError as error:
        return str(error.response["Error"]["Code"])
    return None


def test_the_weather_delays_and_throttles_each_service(aws: Emulator) -> None:
    table, queue, store = (aws.client(name, tries=1) for name in ("dynamodb", "sqs", "s3"))
    calls, started = (table.list_tables, queue.list_queues, store.list_buckets), time.monotonic()
    with aws.under(Weather(latency=(0.2, 0.2), throttling=1)):
        assert list(map(code_of, calls)) == ["ThrottlingException", "RequestThrottled", "SlowDown"]
    assert time.monotonic() - started >= 0.6
    assert list(map(code_of, calls)) == [None] * 3


def test_a_write_that_meets_a_conflict_is_not_made(stack: Stack) -> None:
    table = stack.aws.client("dynamodb", tries=1)
    item = {"TableName": stack.outputs["Table"], "Item": {"pk": {"S": "rain"}, "sk": {"S": "1"}}}
    with stack.aws.under(Weather(throttling=0, conflicts=1)):
        assert code_of(lambda: table.put_item(**item)) == "TransactionConflictException"
        together = code_of(lambda: table.transact_write_items(TransactItems=[{"Put": item}]))
        assert together == "TransactionCanceledException"
    assert '"rain"' not in stack.table()


def test_a_seed_replays_its_weather(aws: Emulator) -> None:
    table = aws.client("dynamodb", tries=1)

    def fates(seed: int) -> list[str | None]:
        with aws.under(Weather(seed, latency=(0, 0), throttling=0.5)):
            return [code_of(table.list_tables) for _ in range(20)]

    assert fates(1) == fates(1) != fates(2)
