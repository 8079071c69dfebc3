"""Gives the Rust tests of the adapters, in on_emulator.rs, the emulator that they need."""

import subprocess

import deploy
import project
from emulator import Emulator


def test_the_adapters_keep_the_contract_of_the_ports(aws: Emulator) -> None:
    deploy.stack_without_functions(aws, "contract", {})
    cargo = subprocess.run(
        ["cargo", "test", "--workspace", "--test", "stack", "--", "--ignored"],
        cwd=project.ROOT,
        env=aws.environment | {"HONEYBEE_TEST_STACK": "contract", "RUST_BACKTRACE": "0"},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )
    assert cargo.returncode == 0, cargo.stdout
    assert "running 0 tests" not in cargo.stdout
    assert " 0 filtered out" in cargo.stdout, "each of these tests must be marked #[ignore]"
