"""Which crate may depend on which, and that no modules import each other in a circle."""

import json
import subprocess
from pathlib import Path
from typing import Any

import pytest

import project
from modules import Crate

# Names are without `honeybee-`. A `?` marks a dependency that must be optional. The command and the
# crates in tests/ may depend on any, and so may every crate's own tests.
ARROWS = {
    "register": {"core", "lists", "extract", "export", "aws?"},
    "bee": {"core", "net", "bodies", "extract", "documents", "media", "aws?"},
    "post-process": {"core", "aws?"},
    "core": set(),
    "net": {"core"},
    "bodies": {"core", "net"},
    "extract": {"core"},
    "lists": set(),
    "media": {"core"},
    "documents": {"core", "extract"},
    "export": {"core", "bodies", "extract", "documents", "media"},
    "aws": {"core"},
    "deploy": {"aws"},
    "local": {"core"},
}
UNRESTRICTED = {"honeybee", "contract", "simulation"}


@pytest.fixture(scope="module")
def packages() -> Any:
    command = ["cargo", "metadata", "--no-deps", "--format-version", "1"]
    return json.loads(subprocess.check_output(command, cwd=project.ROOT))["packages"]


def wrong_arrows(package: Any) -> list[str]:
    name = package["name"].removeprefix("honeybee-")
    if name in UNRESTRICTED:
        return []
    assert name in ARROWS, f"add {name} to ARROWS, with what it may depend on"
    wrong = []
    for dependency in package["dependencies"]:
        to = dependency["name"].removeprefix("honeybee-")
        permits = {to, f"{to}?"} if dependency["optional"] else {to}
        if "path" in dependency and dependency["kind"] != "dev" and not permits & ARROWS[name]:
            wrong.append(f"{name} -> {to}")
    return wrong


def test_each_crate_depends_only_on_those_that_it_may(packages: Any) -> None:
    assert [arrow for package in packages for arrow in wrong_arrows(package)] == []


def test_no_modules_import_each_other_in_a_circle(packages: Any) -> None:
    roots = [Path(target["src_path"]) for package in packages for target in package["targets"]]
    circles = [[str(root), *uses] for root in roots for uses in Crate(root).circles()]
    assert not circles, "\n".join("\n    ".join(circle) for circle in circles)


def test_a_wrong_arrow_is_found() -> None:
    def wrong(to: str, **changes: object) -> list[str]:
        dependency = {"name": f"honeybee-{to}", "path": to, "kind": None, "optional": False}
        return wrong_arrows({"name": "honeybee-bee", "dependencies": [dependency | changes]})

    assert wrong("lists") == wrong("lists", optional=True) == ["bee -> lists"]
    assert wrong("aws") == ["bee -> aws"]
    assert wrong("core") == wrong("aws", optional=True) == wrong("lists", kind="dev") == []


@pytest.mark.parametrize(
    ("b", "is_circle"),
    [
        ("use crate::{Top, a::{self as first,}};", True),
        ("fn f() { super::a::g() }", True),
        ("mod inner { use super::super::a::A; }", True),
        ("use crate::c::C;", True),
        ("use crate::A;", True),
        ("use crate::FromGlob;", True),
        ("use super::*; fn f(_: A) {}", True),
        ("const QUOTE: char = '\"'; use crate::a::A;", True),
        ("use crate::Top;", False),
        ('const TEXT: &str = r#"" crate::a::A"#; // crate::a::A', False),
        ("#[cfg(test)] mod tests { use crate::a::A; }", False),
    ],
)
def test_a_circle_is_found_however_it_is_written(b: str, is_circle: bool, tmp_path: Path) -> None:
    sources = {
        "lib": "mod a; mod b; mod c; pub use a::A; pub use c::*; struct Top;",
        "a": "use crate::b; pub struct A;",
        "b": b,
        "c": "use crate::a::A; pub struct C; pub struct FromGlob;",
    }
    for name, source in sources.items():
        (tmp_path / f"{name}.rs").write_text(source)
    assert bool(Crate(tmp_path / "lib.rs").circles()) == is_circle
