"""The licences of the crates and the data that the released binaries are built from."""

import functools
import json
import re
import subprocess
from collections import defaultdict
from pathlib import Path

from binaries import CHECKOUT

LICENCE_FILE = re.compile(r"(licen[cs]e|copying|copyright|notice)(?!.*\.rs$)", re.IGNORECASE)
RULE = "=" * 100
# The wording is the one that its licence prescribes.
IJG_CREDIT = "This software is based in part on the work of the Independent JPEG Group."
MODEL_NOTICE = CHECKOUT / "crates/extract/src/content/NOTICE"


def cargo(*arguments: str) -> str:
    return subprocess.check_output(
        ["cargo", *arguments, "--locked"], cwd=CHECKOUT, encoding="utf-8"
    )


def licence_texts(crate: Path) -> set[str]:
    """Those in its folders too, where a crate keeps the C library that it bundles."""
    files = (path for path in crate.rglob("*") if LICENCE_FILE.match(path.name) and path.is_file())
    return {path.read_text(encoding="utf-8", errors="replace").strip() for path in files}


@functools.cache
def text(triple: str) -> str:
    tree = cargo("tree", "--edges=normal", "--prefix=none", f"--target={triple}")
    built = {tuple(line.split()[:2]) for line in tree.splitlines()}
    lines = ["Honeybee is built from these crates, whose source is at the addresses given.", ""]
    crates_by_text: defaultdict[str, list[str]] = defaultdict(list)
    for crate in json.loads(cargo("metadata", "--format-version=1"))["packages"]:
        name, version = crate["name"], crate["version"]
        if crate["source"] and (name, f"v{version}") in built:
            lines.append(f"{name} ({crate['license']}): https://crates.io/crates/{name}/{version}")
            for licence in sorted(licence_texts(Path(crate["manifest_path"]).parent)):
                crates_by_text[licence].append(f"{name} {version}")
    for licence, crates in crates_by_text.items():
        lines += ["", RULE, ", ".join(crates), RULE, "", licence]
    lines += ["", RULE, "IJG", RULE, "", IJG_CREDIT]
    lines += ["", RULE, "WCXB", RULE, "", MODEL_NOTICE.read_text(encoding="utf-8").strip()]
    return "\n".join([*lines, ""])
