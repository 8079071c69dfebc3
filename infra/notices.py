"""Prints the licences of the crates and the data that the released binaries are built from."""

import json
import re
import subprocess
import sys
from collections import defaultdict
from pathlib import Path

LICENCE_FILE = re.compile(r"(licen[cs]e|copying|copyright|notice)(?!.*\.rs$)", re.IGNORECASE)
RULE = "=" * 100
MODEL_NOTICE = Path(__file__).parent.parent / "crates/extract/src/content/NOTICE"


def cargo(*arguments: str) -> str:
    return subprocess.check_output(
        ["cargo", *arguments, "--locked"], cwd=Path(__file__).parent.parent, encoding="utf-8"
    )


def licence_texts(crate: Path) -> set[str]:
    """Those in its folders too, where a crate keeps the C library that it bundles."""
    files = (path for path in crate.rglob("*") if LICENCE_FILE.match(path.name) and path.is_file())
    return {path.read_text(encoding="utf-8", errors="replace").strip() for path in files}


def main() -> None:
    tree = cargo("tree", "--edges=normal", "--prefix=none")
    built = {tuple(line.split()[:2]) for line in tree.splitlines()}
    lines = ["Honeybee is built from these crates, whose source is at the addresses given.", ""]
    crates_by_text: defaultdict[str, list[str]] = defaultdict(list)
    for crate in json.loads(cargo("metadata", "--format-version=1"))["packages"]:
        name, version = crate["name"], crate["version"]
        if crate["source"] and (name, f"v{version}") in built:
            lines.append(f"{name} ({crate['license']}): https://crates.io/crates/{name}/{version}")
            for text in sorted(licence_texts(Path(crate["manifest_path"]).parent)):
                crates_by_text[text].append(f"{name} {version}")
    for text, crates in crates_by_text.items():
        lines += ["", RULE, ", ".join(crates), RULE, "", text]
    lines += ["", RULE, "WCXB", RULE, "", MODEL_NOTICE.read_text(encoding="utf-8").strip()]
    sys.stdout.buffer.write("\n".join([*lines, ""]).encode())


if __name__ == "__main__":
    main()
