"""`honeybee deploy` and `destroy`, from an installed wheel.

One test takes a real stack through its life. The others use a stand-in with Honeybee's parameters
and next to no resources, since a whole deploy is slow.
"""

import copy
import json
import os
import re
import shutil
import signal
import zipfile
from dataclasses import replace
from pathlib import Path
from typing import Any

import pytest

import deploy
import project
import releases
import stacks
import template
from emulator import Emulator
from releases import Installed, Release, read_until
from sites import Site
from users import assert_one_true_record_a_page, eventually, finish

TEMPLATE = template.load()
QUEUE = {"Queue": {"Type": "AWS::SQS::Queue"}}
DATA = template.resources(TEMPLATE, "AWS::DynamoDB::Table", "AWS::S3::Bucket")


@pytest.fixture(scope="module")
def command(release: Release, tmp_path_factory: pytest.TempPathFactory) -> Path:
    return releases.pip_install(release.wheel, tmp_path_factory.mktemp("venv"))


@pytest.fixture
def admin(command: Path, aws: Emulator, tmp_path: Path) -> Installed:
    (tmp_path / "home").mkdir()
    return Installed(command, aws.environment, tmp_path / "home")


def installed_files(command: Path) -> Path:
    return command.parents[1] / "share/honeybee/stack"


@pytest.fixture
def files(command: Path, tmp_path: Path) -> Path:
    """For `--from`: the real template, with functions that do nothing."""
    folder = tmp_path / "files"
    folder.mkdir()
    for path in installed_files(command).iterdir():
        if path.suffix == ".zip":
            write_code(folder / path.name, releases.TINY_PROGRAM.read_bytes())
        else:
            shutil.copy(project.TEMPLATE, folder / path.name)
    return folder


@pytest.fixture(scope="module")
def doomed(aws: Emulator) -> dict[str, Any]:
    """A resource that passes CloudFormation's checks, and then cannot be created."""
    aws.client("events").create_event_bus(Name="taken")
    return {"Doomed": {"Type": "AWS::Events::EventBus", "Properties": {"Name": "taken"}}}


def write_code(path: Path, program: bytes, mode: int = 0o755) -> None:
    entry = zipfile.ZipInfo("bootstrap")
    entry.external_attr = mode << 16
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr(entry, program)


def stand_in(aws: Emulator, name: str, resources: dict[str, Any], **sections: Any) -> None:
    own = {section: TEMPLATE[section] for section in ("Parameters", "Conditions")}
    body = json.dumps(own | {"Resources": resources} | sections)
    aws.client("cloudformation").create_stack(StackName=name, TemplateBody=body)


def described(aws: Emulator, name: str) -> Any:
    found = aws.client("cloudformation").describe_stacks()["Stacks"]
    return next((stack for stack in found if stack["StackName"] == name), None)


def wait_for(aws: Emulator, name: str, status: str = "CREATE_COMPLETE") -> None:
    eventually(lambda: described(aws, name)["StackStatus"] == status)


def parameters(aws: Emulator, name: str) -> dict[str, str]:
    return {p["ParameterKey"]: p["ParameterValue"] for p in described(aws, name)["Parameters"]}


def buckets(aws: Emulator) -> set[str]:
    """All but SAM's own, which the first `sam deploy` makes."""
    names = (bucket["Name"] for bucket in aws.client("s3").list_buckets()["Buckets"])
    return {name for name in names if not name.startswith("aws-sam-cli-")}


def tables(aws: Emulator) -> set[str]:
    return set(aws.client("dynamodb").list_tables()["TableNames"])


def keys(aws: Emulator, bucket: str) -> list[str]:
    return [found["Key"] for found in aws.client("s3").list_objects_v2(Bucket=bucket)["Contents"]]


def test_the_life_of_a_stack(
    admin: Installed, aws: Emulator, site: Site, files: Path, doomed: dict[str, Any]
) -> None:
    here, chosen = ("--stack", "life"), {"AllowPrivate": "true", "LeaseSeconds": "15"}
    usable = template.for_emulator(TEMPLATE, chosen)
    releases.write_template(installed_files(admin.command), usable)
    before = buckets(aws)

    options = (f"--parameter={key}={value}" for key, value in chosen.items())
    with admin.at_a_terminal("deploy", *here, *options) as (process, keyboard):
        assert re.search(r"add +Table +AWS::DynamoDB::Table", read_until(process, "[y/N] "))
        os.write(keyboard, b"y\n")
        created = finish(process, 0)
    outputs = deploy.outputs(aws, "life")
    assert "created  Table" in created.stderr
    assert outputs["ApiUrl"] in created.stdout
    assert re.search("ok +test job", created.stdout), "doctor did not run"
    [code] = buckets(aws) - before - {outputs["Bucket"]}
    blocks = aws.client("s3").get_public_access_block(Bucket=code)["PublicAccessBlockConfiguration"]
    assert list(blocks.values()) == [True] * 4
    assert "is up to date" in admin.run("deploy", *here).stderr

    # An upgrade that would part the stack from its data is refused.
    parting = copy.deepcopy(usable)
    parting["Resources"]["Table"]["Properties"]["TableName"] = "another"
    releases.write_template(files, parting)
    attempt = ("deploy", *here, "--yes", "--from", str(files))
    assert "replace or remove the stack's Table" in admin.run(*attempt, status=2).stderr
    # One that fails after it has changed the functions' code is undone.
    last = {"Doomed": doomed["Doomed"] | {"DependsOn": ["Register", "Bee", "PostProcess"]}}
    releases.write_template(files, usable | {"Resources": usable["Resources"] | last})
    said = admin.run(*attempt, status=1).stderr
    assert re.search("as it was before. The first cause: Doomed .* already exists", said), said
    site.add_tree(5)
    admin.run("crawl", site.url(), "--rate", "0", *here)

    # Each way upgrades what the other made, and keeps its parameters.
    deploy.stack(aws, "life", {"MaxPages": "777"})
    said = admin.run("deploy", *here, "--yes", "--parameter", "MaxHours=5").stderr
    assert 'MaxHours = "5", was "24"' in said
    assert (chosen | {"MaxPages": "777", "MaxHours": "5"}).items() <= parameters(
        aws, "life"
    ).items()
    assert len(keys(aws, code)) == len(list(files.iterdir())), "older code stays"
    records = [json.loads(line) for line in admin.run("results", *here).stdout.splitlines()]
    assert_one_true_record_a_page(records, site)

    site.hold_after(0)
    admin.run("crawl", site.url(), "--name", "nightly", "--every", "1d", "--detach", *here)
    said = admin.run("destroy", *here, status=2).stderr
    assert re.search(r"jobs .*: nightly\.\n.*schedules .*: nightly\.\n", said), said
    admin.run("schedules", "stop", "nightly", *here)
    site.hold_after(None)
    admin.run("status", "nightly", "--wait", *here)
    said = admin.run("destroy", *here, "--yes").stderr
    assert f"stay in the bucket {outputs['Bucket']} and the table {outputs['Table']}" in said
    assert described(aws, "life") is None
    assert buckets(aws) - before == {outputs["Bucket"]}

    admin.run("destroy", *here, "--data", piped="life\n")
    assert buckets(aws) == before
    assert outputs["Table"] not in tables(aws)
    assert "there is no stack life" in admin.run("destroy", *here, "--data", status=2).stderr


@pytest.mark.parametrize("answer", ["n", "Ctrl-C"])
def test_a_declined_plan_is_of_sams_template_and_leaves_nothing(
    answer: str, admin: Installed, aws: Emulator, files: Path
) -> None:
    before = buckets(aws)
    with admin.at_a_terminal("deploy", "--stack=no", f"--from={files}") as (process, keyboard):
        read_until(process, "[y/N] ")
        [code] = buckets(aws) - before
        [key] = keys(aws, code)
        sent = json.load(aws.client("s3").get_object(Bucket=code, Key=key)["Body"])
        if answer == "n":
            os.write(keyboard, b"n\n")
        else:
            process.send_signal(signal.SIGINT)
        finish(process, 2 if answer == "n" else 130)

    for function in template.resources(sent, template.FUNCTION).values():
        assert function["Properties"].pop("CodeUri").startswith(f"s3://{code}/")
    assert sent == TEMPLATE
    assert (buckets(aws), described(aws, "no")) == (before, None)


def test_bad_parameters_and_code_are_refused_before_anything_is_made(
    admin: Installed, aws: Emulator, files: Path
) -> None:
    def refusal(*options: str) -> str:
        return admin.run(
            "deploy", "--stack=bad", "-y", f"--from={files}", *options, status=2
        ).stderr

    before = buckets(aws)
    assert 'no parameter "Speed"' in refusal("--parameter=Speed=9")
    assert 'Concurrency cannot be "2.5"' in refusal("--parameter=Concurrency=2.5")
    assert "must be x86_64 or arm64" in refusal("--parameter=Architecture=aarch64")
    assert "infra/package functions arm64" in refusal("--parameter=Architecture=arm64")
    [bee] = files.glob("*-lambda-bee-*")
    write_code(bee, releases.needing_a_newer_glibc())
    assert "needs GLIBC_2.39, and Lambda has glibc 2.34" in refusal()
    write_code(bee, b"#!/bin/sh\n")
    assert "not a program for Linux" in refusal()
    write_code(bee, releases.TINY_PROGRAM.read_bytes(), mode=0o644)
    assert "not marked as executable" in refusal()
    bee.write_bytes(bee.read_bytes()[:-30])
    assert "no whole zip file" in refusal()
    assert (buckets(aws), described(aws, "bad")) == (before, None)


def test_an_arm64_stack_gets_no_x86_code_either_way(
    admin: Installed, aws: Emulator, files: Path
) -> None:
    on_arm = {"Architecture": {"Type": "String", "Default": "arm64"}}
    stand_in(aws, "arm", QUEUE, Parameters=TEMPLATE["Parameters"] | on_arm)
    wait_for(aws, "arm")
    upgrade = ("deploy", "--stack=arm", f"--from={files}")
    assert "Architecture is arm64, and there is no" in admin.run(*upgrade, status=2).stderr
    with pytest.raises(project.HarnessError, match="Architecture"):
        deploy.stack(aws, "arm", {"MaxPages": "5"})

    renamed = [p.rename(files / p.name.replace("x86_64", "arm64")) for p in [*files.glob("*.zip")]]
    assert "built for x86_64, and the functions are arm64" in admin.run(*upgrade, status=2).stderr
    program = bytearray(releases.TINY_PROGRAM.read_bytes())
    program[18] = 183  # ELF's number for arm64.
    for path in renamed:
        write_code(path, bytes(program))
    assert "no terminal" in admin.run(*upgrade, status=2).stderr


def test_a_later_version_is_replaced_only_on_request(
    admin: Installed, aws: Emulator, files: Path
) -> None:
    stand_in(aws, "later", QUEUE, Outputs={"Version": {"Value": "99.0.0"}})
    wait_for(aws, "later")
    upgrade = ("deploy", "--stack=later", f"--from={files}")
    assert "has version 99.0.0" in admin.run(*upgrade, "--yes", status=2).stderr
    assert ", was 99.0.0" in admin.run(*upgrade, "--downgrade", status=2).stderr
    assert not aws.client("cloudformation").list_change_sets(StackName="later")["Summaries"]


def test_anothers_stack_and_its_data_are_left_alone(admin: Installed, aws: Emulator) -> None:
    cloudformation, before = aws.client("cloudformation"), buckets(aws)
    body = json.dumps(
        {"Resources": {"Bucket": {"Type": "AWS::S3::Bucket", "DeletionPolicy": "Retain"}}}
    )
    cloudformation.create_stack(StackName="depot", TemplateBody=body)
    cloudformation.create_change_set(
        StackName="draft", ChangeSetName="first", ChangeSetType="CREATE", TemplateBody=body
    )
    wait_for(aws, "depot")
    for name in ("depot", "draft"):
        for verb in ("deploy", "destroy"):
            assert "is not Honeybee's" in admin.run(verb, "--stack", name, "-y", status=2).stderr
    cloudformation.delete_stack(StackName="depot")
    eventually(lambda: not described(aws, "depot"))
    admin.run("destroy", "--stack=depot", "--data", status=2, piped="depot\n")
    assert len(buckets(aws) - before) == 1


def test_a_failed_first_deploy_is_explained_and_can_be_repeated(
    admin: Installed, aws: Emulator, files: Path, doomed: dict[str, Any]
) -> None:
    def failure(resources: dict[str, Any]) -> str:
        usable = template.for_emulator(TEMPLATE, {})
        releases.write_template(files, usable | {"Resources": resources | usable["Resources"]})
        return admin.run("deploy", "--stack=again", "-y", f"--from={files}", status=1).stderr

    aws.client("s3").create_bucket(Bucket="taken")
    before = buckets(aws)
    # As a `sam deploy` that was declined leaves it.
    body = json.dumps({"Parameters": TEMPLATE["Parameters"], "Resources": QUEUE})
    aws.client("cloudformation").create_change_set(
        StackName="again", ChangeSetName="first", ChangeSetType="CREATE", TemplateBody=body
    )
    said = failure({"Clash": {"Type": "AWS::S3::Bucket", "Properties": {"BucketName": "taken"}}})
    assert re.search("first cause: Clash .*'taken' already exists", said), said
    said = failure(doomed)
    assert "left from a deploy that failed" in said
    assert re.search("could not be created.* first cause: Doomed .* already exists", said), said

    admin.run("destroy", "--stack=again", "--yes")
    assert (buckets(aws), described(aws, "again")) == (before, None)


def test_a_busy_stack_is_waited_for_and_ctrl_c_stops_only_the_waiting(
    admin: Installed, aws: Emulator, files: Path
) -> None:
    policy = {"ResourceSignal": {"Timeout": "PT10M"}}
    gate = {"Type": "AWS::CloudFormation::WaitCondition", "CreationPolicy": policy}
    stand_in(aws, "busy", {"Gate": gate})
    upgrade = ("deploy", "--stack=busy", f"--from={files}")
    with admin.at_a_terminal(*upgrade) as (process, _):
        read_until(process, "Waiting for that to end.")
        process.send_signal(signal.SIGINT)
        assert "CloudFormation goes on" in finish(process, 130).stderr
    with admin.at_a_terminal(*upgrade) as (process, _):
        read_until(process, "Waiting for that to end.")
        aws.client("cloudformation").signal_resource(
            StackName="busy", LogicalResourceId="Gate", UniqueId="1", Status="SUCCESS"
        )
        assert re.search(r"(?s)created  Gate.*remove +Gate", read_until(process, "[y/N] "))


def test_data_goes_only_for_the_stacks_name(admin: Installed, aws: Emulator) -> None:
    s3, before = aws.client("s3"), (buckets(aws), tables(aws))
    stand_in(aws, "full", DATA)
    wait_for(aws, "full")
    [bucket] = buckets(aws) - before[0]
    for number in range(1_001):
        s3.put_object(Bucket=bucket, Key=f"files/<{number}> & é", Body=b"x")
    s3.put_bucket_versioning(Bucket=bucket, VersioningConfiguration={"Status": "Enabled"})
    s3.put_object(Bucket=bucket, Key="twice", Body=b"x")
    s3.delete_object(Bucket=bucket, Key="twice")
    s3.create_multipart_upload(Bucket=bucket, Key="unfinished")

    assert "--stack" in admin.run("destroy", "--data", "--yes", status=2).stderr
    for wrong in ("", "y\n", "Full\n"):
        admin.run("destroy", "--stack=full", "--data", "--yes", status=2, piped=wrong)
    assert described(aws, "full")["StackStatus"] == "CREATE_COMPLETE"
    admin.run("destroy", "--stack=full", "--data", piped="\ufefffull\r\n")
    assert (buckets(aws), tables(aws), described(aws, "full")) == (*before, None)


def test_data_that_another_stack_has_taken_over_stays(admin: Installed, aws: Emulator) -> None:
    before = buckets(aws)
    stand_in(aws, "old", {"Bucket": DATA["Bucket"]})
    wait_for(aws, "old")
    [bucket] = buckets(aws) - before
    admin.run("destroy", "--stack=old", "--yes")
    stand_in(aws, "heir", QUEUE, Outputs={"Bucket": {"Value": bucket}})
    wait_for(aws, "heir")
    admin.run("destroy", "--stack=old", "--data", status=2, piped="old\n")
    assert bucket in buckets(aws)


def test_a_caller_is_told_who_may_deploy(admin: Installed, stack: stacks.Stack) -> None:
    caller = replace(admin, environment=admin.environment | stack.keys_for("CallerPolicy"))
    said = caller.run("deploy", "--stack", stack.name, "--yes", status=1).stderr
    assert "administrator's" in said
