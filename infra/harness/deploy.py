"""Deploys the template to an emulator."""

import json
import subprocess
import zipfile
from pathlib import Path

import project
import template
from emulator import Emulator

Outputs = dict[str, str]


def stack(
    aws: Emulator,
    name: str,
    parameters: dict[str, str],
    built: Path | None = None,
    binaries: Path | None = None,
) -> Outputs:
    """Runs `sam deploy` on the template that `sam build` wrote, or else on a folder of binaries,
    which is the debug one unless given."""
    staged = template.for_emulator(template.load(built or project.TEMPLATE), parameters)
    for function in template.resources(staged, template.FUNCTION).values():
        properties = function["Properties"]
        if built:
            properties["CodeUri"] = str(built.resolve().parent / properties["CodeUri"])
        else:
            binary = (binaries or project.binaries()) / template.binary(function)
            properties["CodeUri"] = str(package(binary, aws.scratch))
    path = aws.scratch / f"{name}.json"
    path.write_text(json.dumps(staged))

    command: list[str | Path] = [project.tool("sam"), "deploy", "--template-file", path]
    command += ["--config-file", project.ROOT / "samconfig.toml", "--stack-name", name]
    command += ["--parameter-overrides", *(f"{key}={value}" for key, value in parameters.items())]
    sam = subprocess.run(
        command, env=aws.environment, stdin=subprocess.DEVNULL, capture_output=True, text=True
    )
    if sam.returncode:
        raise project.HarnessError(f"`sam deploy` failed:\n{sam.stdout}{sam.stderr}")
    return outputs(aws, name)


def stack_without_functions(aws: Emulator, name: str, parameters: dict[str, str]) -> Outputs:
    cloudformation = aws.client("cloudformation")
    cloudformation.create_stack(
        StackName=name,
        TemplateBody=json.dumps(template.without_functions(template.load())),
        Parameters=[{"ParameterKey": k, "ParameterValue": v} for k, v in parameters.items()],
    )
    waiter = cloudformation.get_waiter("stack_create_complete")
    waiter.wait(StackName=name, WaiterConfig={"Delay": 0.1, "MaxAttempts": 1200})
    return outputs(aws, name)


def outputs(aws: Emulator, name: str) -> Outputs:
    [found] = aws.client("cloudformation").describe_stacks(StackName=name)["Stacks"]
    return {output["OutputKey"]: output["OutputValue"] for output in found["Outputs"]}


def package(binary: Path, folder: Path) -> Path:
    """Zips a binary as a function's code. SAM would take far longer over its symbols."""
    archive, stripped = folder / f"{binary.name}.zip", folder / "bootstrap"
    if not archive.exists():
        subprocess.run(["strip", "-o", stripped, binary], check=True)
        with zipfile.ZipFile(archive, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as code:
            code.write(stripped, stripped.name)
        stripped.unlink()
    return archive
