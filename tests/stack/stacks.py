"""A deployed stack, as its operator sees it."""

import json
import os
import signal
import subprocess
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, timedelta

import deploy
from emulator import Emulator
from users import Json, curl

READ_BUCKET = "lists-of-mine"
WRITE_BUCKET = "files-of-mine"
PARAMETERS = {
    "AllowPrivate": "true",
    # Long enough for a busy emulator to answer a heartbeat, since a lost lease repeats requests.
    "LeaseSeconds": "15",
    "SliceSeconds": "2",
    "ReadBuckets": f"other-lists,{READ_BUCKET}",
    "WriteBuckets": WRITE_BUCKET,
}
QUEUES = ("RegisterQueue", "BeeQueue", "SmallBeeQueue", "PostProcessQueue")


@dataclass(frozen=True)
class Stack:
    aws: Emulator
    name: str
    outputs: deploy.Outputs

    def keys_for(self, policy: str) -> dict[str, str]:
        """The credentials of a new IAM user who has nothing but one of the stack's policies."""
        iam, user = self.aws.client("iam"), f"{policy}-{os.urandom(4).hex()}"
        iam.create_user(UserName=user)
        iam.attach_user_policy(UserName=user, PolicyArn=self.outputs[policy])
        key = iam.create_access_key(UserName=user)["AccessKey"]
        return {
            "AWS_ACCESS_KEY_ID": key["AccessKeyId"],
            "AWS_SECRET_ACCESS_KEY": key["SecretAccessKey"],
        }

    def objects(self, containing: str = "", bucket: str | None = None) -> dict[str, bytes]:
        s3, bucket = self.aws.client("s3"), bucket or self.outputs["Bucket"]
        pages = s3.get_paginator("list_objects_v2").paginate(Bucket=bucket)
        keys = (found["Key"] for page in pages for found in page.get("Contents", []))
        return {
            key: s3.get_object(Bucket=bucket, Key=key)["Body"].read()
            for key in keys
            if containing in key
        }

    def table(self) -> str:
        pages = self.aws.client("dynamodb").get_paginator("scan")
        return json.dumps(
            [page["Items"] for page in pages.paginate(TableName=self.outputs["Table"])]
        )

    def messages(self, queue: str) -> list[str]:
        """The bodies in a queue, hidden ones too, through a window that only the emulator has."""
        url = f"{self.aws.endpoint}/_ministack/sqs/messages?QueueUrl={self.outputs[queue]}"
        accounts: Json = curl("GET", url)[1]["messages"]
        queues = (q for account in accounts.values() for r in account.values() for q in r.values())
        return [message["Body"] for messages in queues for message in messages]

    def duplicate_messages(self) -> int:
        sqs = self.aws.client("sqs")
        copies = [(self.outputs[queue], body) for queue in QUEUES for body in self.messages(queue)]
        for url, body in copies:
            sqs.send_message(QueueUrl=url, MessageBody=body)
        return len(copies)

    def purge_queues(self) -> None:
        for queue in QUEUES:
            self.aws.client("sqs").purge_queue(QueueUrl=self.outputs[queue])

    def set_polling(self, enabled: bool) -> None:
        """Whether the functions get their queues' messages."""
        functions = self.aws.client("lambda")
        for mapping in functions.list_event_source_mappings()["EventSourceMappings"]:
            functions.update_event_source_mapping(UUID=mapping["UUID"], Enabled=enabled)

    def timers(self) -> list[Json]:
        scheduler, group = self.aws.client("scheduler"), self.outputs["ScheduleGroup"]
        names = (timer["Name"] for timer in scheduler.list_schedules(GroupName=group)["Schedules"])
        return [scheduler.get_schedule(GroupName=group, Name=name) for name in names]

    def tick(self, timer: Json) -> None:
        """Invokes a timer's target now, with the time of its next tick, as Scheduler would then."""
        time = f"{timer['StartDate'].astimezone(UTC) + timedelta(minutes=1):%Y-%m-%dT%H:%M}:00Z"
        target, functions = timer["Target"], self.aws.client("lambda")
        payload = target["Input"].replace("<aws.scheduler.scheduled-time>", time)
        reply = functions.invoke(FunctionName=target["Arn"], Payload=payload)
        assert "FunctionError" not in reply, reply["Payload"].read()

    def kill_functions(self) -> int:
        """Kills every function's process: they are the children of our emulator."""
        table = subprocess.check_output(["ps", "-A", "-o", "pid=", "-o", "ppid="], text=True)
        pairs = (map(int, line.split()) for line in table.splitlines())
        children = [pid for pid, parent in pairs if parent == self.aws.pid]
        for pid in children:
            with suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
        return len(children)
