"""Deploys a stack named honeybee to an emulator, runs COMMAND against it, and removes it all.

COMMAND, or else a shell, finds `honeybee` on its PATH, and `--stack honeybee` works. It finds the
API's address in HONEYBEE_API, and the path of the functions' log in HONEYBEE_EMULATOR_LOG.
"""

import argparse
import os
import signal
import subprocess
import sys
from pathlib import Path

import deploy
import emulator
import project
import servers


def parameter(text: str) -> tuple[str, str]:
    key, value = text.split("=", 1)
    return key, value


def arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="infra/emulate", description=__doc__)
    parser.add_argument(
        "--parameter",
        metavar="KEY=VALUE",
        type=parameter,
        action="append",
        default=[],
        help="set a parameter of the stack; AllowPrivate is on unless you set it",
    )
    parser.add_argument(
        "--built",
        action="store_const",
        const=project.ROOT / ".aws-sam/build/template.yaml",
        help="deploy what `sam build` made, rather than debug binaries",
    )
    parser.add_argument("command", metavar="COMMAND", nargs=argparse.REMAINDER)
    return parser.parse_args()


def run(command: list[str], environment: dict[str, str]) -> int:
    """The command's exit status, as a shell would give it."""
    try:
        child = subprocess.Popen(command, env=environment)
    except OSError as error:
        print(f"infra/emulate: cannot run {command[0]}: {error.strerror}", file=sys.stderr)
        return 127
    # The terminal sends Ctrl-C to the command too, which needs the stack until it has stopped.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    for number in (signal.SIGHUP, signal.SIGTERM):
        signal.signal(number, lambda received, _frame: child.send_signal(received))
    status = child.wait()
    return status if status >= 0 else 128 - status


def main() -> int:
    options = arguments()
    built: Path | None = options.built
    if built and not built.exists():
        raise project.HarnessError(f"there is no {built}. Run `sam build` first")
    command = options.command[1:] if options.command[:1] == ["--"] else options.command

    servers.unwind_on_signals()
    project.build()
    with emulator.start() as aws:
        print(f"Deploying the stack honeybee to an emulator at {aws.endpoint}", file=sys.stderr)
        parameters = {"AllowPrivate": "true", **dict(options.parameter)}
        outputs = deploy.stack(aws, "honeybee", parameters, built)
        environment = aws.environment | {
            "PATH": f"{project.binaries()}{os.pathsep}{os.environ['PATH']}",
            "HONEYBEE_API": outputs["ApiUrl"],
            "HONEYBEE_EMULATOR_LOG": str(aws.log),
        }
        if not command:
            print("Try `honeybee jobs --stack honeybee`. Leave with `exit`.", file=sys.stderr)
        return run(command or [os.environ.get("SHELL", "sh")], environment)


if __name__ == "__main__":
    try:
        sys.exit(main())
    except project.HarnessError as error:
        sys.exit(f"infra/emulate: {error}")
