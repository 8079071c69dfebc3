"""Reads the stack's template, and makes the few changes that the emulator needs."""

import copy
import json
from pathlib import Path
from typing import Any

from samtranslator.yaml_helper import yaml_parse

import project

Template = dict[str, Any]

FUNCTION = "AWS::Serverless::Function"


def load(path: Path = project.TEMPLATE) -> Template:
    template: Template = yaml_parse(path.read_text())
    return template


def resources(template: Template, *types: str) -> dict[str, Any]:
    return {name: value for name, value in template["Resources"].items() if value["Type"] in types}


def binary(function: dict[str, Any]) -> str:
    return str(function["Metadata"]["BuildProperties"]["Binary"])


def for_emulator(template: Template, parameters: dict[str, str]) -> Template:
    template = copy.deepcopy(template)
    # The emulator speaks plain HTTP, which this policy refuses.
    del template["Resources"]["TlsOnly"]
    # A parameter reaches the emulator's queue poller as a string, and stops it.
    for function in resources(template, FUNCTION).values():
        scaling = function["Properties"]["Events"]["Messages"]["Properties"]["ScalingConfig"]
        if isinstance(scaling["MaximumConcurrency"], dict):
            name = scaling["MaximumConcurrency"]["Ref"]
            value = parameters.get(name, template["Parameters"][name]["Default"])
            scaling["MaximumConcurrency"] = int(value)
    # Its functions run on this machine, and would find a browser that Lambda does not have.
    template["Globals"]["Function"]["Environment"]["Variables"]["HONEYBEE_CHROMIUM"] = "/none"
    # It checks a call on any schedule as if that were in the default group.
    text = json.dumps(template).replace("schedule/${ScheduleGroup}/", "schedule/default/")
    return dict(json.loads(text))


def without_functions(template: Template) -> Template:
    """The table, the bucket and the queues alone, for stages that run elsewhere."""
    kept = resources(template, "AWS::DynamoDB::Table", "AWS::S3::Bucket", "AWS::SQS::Queue")
    names = {*kept, *template["Parameters"]}
    references = [{"Ref": name} for name in names]
    outputs = template["Outputs"].items()
    return {
        "Parameters": template["Parameters"],
        "Conditions": template["Conditions"],
        "Resources": kept,
        "Outputs": {key: output for key, output in outputs if output["Value"] in references},
    }
