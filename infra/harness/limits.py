"""Runs the emulator with the limits of AWS that it lacks, and with weather for those who ask.

It has no settings for these, so they are wrapped around its functions. tests/stack/test_limits.py
fails if a new version of the emulator gets round one.
"""

import asyncio
import json
import resource
from contextlib import suppress
from typing import Any

from ministack import app
from ministack.core.lambda_runtime import ProvidedWorker
from ministack.services import apigateway

from weather import Sky

DESCRIPTORS = 1024
# 6 MiB and 100 bytes, as Lambda's own refusal says.
MAX_REPLY_BYTES = 6_291_556


def limit_descriptors() -> None:
    spawn = ProvidedWorker._spawn

    def spawn_limited(worker: Any, init_timeout: float | None = None) -> None:
        spawn(worker, init_timeout)
        # A function that a test has made another user's sets the limit itself.
        with suppress(PermissionError):
            resource.prlimit(worker._proc.pid, resource.RLIMIT_NOFILE, (DESCRIPTORS, DESCRIPTORS))

    ProvidedWorker._spawn = spawn_limited


def limit_replies() -> None:
    record = ProvidedWorker._record_result

    def record_limited(worker: Any, generation: int, request: str, kind: str, reply: Any) -> Any:
        size = len(json.dumps(reply, ensure_ascii=False, separators=(",", ":")).encode())
        if size > MAX_REPLY_BYTES:
            message = f"a reply of {size} bytes is over the {MAX_REPLY_BYTES} that Lambda allows"
            refusal = {"errorType": "Function.ResponseSizeTooLarge", "errorMessage": message}
            return record(worker, generation, request, "error", refusal)
        return record(worker, generation, request, kind, reply)

    ProvidedWorker._record_result = record_limited


def limit_calls() -> None:
    invoke = apigateway._invoke_lambda_proxy

    async def invoke_limited(integration: dict[str, Any], *rest: Any, **named: Any) -> Any:
        # As on AWS, the function runs on after its caller has been turned away.
        call = asyncio.shield(invoke(integration, *rest, **named))
        try:
            return await asyncio.wait_for(call, int(integration["timeoutInMillis"]) / 1000)
        except TimeoutError:
            return 503, {"Content-Type": "application/json"}, b'{"message":"Service Unavailable"}'

    apigateway._invoke_lambda_proxy = invoke_limited


if __name__ == "__main__":
    limit_descriptors()
    limit_replies()
    limit_calls()
    app.app = Sky(app.app)
    app.main()
