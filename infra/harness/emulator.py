"""An AWS of one's own: the ministack emulator, on loopback, with IAM and AWS's limits."""

import contextlib
import json
import os
import subprocess
import tempfile
import time
import urllib.request
from collections import Counter
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import boto3
from botocore.config import Config

import project
import servers
import weather
from relay import DIRECT

REGION = "us-east-1"
# The emulator takes this as both halves of its root user's key.
ROOT_KEY = "test"


@dataclass(frozen=True)
class Emulator:
    endpoint: str
    # Removed with the emulator.
    scratch: Path
    # For any AWS tool: it points at the emulator, and at none of the user's credentials.
    environment: dict[str, str]
    pid: int

    @property
    def log(self) -> Path:
        """The emulator's own log, which holds the functions' too."""
        return self.scratch / "emulator.log"

    def client(self, service: str, tries: int = 5) -> Any:
        session = boto3.Session(ROOT_KEY, ROOT_KEY, region_name=REGION)
        config = Config(proxies={}, retries={"total_max_attempts": tries})
        return session.client(service, endpoint_url=self.endpoint, config=config)

    @contextlib.contextmanager
    def under(self, chosen: weather.Weather) -> Iterator[Counter[str]]:
        """Puts everyone's calls in this weather. Its tally is filled in at the end."""
        url, events = self.endpoint + weather.PATH, Counter[str]()
        asked = json.dumps(asdict(chosen)).encode()
        DIRECT.open(urllib.request.Request(url, asked, method="PUT")).close()
        try:
            yield events
        finally:
            with DIRECT.open(urllib.request.Request(url, method="DELETE")) as reply:
                events.update(json.load(reply))


def environment(endpoint: str, scratch: Path) -> dict[str, str]:
    # SAM asks PyPI for a newer version of itself, unless it did so lately.
    (scratch / "metadata.json").write_text(json.dumps({"lastVersionCheck": time.time()}))
    no_proxy = f"{servers.LOOPBACK},localhost,{os.environ.get('NO_PROXY', '')}".rstrip(",")
    return {name: value for name, value in os.environ.items() if not name.startswith("AWS_")} | {
        "AWS_ENDPOINT_URL": endpoint,
        "AWS_ACCESS_KEY_ID": ROOT_KEY,
        "AWS_SECRET_ACCESS_KEY": ROOT_KEY,
        "AWS_REGION": REGION,
        "AWS_DEFAULT_REGION": REGION,
        "AWS_CONFIG_FILE": os.devnull,
        "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
        "AWS_EC2_METADATA_DISABLED": "true",
        "NO_PROXY": no_proxy,
        "no_proxy": no_proxy,
        "SAM_CLI_TELEMETRY": "0",
        "SAM_CLI_POLL_DELAY": "0.2",
        "__SAM_CLI_APP_DIR": str(scratch),
    }


@contextlib.contextmanager
def start(relay: str | None = None) -> Iterator[Emulator]:
    """Yields an empty emulator, and leaves nothing of it behind.

    Its functions call it directly, or else through the address `relay`.
    """
    port = servers.free_port()
    endpoint = f"http://{servers.LOOPBACK}:{port}"
    with contextlib.ExitStack() as cleanup:
        scratch = Path(cleanup.enter_context(tempfile.TemporaryDirectory(prefix="honeybee-")))
        variables = environment(endpoint, scratch)
        settings = {
            "AWS_ENDPOINT_URL": relay or endpoint,
            "BIND_HOST": servers.LOOPBACK,
            "GATEWAY_PORT": str(port),
            "AUTH": "true",
            "SFTP_ENABLED": "0",
            "IOT_MTLS_ENABLED": "0",
            "TMPDIR": str(scratch),
        }
        log = cleanup.enter_context((scratch / "emulator.log").open("w"))
        server = servers.serve(
            [project.tool("ministack").with_name("python"), Path(__file__).with_name("limits.py")],
            port,
            env=variables | settings,
            cwd=scratch,
            stdout=log,
            stderr=subprocess.STDOUT,
        )
        yield Emulator(endpoint, scratch, variables, cleanup.enter_context(server).pid)
