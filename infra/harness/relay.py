"""Carries a queue's messages to a function, as an event source mapping does on AWS."""

import contextlib
import json
import sys
import threading
import urllib.request
from dataclasses import dataclass
from typing import Any

from botocore.exceptions import BotoCoreError, ClientError

DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))


@dataclass(frozen=True)
class Relay:
    sqs: Any
    queue_url: str
    invoke_url: str
    # How long a message stays hidden if its function never gets as far as hiding it.
    lease_seconds: int

    def start(self) -> None:
        threading.Thread(target=self.poll, daemon=True).start()

    def poll(self) -> None:
        # The emulator goes away under this thread when all is over.
        with contextlib.suppress(BotoCoreError, ClientError):
            while True:
                received = self.sqs.receive_message(
                    QueueUrl=self.queue_url, WaitTimeSeconds=5, VisibilityTimeout=self.lease_seconds
                )
                # A thread each, since a call whose function is reloaded under it never returns.
                for message in received.get("Messages", []):
                    threading.Thread(target=self.deliver, args=[message], daemon=True).start()

    def deliver(self, message: dict[str, str]) -> None:
        receipt = message["ReceiptHandle"]
        record = {
            "eventSource": "aws:sqs",
            "messageId": message["MessageId"],
            "receiptHandle": receipt,
            "body": message["Body"],
        }
        try:
            with DIRECT.open(self.invoke_url, json.dumps({"Records": [record]}).encode()) as reply:
                if json.load(reply).get("batchItemFailures") == []:
                    self.sqs.delete_message(QueueUrl=self.queue_url, ReceiptHandle=receipt)
        except (OSError, ClientError) as error:
            print(f"{self.invoke_url} failed, and will be tried again: {error}", file=sys.stderr)
