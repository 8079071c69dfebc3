"""The sites: three real manuals behind nginx, and the synthetic web. All are on loopback."""

import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from measure import ROOT
from servers import free_port
from web import HOSTS

MANUALS = {
    "JDK": "openjdk-17-jre-headless/api",
    "PostgreSQL": "postgresql-doc-15/html",
    "Python": "python3.11/html",
}


def manual(name: str) -> Path:
    places = (
        root / "usr/share/doc" / MANUALS[name] for root in (Path("/"), ROOT / ".tools/debian")
    )
    return next(place for place in places if (place / "index.html").exists())


@contextmanager
def serving(command: list[str], port: int) -> Iterator[str]:
    with subprocess.Popen(command) as server:
        try:
            while server.poll() is None:
                with socket.socket() as probe:
                    if probe.connect_ex(("127.0.0.1", port)) == 0:
                        break
                time.sleep(0.05)
            else:
                sys.exit(f"{command[0]} did not start")
            yield f"http://127.0.0.1:{port}"
        finally:
            server.terminate()


@contextmanager
def nginx(folder: Path, page_type: str = "text/html") -> Iterator[str]:
    port = free_port()
    with tempfile.TemporaryDirectory() as scratch:
        kinds = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"]
        settings = Path(scratch, "nginx.conf")
        settings.write_text(f"""
            daemon off; master_process off; pid {scratch}/pid; events {{}}
            http {{
                {" ".join(f"{kind}_temp_path {scratch};" for kind in kinds)}
                types {{ {page_type} html; }} access_log off; log_not_found off;
                sendfile on; tcp_nopush on; keepalive_requests 1000000;
                server {{ listen 127.0.0.1:{port}; root "{folder}"; }}
            }}""")
        with serving(["nginx", "-e", "stderr", "-c", str(settings)], port) as address:
            yield address


@contextmanager
def synthetic_web() -> Iterator[str]:
    port = free_port()
    with serving([sys.executable, str(ROOT / "bench/web.py"), str(port)], port) as address:
        yield address


def slow_sites(web: str, pages: int) -> list[str]:
    """The start page of each of the synthetic web's hosts."""
    return [f"{web.replace('127.0.0.1', host)}/slow/{pages}/0" for host in HOSTS]
