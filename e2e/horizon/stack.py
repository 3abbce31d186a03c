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
import urllib.error
import urllib.request
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from playwright.sync_api import Browser, Page, sync_playwright

# The folder that setup.sh fills; this runs in its `tools` environment.
INSTALL = Path(sys.prefix).parent
BIN = INSTALL / "keystone/bin"
RELEASES = ["2026.1", "2026.2"]
PASSWORD = "secret"


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as server:
        return int(server.getsockname()[1])


def wait_for(what: str, holds: Callable[[], object], seconds: int = 120) -> None:
    deadline = time.monotonic() + seconds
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


class Admin:
    """Keystone's administrator."""

    def __init__(self, url: str) -> None:
        default = {"name": "admin", "domain": {"id": "default"}}
        password = {"user": default | {"password": PASSWORD}}
        identity = {"methods": ["password"], "password": password}
        auth = {"identity": identity, "scope": {"project": default}}
        answer = call(f"{url}/auth/tokens", {"auth": auth})
        self.url, self.token = url, answer.headers["X-Subject-Token"]
        roles = json.load(call(f"{url}/roles", None, self.token))["roles"]
        self.roles = {role["name"]: role["id"] for role in roles}

    def create(self, kind: str, **fields: str) -> str:
        return str(json.load(call(f"{self.url}/{kind}s", {kind: fields}, self.token))[kind]["id"])


def add_user(url: str, name: str, new_domain: str = "", role: str | None = "member") -> None:
    """With a project of its own, in a new domain or else in Default."""
    admin = Admin(url)
    domain = admin.create("domain", name=new_domain) if new_domain else "default"
    user = admin.create("user", name=name, domain_id=domain, password=PASSWORD)
    project = admin.create("project", name=f"{name}'s", domain_id=domain)
    if role:
        role_id = admin.roles.get(role) or admin.create("role", name=role)
        grant = f"{url}/projects/{project}/users/{user}/roles/{role_id}"
        call(grant, None, admin.token, "PUT")


@contextlib.contextmanager
def in_catalog(url: str, services: dict[str, str], region: str = "RegionOne") -> Iterator[None]:
    """Registers a public and an internal endpoint for each service type."""
    admin, made = Admin(url), []
    with contextlib.suppress(urllib.error.HTTPError):
        admin.create("region", id=region)
    for service_type, endpoint in services.items():
        made.append(admin.create("service", type=service_type, name=service_type))
        for interface in ("public", "internal"):
            place = {"service_id": made[-1], "region_id": region}
            admin.create("endpoint", url=endpoint, interface=interface, **place)
    try:
        yield
    finally:
        for service in made:
            call(f"{url}/services/{service}", None, admin.token, "DELETE")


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


def drop_session(page: Page) -> None:
    # The answer to a request that the page still has under way would set the cookie again.
    page.goto("about:blank")
    page.context.clear_cookies(name="sessionid")


def is_logged_in(page: Page, url: str) -> bool:
    page.goto(f"{url}/identity/")
    return page.title().startswith("Projects")
