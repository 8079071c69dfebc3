"""Every `honeybee` command of the README and the guides, run by a shell in the page's own order."""

import os
import re
import subprocess
from collections.abc import Iterator
from contextlib import ExitStack
from http.server import SimpleHTTPRequestHandler
from pathlib import Path
from typing import Any

import pytest

import example_site
import project
import servers
import stacks
from sites import PATIENCE_SECONDS
from stacks import Stack
from users import User

# These have no commands for users, or a test of their own.
OTHERS = {"develop", "install", "recipes"}
PAGES = [project.ROOT / "README.md", *sorted((project.ROOT / "docs").glob("*.md"))]
COMMAND = re.compile(r"(?m)^(?:\$ )?((?:echo \w+ \| )?honeybee .*|openssl .*)\n")
SHOP = "http://127.0.0.1:8000"


class Shop(SimpleHTTPRequestHandler):
    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments, directory=project.ROOT / "examples/site")


def commands(page: Path) -> Iterator[tuple[str, str | None]]:
    """Each command, and its output if the page shows that."""
    text = page.read_text()
    for kind, block in re.findall(r"(?s)```(sh|console)\n(.*?)```", text.replace("\\\n", "")):
        _, *parts = COMMAND.split(block)
        for line, output in zip(parts[::2], parts[1::2], strict=True):
            yield line, output if kind == "console" else None
    if page.stem == "switching":
        for line in re.findall(r"`(honeybee [^`]*)`", text[: text.index("surprise")]):
            yield line.replace("URL", "https://example.com/shop/"), None


def steady(output: str) -> list[list[str]]:
    """The words of each line, in no order, without ids, times and paths."""
    text = re.sub(r"\b01\w{13}\b|\b(\d+m )?[\d.]+m?s\b|\S*\.honeybee\S*", "…", output)
    return sorted(line.split() for line in text.splitlines())


def add_files(folder: Path, site: str, stack: Stack) -> None:
    script = re.findall(r"(?s)```js\n(.*?)```", (project.ROOT / "docs/scripts.md").read_text())[0]
    files = {
        "urls.csv": f"url\n{site}/report.pdf\n",
        "urls.txt": f"{site}/report.pdf\n",
        "reports.txt": f"{site}/report.pdf\n",
        "sites.csv": f"url\n{site}/\n",
        "images.csv": f"url,caption\n{site}/1.png,A page\n",
        "words.txt": "oak\n",
        "shop.js": script,
        "README.md": "[Setup](docs/setup.md#install)\n",
        "docs/setup.md": f"# Install\n\n{site}/\n",
    }
    (folder / "docs").mkdir()
    for name, text in files.items():
        (folder / name).write_text(text)
    s3 = stack.aws.client("s3")
    s3.put_object(Bucket=stacks.READ_BUCKET, Key="manual/today/a.txt", Body=files["urls.txt"])


@pytest.mark.parametrize(
    "page", [p for p in PAGES if p.stem not in OTHERS and any(commands(p))], ids=lambda p: p.stem
)
def test_a_pages_commands_do_what_it_says(page: Path, user: User, stack: Stack) -> None:
    with ExitStack() as running:
        site = running.enter_context(example_site.serve())
        shop = running.enter_context(example_site.serve(Shop))
        add_files(user.folder, site, stack)
        bee = f"localhost:{servers.free_port()}"
        swaps = {
            "https://example.com": site,
            SHOP: shop,
            "s3://my-lists": f"s3://{stacks.READ_BUCKET}/manual",
            "s3://my-files": f"s3://{stacks.WRITE_BUCKET}/{page.stem}.md",
            "0.0.0.0:8723": bee.replace("localhost", "127.0.0.1"),
            "bee.example.com:8723": bee,
            "bee.example.com": "localhost",
            "honeybee serve": "honeybee serve --listen 127.0.0.1:0",
        }
        # As the stack's administrator, with what the manual asks its reader to export.
        environment = stack.aws.environment | {
            "PATH": f"{project.binaries()}{os.pathsep}{os.environ['PATH']}",
            "HONEYBEE_CHROMIUM": os.environ.get("HONEYBEE_CHROMIUM", "chromium"),
            "HONEYBEE_BEE_TOKEN": "0123456789abcdef",
            "SHOP_PASSWORD": "secret",
        }
        for line, shown in commands(page):
            for name, stand_in in swaps.items():
                line = line.replace(name, stand_in)
            output = run(line, user.folder, environment, running)
            assert "matched nothing" not in output, line
            if shown is not None:
                assert steady(output.replace(shop, SHOP)) == steady(shown), line


def run(line: str, folder: Path, environment: dict[str, str], running: ExitStack) -> str:
    """Returns what the command wrote. A server is left running."""
    # These change the stack that all tests share, or need another. Their own tests run them whole.
    if re.search("honeybee (deploy|destroy|work --stack)|--render=auto --stack", line):
        line = f"{line.partition('#')[0]} --help"
    is_server = re.match("honeybee (serve|bee) ", line)
    process = subprocess.Popen(
        ["bash", "-o", "pipefail", "-c", f"exec {line}" if is_server else line],
        cwd=folder,
        env=environment,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )
    running.enter_context(process)
    running.callback(process.kill)
    assert process.stdout
    if is_server:
        output = process.stdout.readline()
        assert output.startswith("Listening on "), f"{line}\n{output}"
    else:
        output = process.communicate(timeout=PATIENCE_SECONDS)[0]
        assert process.returncode == 0, f"{line}\n{output}"
    return output
