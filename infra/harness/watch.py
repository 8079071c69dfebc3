"""Runs the three functions under `cargo lambda watch`, with their queues chained, until Ctrl-C.

An emulator holds the table, the bucket and the queues. Options other than those below go to
`cargo lambda watch`.
"""

import argparse
import sys
from pathlib import Path
from typing import Any

import deploy
import emulator
import project
import servers
import template
from relay import Relay

STACK = "honeybee"
# Short steps, so that a reload in the middle of one costs seconds.
PARAMETERS = {"AllowPrivate": "true", "LeaseSeconds": "10", "SliceSeconds": "5"}
OTHER_BEES = ("HONEYBEE_SMALL_BEE_QUEUE", "HONEYBEE_RENDER_BEE_QUEUE")


def variables(source: template.Template, outputs: deploy.Outputs) -> dict[str, str]:
    """The environment that the template gives its functions, less their metrics and timers."""
    given = source["Globals"]["Function"]["Environment"]["Variables"].items()
    found = {name: outputs[value["Ref"]] for name, value in given if value.get("Ref") in outputs}
    # One process stands for a binary, so all Bees share a queue.
    return {name: value for name, value in found.items() if name not in OTHER_BEES}


def queue_of(function: dict[str, Any]) -> str:
    queue = function["Properties"]["Events"]["Messages"]["Properties"]["Queue"]
    return str(queue["Fn::GetAtt"][0])


def main() -> int:
    parser = argparse.ArgumentParser(prog="infra/watch", description=__doc__, allow_abbrev=False)
    parser.add_argument("--port", type=int, default=9000, help="where to listen (default 9000)")
    options, passed_on = parser.parse_known_args()

    servers.unwind_on_signals()
    project.build()
    source = template.load()
    with emulator.start() as aws:
        outputs = deploy.stack_without_functions(aws, STACK, PARAMETERS)
        environment = aws.environment | variables(source, outputs)
        environment["CARGO"] = str(Path(__file__).resolve().with_name("cargo-for-watch"))
        environment["HONEYBEE_BINARIES"] = str(project.binaries())
        command: list[str | Path] = [project.tool("cargo-lambda"), "lambda", "watch"]
        command += ["--invoke-address", servers.LOOPBACK, "--invoke-port", str(options.port)]
        command += ["--disable-cors", "--wait", *passed_on]
        if "--concurrency" not in passed_on:
            # With one register, the API would wait while a list is read.
            command += ["--concurrency", "2"]

        with servers.serve(command, options.port, env=environment, cwd=project.ROOT) as watch:
            address = f"http://{servers.LOOPBACK}:{options.port}"
            for name in ("Register", "Bee", "PostProcess"):
                function = source["Resources"][name]
                invoke = f"{address}/2015-03-31/functions/{template.binary(function)}/invocations"
                lease = int(outputs["LeaseSeconds"])
                Relay(aws.client("sqs"), outputs[queue_of(function)], invoke, lease).start()
            print(
                f"The API is at {address}/lambda-url/register\n"
                f"For `honeybee --stack {STACK}` in another terminal:\n"
                f"  export AWS_ENDPOINT_URL={aws.endpoint} AWS_REGION={emulator.REGION}"
                f" AWS_ACCESS_KEY_ID={emulator.ROOT_KEY} AWS_SECRET_ACCESS_KEY={emulator.ROOT_KEY}",
                flush=True,
            )
            return watch.wait()


if __name__ == "__main__":
    try:
        sys.exit(main())
    except project.HarnessError as error:
        sys.exit(f"infra/watch: {error}")
