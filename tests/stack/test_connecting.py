"""Each way of failing to reach a stack has a message with its cure."""

import hashlib
import json
from dataclasses import replace

from stacks import Stack
from users import User

NO_KEYS = {"AWS_ACCESS_KEY_ID": None, "AWS_SECRET_ACCESS_KEY": None}
NO_REGION = {"AWS_REGION": None, "AWS_DEFAULT_REGION": None}


def refusal(user: User, *options: str) -> str:
    return user.run("jobs", *options, status=2).stderr


def with_config(user: User, text: str) -> User:
    (user.folder / "config").write_text(text)
    return user.but(AWS_CONFIG_FILE=str(user.folder / "config"), HOME=str(user.folder))


def test_no_credentials(user: User) -> None:
    assert "found no AWS credentials. Run `aws configure`" in refusal(user.but(**NO_KEYS))


def test_wrong_credentials(user: User) -> None:
    message = refusal(user.but(AWS_ACCESS_KEY_ID="AKIAUNKNOWNUNKNOWN00"))
    assert "could not use your AWS credentials" in message


def test_credentials_without_the_policy(stack: Stack, user: User) -> None:
    iam = stack.aws.client("iam")
    iam.create_user(UserName="stranger")
    key = iam.create_access_key(UserName="stranger")["AccessKey"]
    keys = {
        "AWS_ACCESS_KEY_ID": key["AccessKeyId"],
        "AWS_SECRET_ACCESS_KEY": key["SecretAccessKey"],
    }
    assert "CallerPolicy" in refusal(user.but(**keys))


def test_a_profile_gives_keys_and_region_and_outranks_the_environment(user: User) -> None:
    profile = """[profile work]
region = {AWS_REGION}
aws_access_key_id = {AWS_ACCESS_KEY_ID}
aws_secret_access_key = {AWS_SECRET_ACCESS_KEY}
""".format_map(user.environment)
    user = with_config(user, profile).but(AWS_ACCESS_KEY_ID="AKIAUNKNOWNUNKNOWN00", **NO_REGION)
    user.run("jobs", "--profile", "work")
    assert "profile wrok" in refusal(user, "--profile", "wrok")


def test_an_sso_session_that_was_never_started(user: User) -> None:
    profile = """[profile work]
sso_session = office
sso_account_id = 000000000000
sso_role_name = Crawler
[sso-session office]
sso_region = {AWS_REGION}
sso_start_url = {AWS_ENDPOINT_URL}/start
""".format_map(user.environment)
    message = refusal(with_config(user, profile), "--profile", "work")
    assert "Run `aws sso login --profile work`" in message


def test_a_profile_that_assumes_a_role(stack: Stack, user: User) -> None:
    iam = stack.aws.client("iam")
    trust = {"Effect": "Allow", "Action": "sts:AssumeRole", "Principal": {"AWS": "*"}}
    document = json.dumps({"Version": "2012-10-17", "Statement": [trust]})
    role = iam.create_role(RoleName="crawler", AssumeRolePolicyDocument=document)["Role"]["Arn"]
    iam.attach_role_policy(RoleName="crawler", PolicyArn=stack.outputs["CallerPolicy"])
    profiles = """[profile source]
aws_access_key_id = {AWS_ACCESS_KEY_ID}
aws_secret_access_key = {AWS_SECRET_ACCESS_KEY}
[profile nowhere]
source_profile = source
role_arn = {role}
[profile work]
source_profile = source
role_arn = {role}
region = {AWS_REGION}
""".format(role=role, **stack.aws.environment)
    region = user.environment["AWS_REGION"]
    user = with_config(user, profiles).but(**NO_KEYS, **NO_REGION)
    user.run("jobs", "--profile", "work")
    user.run("jobs", "--profile", "nowhere", "--region", region)
    assert "no AWS region is set" in refusal(user, "--profile", "nowhere")


def test_a_profile_made_by_aws_login(stack: Stack, user: User) -> None:
    session = "arn:aws:iam::000000000000:user/me"
    user = with_config(user, f"[profile work]\nlogin_session = {session}\n").but(**NO_KEYS)
    assert "Run `aws login --profile work`" in refusal(user, "--profile", "work")

    issued = stack.aws.client("sts").get_session_token()["Credentials"]
    token = {
        "accessKeyId": issued["AccessKeyId"],
        "secretAccessKey": issued["SecretAccessKey"],
        "sessionToken": issued["SessionToken"],
        "accountId": "000000000000",
        "expiresAt": "2099-01-01T00:00:00Z",
    }
    cached = {"accessToken": token, "refreshToken": "-", "clientId": "-", "dpopKey": "-"}
    cache = user.folder / ".aws/login/cache"
    cache.mkdir(parents=True)
    (cache / f"{hashlib.sha256(session.encode()).hexdigest()}.json").write_text(json.dumps(cached))
    user.run("jobs", "--profile", "work")


def test_no_region(user: User) -> None:
    assert "no AWS region is set" in refusal(user.but(**NO_REGION))


def test_the_wrong_region(stack: Stack, user: User) -> None:
    message = refusal(user.but(**stack.aws.environment), "--region", "eu-west-1")
    assert "there is no stack honeybee in eu-west-1" in message
    assert "--region" in message


def test_a_stack_of_something_else(stack: Stack, user: User) -> None:
    body = json.dumps({"Resources": {"Queue": {"Type": "AWS::SQS::Queue"}}})
    stack.aws.client("cloudformation").create_stack(StackName="shop", TemplateBody=body)
    owner = replace(user.but(**stack.aws.environment), hive=("--stack", "shop"))
    assert "is not a ready Honeybee stack" in refusal(owner)
