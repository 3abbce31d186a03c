"""Real Keystone, Memcached and Horizon as plain processes, and a browser to log in with."""

import contextlib
import getpass
import json
import os
import shutil
import signal
import socket
import sqlite3
import subprocess
import sys
import time
import urllib.request
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from playwright.sync_api import Browser, Page, sync_playwright

# The folder that setup.sh fills; this runs in its `tools` environment.
INSTALL = Path(sys.prefix).parent
BIN = INSTALL / "venv/bin"
PASSWORD = "secret"


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as server:
        return int(server.getsockname()[1])


def wait_for(what: str, holds: Callable[[], object]) -> None:
    deadline = time.monotonic() + 120
    while True:
        with contextlib.suppress(OSError):
            if holds():
                return
        if time.monotonic() > deadline:
            raise TimeoutError(f"gave up waiting for {what}")
        time.sleep(0.1)


@contextlib.contextmanager
def running(command: list[str], log: Path, **env: str) -> Iterator["subprocess.Popen[bytes]"]:
    with log.open("ab") as output:
        process = subprocess.Popen(
            command, env=os.environ | env, stdout=output, stderr=output, start_new_session=True
        )
    try:
        yield process
    finally:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()


@contextlib.contextmanager
def memcached(folder: Path, host: str, port: int, *more_flags: str) -> Iterator[str]:
    command = ["memcached", "-u", getpass.getuser(), "-l", host, "-p", str(port), *more_flags]
    with running(command, folder / "memcached.log"):
        wait_for("memcached", lambda: socket.create_connection((host, port)))
        yield f"{host}:{port}"


def call(url: str, body: object = None, token: str = "", method: str | None = None) -> Any:
    headers = {"Content-Type": "application/json", "X-Auth-Token": token}
    data = None if body is None else json.dumps(body).encode()
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    return opener.open(urllib.request.Request(url, data, headers, method=method), timeout=60)


@contextlib.contextmanager
def keystone(folder: Path, host: str, port: int, *more_flags: str) -> Iterator[str]:
    """It has the user admin in the domain Default, and locks an account at three bad passwords."""
    url = f"http://{host}:{port}/v3"
    (folder / "keystone.conf").write_text(
        f"[database]\nconnection=sqlite:///{folder}/keystone.db\n[identity]\npassword_hash_rounds=4\n"
        f"[fernet_tokens]\nkey_repository={folder}/keys\n"
        f"[fernet_receipts]\nkey_repository={folder}/keys\n"
        "[security_compliance]\nlockout_failure_attempts=3\n"
    )
    # Otherwise creating a domain finds the database locked.
    sqlite3.connect(folder / "keystone.db").execute("pragma journal_mode=wal").close()
    for step in (
        "db_sync",
        f"fernet_setup --keystone-user {os.getuid()} --keystone-group {os.getgid()}",
        (
            f"bootstrap --bootstrap-password {PASSWORD} --bootstrap-region-id RegionOne"
            f" --bootstrap-public-url {url} --bootstrap-internal-url {url}"
        ),
    ):
        manage = [str(BIN / "keystone-manage"), "--config-file", str(folder / "keystone.conf")]
        subprocess.run([*manage, *step.split()], check=True, capture_output=True)
    flags = f"--http-socket {host}:{port} --module keystone.wsgi.api --master --need-app".split()
    command = [str(BIN / "uwsgi"), *flags, "--add-header", "Connection: close", *more_flags]
    with running(command, folder / "keystone.log", OS_KEYSTONE_CONFIG_DIR=str(folder)):
        wait_for("Keystone", lambda: call(url))
        yield url


def add_user(url: str, name: str, new_domain: str = "", has_role: bool = True) -> None:
    """With a project of its own, in a new domain or else in Default."""
    default = {"name": "admin", "domain": {"id": "default"}}
    auth = {
        "identity": {
            "methods": ["password"],
            "password": {"user": default | {"password": PASSWORD}},
        }
    }
    answer = call(f"{url}/auth/tokens", {"auth": auth | {"scope": {"project": default}}})
    token, roles = answer.headers["X-Subject-Token"], json.load(answer)["token"]["roles"]

    def create(kind: str, **fields: str) -> str:
        return str(json.load(call(f"{url}/{kind}s", {kind: fields}, token))[kind]["id"])

    domain = create("domain", name=new_domain) if new_domain else "default"
    user = create("user", name=name, domain_id=domain, password=PASSWORD)
    project = create("project", name=f"{name}'s", domain_id=domain)
    if has_role:
        role = next(role["id"] for role in roles if role["name"] == "member")
        call(f"{url}/projects/{project}/users/{user}/roles/{role}", None, token, "PUT")


@contextlib.contextmanager
def chromium() -> Iterator[Browser]:
    with sync_playwright() as playwright:
        flags = ["--disable-background-networking", "--no-proxy-server"]
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"), args=flags)


def new_page(browser: Browser) -> Page:
    page = browser.new_page(ignore_https_errors=True, viewport={"width": 1100, "height": 480})
    page.set_default_timeout(90_000)
    return page


def log_in(page: Page, url: str, user: str = "admin", **choices: str) -> None:
    page.goto(f"{url}/auth/login/?next=/identity/")
    for field, label in choices.items():
        page.select_option(f"select[name={field}]", label=label, force=True)
    page.fill("input[name=username]", user)
    page.fill("input[name=password]", PASSWORD)
    with page.expect_navigation():
        page.click("#loginBtn")


def is_logged_in(page: Page, url: str) -> bool:
    page.goto(f"{url}/identity/")
    return page.title().startswith("Projects")
