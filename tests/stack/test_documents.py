"""Documents, converted by the Bee function in processes of its own."""

import json
import subprocess

import pytest

import project
from sites import Site
from users import User


def test_the_bee_converts_documents_and_outlives_hostile_ones(
    user: User, site: Site, tmp_path_factory: pytest.TempPathFactory
) -> None:
    folder = tmp_path_factory.mktemp("documents")
    make = [
        project.ROOT / ".tools/data/bin/python",
        project.ROOT / "tests/support/make_documents.py",
    ]
    for which in ("honest", "hostile"):
        subprocess.run([*make, which, folder], check=True)
    site.add_folder(folder)
    reasons = {
        "/guide.pdf": None,
        "/report.docx": None,
        "/locked.pdf": "encrypted",
        "/deep.pdf": "damaged",
        "/bomb.pdf": "too_large",
    }

    user.run("get", *map(site.url, reasons), "--name", "documents", "--markdown", "--rate", "0")

    lines = user.run("results", "documents").stdout.splitlines()
    records = {row["url"].removeprefix(site.origin): row for row in map(json.loads, lines)}
    assert {path: row.get("markdown_reason") for path, row in records.items()} == reasons
    assert records["/guide.pdf"]["markdown"].startswith("# Wintering\n")
    assert records["/report.docx"]["title"] == "Hives & frames"
    assert "204 MiB" in records["/bomb.pdf"]["markdown_error"]
    assert site.hits() == dict.fromkeys(reasons, 1)
