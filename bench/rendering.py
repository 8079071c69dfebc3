"""An app of 200 pages and 20 scripts, rendered by Honeybee and by Crawlee in the same Chromium."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import threading
from collections.abc import Sequence
from pathlib import Path

from hosting import nginx
from measure import HONEYBEE, ROOT, honeybee, run

PAGES, SCRIPTS = 200, 20
APP = """const page = await (await fetch(location.pathname.replace(".html", ".json"))).json();
const links = page.links.map((it) => `<a href=${it}>on</a>`);
document.body.innerHTML = `<h1>${page.title}</h1>${links}`;"""


def write_app(folder: Path) -> None:
    """The scripts are old, so a cache may take them for fresh."""
    folder.chmod(0o755)
    for number in range(SCRIPTS):
        functions = "".join(
            f"function f{number}_{n}(a) {{ return a * {n}; }}\n" for n in range(500)
        )
        script = folder / f"{number}.js"
        script.write_text(functions if number else f"(async () => {{ {APP} }})()")
        os.utime(script, (1e9, 1e9))
    tags = "".join(
        f"<script defer src=/{number}.js></script>" for number in reversed(range(SCRIPTS))
    )
    for page in range(PAGES):
        links = [f"{child}.html" for child in range(10 * page + 1, min(10 * page + 11, PAGES))]
        (folder / f"{page}.html").write_text(f"<!doctype html>{tags}<body>")
        (folder / f"{page}.json").write_text(json.dumps({"title": f"Page {page}", "links": links}))


def megabytes_below(parent: int) -> float:
    """The proportional set size of all its descendants, which counts shared memory once."""
    total = 0.0
    try:
        for task in Path(f"/proc/{parent}/task").iterdir():
            for child in (task / "children").read_text().split():
                rollup = Path(f"/proc/{child}/smaps_rollup").read_text().partition("Pss:")[2]
                total += int((rollup or "0").split()[0]) / 1e3 + megabytes_below(int(child))
    except OSError:
        pass
    return total


def titles(folder: Path) -> set[str]:
    if (folder / "titles").exists():
        return set((folder / "titles").read_text().splitlines())
    records = map(json.loads, honeybee(folder, "results").splitlines())
    return {record.get("fields", {}).get("title") for record in records}


def measure(command: Sequence[str]) -> tuple[float, float]:
    """Pages a second, and the peak of memory."""
    has_ended, samples = threading.Event(), [0.0]

    def sample() -> None:
        others = megabytes_below(os.getpid())
        while not has_ended.wait(1):
            samples.append(megabytes_below(os.getpid()) - others)

    threading.Thread(target=sample, daemon=True).start()
    found = run(command, titles)
    has_ended.set()
    if found.found != {f"Page {page}" for page in range(PAGES)}:
        sys.exit(f"{command[0]} missed pages")
    return PAGES / found.wall, max(samples)


def compare(rounds: int) -> None:
    chromium = subprocess.check_output([ROOT / "infra/install-chromium"], text=True).strip()
    os.environ["HONEYBEE_CHROMIUM"] = chromium
    peer = ROOT / ".tools/crawlee"
    shutil.copytree(ROOT / "bench/crawlee", peer, dirs_exist_ok=True)
    subprocess.run(["npm", "install", "--silent", "--ignore-scripts"], cwd=peer, check=True)
    with tempfile.TemporaryDirectory() as folder:
        write_app(Path(folder))
        with nginx(Path(folder)) as site:
            ours = [HONEYBEE, "crawl", f"{site}/0.html", "--rate", "0", "--field", "title=h1"]
            commands = {
                "Honeybee, `--wait-for h1`": [*ours, "--wait-for", "h1"],
                "Honeybee, `--render`": [*ours, "--render"],
                "Crawlee": ["node", str(peer / "peer.js"), chromium, f"{site}/0.html"],
            }
            turns = [[measure(command) for command in commands.values()] for _ in range(rounds)]
    print("\n| | pages a second | peak MB |\n|---|---|---|")
    for name, runs in zip(commands, zip(*turns, strict=True), strict=True):
        speed, memory = sorted(runs)[len(runs) // 2]
        print(f"| {name} | {speed:.1f} | {memory:.0f} |")
