"""Gives the Rust tests of the adapters, in main.rs, the emulator that they need."""

import subprocess

import deploy
import project
from emulator import Emulator


def test_the_adapters_keep_the_contract_of_the_ports(aws: Emulator) -> None:
    deploy.stack_without_functions(aws, "contract", {})
    cargo = subprocess.run(
        ["cargo", "test", "--workspace", "--test", "stack"],
        cwd=project.ROOT,
        env=aws.environment | {"HONEYBEE_TEST_STACK": "contract", "RUST_BACKTRACE": "0"},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )
    assert cargo.returncode == 0, cargo.stdout
    assert "SKIPPED" not in cargo.stdout
