"""Who can reach what, and where secrets end up."""

import base64
import gzip
import json

import pytest
import zstandard
from botocore.exceptions import ClientError

from sites import Site
from stacks import READ_BUCKET, Stack
from users import User, curl


def test_a_bee_cannot_write_to_a_bucket_that_the_stack_may_only_read(
    stack: Stack, user: User, site: Site
) -> None:
    """This also shows that the emulator holds the functions to their roles."""
    site.add_tree(1)
    job = user.detach("get", site.url(), "-o", f"s3://{READ_BUCKET}/out")
    assert "WriteBuckets" in json.dumps(user.wait(job, "paused"))
    assert stack.objects("out/", READ_BUCKET) == {}


def test_secrets_reach_the_site_and_stay_under_their_prefix(
    stack: Stack, user: User, site: Site
) -> None:
    token, password = "t0ken-8f3a61c2", "passw0rd-5d27e9"
    site.add_tree(4)
    start = site.url().replace("//", f"//me:{password}@")
    job = user.detach("crawl", start, "--rate", "0", "--header", f"X-Api-Key: {token}")
    status = user.wait(job)
    login = base64.b64encode(f"me:{password}".encode()).decode()
    [first] = (request.headers for request in site.requests if request.path == "/0.html")
    assert (first["X-Api-Key"], first["Authorization"]) == (token, f"Basic {login}")

    objects = stack.objects(job)
    secret_keys = [key for key in objects if key.startswith("secrets/")]
    assert any(token.encode() in unpack(objects[key]) for key in secret_keys)
    elsewhere = {key: unpack(body) for key, body in objects.items() if key not in secret_keys}
    elsewhere |= {
        "the table": stack.table().encode(),
        "the logs": stack.aws.log.read_bytes(),
        "the replies": json.dumps([status, user.call("GET", f"/jobs/{job}/results")]).encode(),
    }
    for secret in (token, password, login):
        assert [place for place, body in elsewhere.items() if secret.encode() in body] == []

    with pytest.raises(ClientError, match="AccessDenied"):
        user.client("s3").get_object(Bucket=stack.outputs["Bucket"], Key=secret_keys[0])


def unpack(body: bytes) -> bytes:
    """The content of a pack, or of the engine's sections: each a byte, then a zstd frame."""
    if body.startswith(b"\x1f\x8b"):
        return gzip.decompress(body)
    content = b""
    while body[1:].startswith(zstandard.FRAME_HEADER):
        frame = zstandard.ZstdDecompressor().decompressobj()
        content += frame.decompress(body[1:])
        body = frame.unused_data
    return content + body


def test_a_caller_can_write_nothing_by_itself(stack: Stack, user: User) -> None:
    table, bucket = stack.outputs["Table"], stack.outputs["Bucket"]
    for partition in ("jobs", "bees", "schedules"):
        item = {"pk": {"S": partition}, "sk": {"S": "mine"}}
        with pytest.raises(ClientError, match="AccessDenied"):
            user.client("dynamodb").put_item(TableName=table, Item=item)
    for prefix in ("work", "lists", "uploads", "secrets"):
        with pytest.raises(ClientError, match="AccessDenied"):
            user.client("s3").put_object(Bucket=bucket, Key=f"{prefix}/mine", Body=b"")
    with pytest.raises(ClientError, match="AccessDenied"):
        user.client("sqs").send_message(QueueUrl=stack.outputs["BeeQueue"], MessageBody="{}")


def test_a_caller_cannot_run_a_job_on_the_list_of_another(
    stack: Stack, user: User, site: Site
) -> None:
    site.add_tree(1)
    (user.folder / "list").write_text(site.url())
    upload = user.call("POST", "/uploads")[1]
    before = set(stack.objects("uploads/"))
    curl("PUT", upload["url"], None, "--upload-file", str(user.folder / "list"))
    [key] = set(stack.objects("uploads/")) - before
    job = user.call("POST", "/jobs", {"input": upload["input"]})[1]["id"]
    user.wait(job)
    readable = [key.encode(), stack.table().encode(), *map(unpack, stack.objects(job).values())]
    assert not any(upload["input"][-32:].encode() in text for text in readable)

    bucket = f"s3://{stack.outputs['Bucket']}"
    for place in (f"{bucket}/{key}", f"s3://{bucket}/uploads/", f"{bucket}/files/../{key}"):
        assert "the stack's own" in user.run("get", "-i", place, status=2).stderr
    refusal = user.run("get", site.url(), "-o", f"{bucket}/secrets/{job}", status=2).stderr
    assert "the stack's own" in refusal
    assert len(site.requests) == 1
