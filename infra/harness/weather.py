"""What DynamoDB, SQS and S3 do on an ordinary day: answer late, throttle, and report conflicts."""

import asyncio
import json
import random
import re
from collections import Counter
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from typing import Any

# `PUT` sets the weather. `DELETE` clears it, and answers with what it did.
PATH = "/_honeybee/weather"

Message = dict[str, Any]
Receive = Callable[[], Awaitable[Message]]
Send = Callable[[Message], Awaitable[None]]


@dataclass(frozen=True)
class Weather:
    # It decides the fate of each operation's first, second, … call, however the operations mix.
    seed: int = 0
    # The least and the most seconds that are added to a call.
    latency: tuple[float, float] = (0.005, 0.05)
    # The share of calls that are throttled, and of table writes that meet a transaction.
    throttling: float = 0.1
    conflicts: float = 0.2


@dataclass(frozen=True)
class Reply:
    status: int
    body: str
    headers: dict[str, str] = field(default_factory=dict)

    async def send(self, send: Send) -> None:
        headers = [(name.encode(), value.encode()) for name, value in self.headers.items()]
        await send({"type": "http.response.start", "status": self.status, "headers": headers})
        await send({"type": "http.response.body", "body": self.body.encode()})


def refusal(code: str, **details: Any) -> Reply:
    body = json.dumps({"__type": code, "message": "it is the weather", **details})
    return Reply(400, body, {"content-type": "application/x-amz-json-1.0"})


THROTTLED = {
    "dynamodb": refusal("ThrottlingException"),
    "sqs": refusal("RequestThrottled"),
    "s3": Reply(503, "<Error><Code>SlowDown</Code></Error>", {"content-type": "application/xml"}),
}
CONFLICTED = {
    "PutItem": refusal("TransactionConflictException"),
    "DeleteItem": refusal("TransactionConflictException"),
    "TransactWriteItems": refusal(
        "TransactionCanceledException", CancellationReasons=[{"Code": "TransactionConflict"}]
    ),
}
# The SDK's tries after these go through, so that no test fails by a run of bad luck.
THROTTLED_TRIES = 2


async def read_body(receive: Receive) -> bytes:
    message = await receive()
    body = bytearray(message.get("body", b""))
    while message.get("more_body"):
        message = await receive()
        body += message.get("body", b"")
    return bytes(body)


class Sky:
    """ASGI middleware around the emulator. It is clear until it is given a weather."""

    def __init__(self, emulator: Callable[[Message, Receive, Send], Awaitable[None]]) -> None:
        self.emulator = emulator
        self.weather: Weather | None = None
        self.calls = Counter[str]()
        self.events = Counter[str]()

    async def __call__(self, scope: Message, receive: Receive, send: Send) -> None:
        if scope.get("path") == PATH:
            asked = await read_body(receive)
            await Reply(200, json.dumps(self.events)).send(send)
            self.weather = Weather(**json.loads(asked)) if scope["method"] == "PUT" else None
            self.calls, self.events = Counter(), Counter()
        elif scope["type"] == "http" and self.weather and (reply := await self.meet(scope)):
            await read_body(receive)
            await reply.send(send)
        else:
            await self.emulator(scope, receive, send)

    async def meet(self, scope: Message) -> Reply | None:
        """Delays a call, and gives the refusal that it gets in place of an answer, if any."""
        headers = {name.decode(): value.decode("latin-1") for name, value in scope["headers"]}
        signed = re.search(r"/(dynamodb|sqs|s3)/aws4_request", headers.get("authorization", ""))
        if not (signed and (weather := self.weather)):
            return None
        service = signed[1]
        operation = headers.get("x-amz-target", str(scope["method"])).rpartition(".")[2]
        self.calls[operation] += 1
        dice = random.Random(f"{weather.seed} {operation} {self.calls[operation]}")
        await asyncio.sleep(dice.uniform(*weather.latency))

        attempt = re.search(r"attempt=(\d+)", headers.get("amz-sdk-request", ""))
        may_throttle = not attempt or int(attempt[1]) <= THROTTLED_TRIES
        if dice.random() < weather.throttling and may_throttle:
            self.events[f"throttled {service}"] += 1
            return THROTTLED[service]
        if dice.random() < weather.conflicts and operation in CONFLICTED:
            self.events[f"conflicted {operation}"] += 1
            return CONFLICTED[operation]
        return None
