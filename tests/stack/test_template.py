"""What the template must say, where the emulator would not notice if it did not."""

import json
import re
import subprocess
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pytest

import project
import template
from emulator import Emulator

TEMPLATE = template.load()
RESOURCES = TEMPLATE["Resources"]
GLOBALS = TEMPLATE["Globals"]["Function"]
STAGES = ("Register", "Bee", "PostProcess")
FUNCTIONS = (*STAGES, "SmallBee", "RenderBee")
HOLDERS = (*(f"{name}Role" for name in STAGES), "RenderBeeRole", "CallerPolicy", "WorkerPolicy")

each_function = pytest.mark.parametrize("name", FUNCTIONS)


def properties(name: str) -> Any:
    return RESOURCES[name]["Properties"]


def function(name: str) -> Any:
    return GLOBALS | properties(name)


def mapping(name: str) -> Any:
    return function(name)["Events"]["Messages"]["Properties"]


def target(reference: Any) -> str:
    return str(reference.get("Ref") or reference["Fn::GetAtt"][0])


def default(value: Any) -> Any:
    return TEMPLATE["Parameters"][value["Ref"]]["Default"] if isinstance(value, dict) else value


def listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def grants(holder: str) -> Iterator[tuple[str, str]]:
    """Each action that a role or policy can allow, with each resource as the template spells it."""
    for policy in properties(holder).get("Policies", [properties(holder)]):
        for statement in policy["PolicyDocument"]["Statement"]:
            allowed = statement["Fn::If"][1] if "Fn::If" in statement else statement
            for action in listed(allowed["Action"]) if allowed["Effect"] == "Allow" else []:
                yield from ((action, json.dumps(place)) for place in listed(allowed["Resource"]))


def prefixes(holder: str, action: str) -> set[str]:
    """Where in the stack's bucket the action is allowed: `*`, or first segments of keys."""
    places = " ".join(place for allowed, place in grants(holder) if allowed == action)
    return set(re.findall(r"\$\{Bucket\.Arn\}/(\w+|\*)", places))


def test_sam_and_its_linter_accept_it(aws: Emulator) -> None:
    command = [str(project.tool("sam")), "validate", "--lint"]
    subprocess.run(command, cwd=project.ROOT, env=aws.environment, check=True)


@each_function
def test_sam_cannot_build_for_one_processor_and_deploy_for_another(name: str) -> None:
    # A parameter could have one value for `sam build` and another for `sam deploy`.
    assert function(name)["Architectures"] == ["x86_64"]
    assert TEMPLATE["Parameters"]["Architecture"]["AllowedValues"] == ["x86_64"]


@each_function
def test_lambda_lets_the_stages_feed_each_other(name: str) -> None:
    assert function(name)["RecursiveLoop"] == "Allow"


@each_function
def test_a_message_is_hidden_for_as_long_as_its_function_may_run(name: str) -> None:
    queue = properties(target(mapping(name)["Queue"]))
    assert function(name)["Timeout"] <= min(900, queue["VisibilityTimeout"])


def test_the_longest_slice_leaves_a_bee_time_to_commit() -> None:
    assert TEMPLATE["Parameters"]["SliceSeconds"]["MaxValue"] + 120 <= function("Bee")["Timeout"]


@each_function
def test_a_step_gets_an_invocation_of_its_own_and_can_hand_its_message_back(name: str) -> None:
    assert mapping(name)["BatchSize"] == 1
    assert "MaximumBatchingWindowInSeconds" not in mapping(name)
    assert mapping(name)["FunctionResponseTypes"] == ["ReportBatchItemFailures"]


@each_function
def test_a_message_can_wait_out_a_whole_invocation_of_another_worker(name: str) -> None:
    # A copy of a message comes back each time that the lease it waits for would have ended.
    shortest_wait = default({"Ref": "LeaseSeconds"}) * 2 / 3
    redrive = properties(target(mapping(name)["Queue"]))["RedrivePolicy"]
    assert redrive["maxReceiveCount"] > 2 * function(name)["Timeout"] / shortest_wait


@each_function
def test_dead_letters_and_errors_raise_alarms(name: str) -> None:
    alarms = map(properties, template.resources(TEMPLATE, "AWS::CloudWatch::Alarm"))
    watched = {(alarm["MetricName"], target(alarm["Dimensions"][0]["Value"])) for alarm in alarms}
    redrive = properties(target(mapping(name)["Queue"]))["RedrivePolicy"]
    assert ("ApproximateNumberOfMessagesVisible", target(redrive["deadLetterTargetArn"])) in watched
    assert ("Errors", name) in watched


@each_function
def test_logs_expire_and_the_function_may_write_them(name: str) -> None:
    group = target(function(name)["LoggingConfig"]["LogGroup"])
    assert default(properties(group)["RetentionInDays"]) > 0
    arn = json.dumps({"Fn::GetAtt": [group, "Arn"]})
    needed = {("logs:CreateLogStream", arn), ("logs:PutLogEvents", arn)}
    assert needed <= set(grants(target(function(name)["Role"])))


@each_function
def test_one_parameter_sets_our_log_level_and_lambdas_and_hides_no_metric(name: str) -> None:
    level = function(name)["LoggingConfig"]["ApplicationLogLevel"]
    assert level == GLOBALS["Environment"]["Variables"]["HONEYBEE_LOG"]
    assert set(TEMPLATE["Parameters"][target(level)]["AllowedValues"]) <= {"INFO", "DEBUG", "TRACE"}


@each_function
def test_a_function_may_poll_its_own_queue_and_no_other(name: str) -> None:
    role = function(name)["Role"]
    granted = list(grants(target(role)))
    own = [json.dumps(mapping(it)["Queue"]) for it in FUNCTIONS if function(it)["Role"] == role]
    for call in (
        "ReceiveMessage",
        "DeleteMessage",
        "GetQueueAttributes",
        "ChangeMessageVisibility",
    ):
        queues = [place for action, place in granted if action == f"sqs:{call}"]
        assert queues == own


def test_a_new_accounts_concurrency_of_ten_leaves_room_for_the_api() -> None:
    assert not any("ReservedConcurrentExecutions" in function(name) for name in FUNCTIONS)
    # Each lane of a job is with one kind of Bee at a time.
    caps = (mapping(name)["ScalingConfig"]["MaximumConcurrency"] for name in STAGES)
    assert sum(map(default, caps)) <= 10 - 2


@pytest.mark.parametrize("name", ["Table", "Bucket", "TlsOnly"])
def test_data_outlives_the_stack(name: str) -> None:
    assert RESOURCES[name]["DeletionPolicy"].startswith("Retain")
    assert RESOURCES[name]["UpdateReplacePolicy"] == "Retain"


def test_the_bucket_is_private_encrypted_and_tls_only() -> None:
    bucket = properties("Bucket")
    assert list(bucket["PublicAccessBlockConfiguration"].values()) == [True] * 4
    assert bucket["BucketEncryption"]["ServerSideEncryptionConfiguration"]
    [denial] = properties("TlsOnly")["PolicyDocument"]["Statement"]
    assert (denial["Effect"], denial["Principal"], denial["Action"]) == ("Deny", "*", "s3:*")
    assert denial["Condition"] == {"Bool": {"aws:SecureTransport": "false"}}


def test_by_default_only_drafts_and_uploads_expire() -> None:
    rules = properties("Bucket")["LifecycleConfiguration"]["Rules"]
    assert any("AbortIncompleteMultipartUpload" in r and "Prefix" not in r for r in rules)
    assert [rule.get("Prefix") for rule in rules if "ExpirationInDays" in rule] == ["uploads/"]
    assert default({"Ref": "BodyRetentionDays"}) == 0


def test_private_addresses_are_off_by_default() -> None:
    assert default(GLOBALS["Environment"]["Variables"]["HONEYBEE_ALLOW_PRIVATE"]) == "false"


@pytest.mark.parametrize("holder", HOLDERS)
def test_no_grant_has_a_wildcard_for_its_action_or_its_resource(holder: str) -> None:
    assert [grant for grant in grants(holder) if "*" in grant[0] or grant[1] == '"*"'] == []


@pytest.mark.parametrize("holder", HOLDERS)
def test_whoever_writes_objects_can_write_large_ones(holder: str) -> None:
    # The other tests write too little for most prefixes to see an upload in parts.
    for action in ("s3:ListMultipartUploadParts", "s3:AbortMultipartUpload"):
        assert prefixes(holder, action) == prefixes(holder, "s3:PutObject")


@pytest.mark.parametrize("holder", HOLDERS)
def test_an_absent_object_is_not_a_forbidden_one(holder: str) -> None:
    assert ("s3:ListBucket", json.dumps({"Fn::GetAtt": ["Bucket", "Arn"]})) in grants(holder)


@pytest.mark.parametrize(
    ("prefix", "roles"),
    [
        ("secrets", {"BeeRole", "RenderBeeRole"}),
        ("lists", {"RegisterRole"}),
        ("uploads", {"RegisterRole"}),
    ],
)
def test_only_the_stage_that_needs_passwords_can_read_them(prefix: str, roles: set[str]) -> None:
    readers = {holder for holder in HOLDERS if prefixes(holder, "s3:GetObject") & {prefix, "*"}}
    assert readers == {*roles, "WorkerPolicy"}


def test_register_can_add_results_to_a_users_bucket_but_read_and_delete_nothing_there() -> None:
    allowed = {action for action, place in grants("RegisterRole") if "WriteBuckets" in place}
    assert allowed == {"s3:ListBucket", "s3:PutObject"}


def test_a_timer_can_invoke_register_and_do_nothing_else() -> None:
    arn = TEMPLATE["Outputs"]["RegisterArn"]["Value"]
    assert arn["Fn::Sub"].endswith(":function:" + function("Register")["FunctionName"]["Fn::Sub"])
    assert list(grants("SchedulerRole")) == [("lambda:InvokeFunction", json.dumps(arn))]


@pytest.mark.parametrize("holder", HOLDERS)
def test_only_register_reaches_timers_and_only_the_stacks_own(holder: str) -> None:
    timers = {place for action, place in grants(holder) if action.startswith("scheduler:")}
    roles = {place for action, place in grants(holder) if action == "iam:PassRole"}
    if holder == "RegisterRole":
        [group] = timers
        assert ":schedule/${ScheduleGroup}/*" in group
        assert roles == {json.dumps({"Fn::GetAtt": ["SchedulerRole", "Arn"]})}
    else:
        assert timers | roles == set()


def test_a_caller_can_only_read_and_call_the_api() -> None:
    verbs = {action.split(":")[1] for action, _ in grants("CallerPolicy")}
    reads = ("Describe", "Get", "List", "Query")
    assert {verb for verb in verbs if not verb.startswith(reads)} == {"Invoke"}


def test_the_command_is_told_all_that_the_functions_are() -> None:
    outputs = {
        "HONEYBEE" + re.sub("([A-Z])", r"_\1", name).upper(): output["Value"]
        for name, output in TEMPLATE["Outputs"].items()
    }
    variables = GLOBALS["Environment"]["Variables"]
    assert [name for name in variables if outputs.get(name) != variables[name]] == [
        "HONEYBEE_STACK",
        "HONEYBEE_LOG",
    ]


def test_a_stack_that_does_not_render_has_nothing_of_it_but_an_empty_queue() -> None:
    always = [name for name in RESOURCES if "Render" in name and "Condition" not in RESOURCES[name]]
    assert (always, default({"Ref": "Render"})) == (["RenderBeeQueue"], "false")


def test_the_dashboard_is_json() -> None:
    assert json.loads(properties("Dashboard")["DashboardBody"]["Fn::Sub"])["widgets"]


def test_sam_builds_the_rendering_bee_with_chromium_beside_it(
    aws: Emulator, tmp_path: Path
) -> None:
    # A release build takes minutes, so this cargo only makes the file that the real one would.
    cargo = tmp_path / "cargo"
    cargo.write_text(
        '#!/bin/sh\ntest -e Cargo.lock && for last; do :; done && :>"$last/bootstrap"\n'
    )
    cargo.chmod(0o755)
    command = [str(project.tool("sam")), "build", "RenderBee", f"--build-dir={tmp_path}/built"]
    environment = aws.environment | {"PATH": f"{tmp_path}:{aws.environment['PATH']}"}
    subprocess.run(command, cwd=project.ROOT, env=environment, check=True)
    built = {path.name for path in (tmp_path / "built/RenderBee").iterdir()}
    assert built == {"bootstrap", "chromium.tgz"}
