"""The sites: three real manuals behind nginx, and the synthetic web. All are on loopback."""

import shutil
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
def nginx(folder: Path, page_type: str = "text/html", listen: str = ";") -> Iterator[str]:
    """`listen` ends the `listen` directive, and may go on with more of the server's."""
    port = free_port()
    with tempfile.TemporaryDirectory() as scratch:
        kinds = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"]
        settings = Path(scratch, "nginx.conf")
        settings.write_text(f"""
            load_module /usr/lib/nginx/modules/ngx_http_echo_module.so;
            daemon off; master_process off; pid {scratch}/pid; events {{}}
            http {{
                {" ".join(f"{kind}_temp_path {scratch};" for kind in kinds)}
                types {{ {page_type} html; }} access_log off; log_not_found off;
                sendfile on; tcp_nopush on; keepalive_requests 1000000;
                server {{ root "{folder}"; listen 127.0.0.1:{port} {listen} }}
            }}""")
        with serving(["nginx", "-e", "stderr", "-c", str(settings)], port) as address:
            yield address


@contextmanager
def certificates(addresses: list[str]) -> Iterator[tuple[str, str]]:
    """The file of a new authority, and that of a key and certificate for the addresses."""
    with tempfile.TemporaryDirectory() as scratch:
        new = "openssl req -x509 -nodes -newkey ec -pkeyopt ec_paramgen_curve:P-256"
        names = ",".join(f"IP:{address}" for address in addresses)
        for line in (
            f"{new} -subj /CN=authority -keyout ca.key -out ca.pem",
            f"{new} -subj /CN=site -keyout site.pem -out site.pem -CA ca.pem -CAkey ca.key "
            f"-addext basicConstraints=CA:FALSE -addext subjectAltName={names}",
        ):
            subprocess.run(line.split(), cwd=scratch, check=True, capture_output=True)
        yield f"{scratch}/ca.pem", f"{scratch}/site.pem"


@contextmanager
def as_a_real_site(folder: Path) -> Iterator[tuple[str, str]]:
    """Serves over TLS and HTTP/2, gzipped, after 20 ms, and with a robots.txt of 200 rules.

    Yields the address, and the file of the authority to trust.
    """
    with tempfile.TemporaryDirectory() as scratch, certificates(["127.0.0.1"]) as (authority, pem):
        root = Path(shutil.copytree(folder, Path(scratch, "site"), ignore_dangling_symlinks=True))
        subprocess.run(["gzip", "--keep", "--recursive", "--quiet", root], check=True)
        rules = (f"Disallow: /private{n}/\nDisallow: /*/draft{n}*.html\n" for n in range(100))
        (root / "robots.txt").write_text("User-agent: *\n" + "".join(rules))
        listen = f"""ssl http2; ssl_certificate {pem}; ssl_certificate_key {pem};
            ssl_protocols TLSv1.3;
            location / {{ echo_sleep 0.02; echo_exec @file; }}
            location @file {{ gzip_static on; }}"""
        with nginx(root, listen=listen) as address:
            yield address.replace("http:", "https:"), authority


@contextmanager
def synthetic_web(*pem: str) -> Iterator[str]:
    port = free_port()
    command = [f"{ROOT}/.tools/web/bin/python", f"{ROOT}/bench/web.py", str(port), *pem]
    with serving(command, port) as address:
        yield address.replace("http:", "https:") if pem else address


@contextmanager
def slow_sites(pages: int) -> Iterator[tuple[list[str], str]]:
    """The start page of each of the synthetic web's hosts, over TLS, and the authority's file."""
    with certificates(HOSTS) as (authority, pem), synthetic_web(pem) as web:
        yield [f"{web.replace('127.0.0.1', host)}/slow/{pages}/0" for host in HOSTS], authority
