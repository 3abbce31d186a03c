"""For the bed with a node.

`serve FOLDER HOST KUBECTL...` runs its backends and DNS, and writes a theme's archive into the folder.
`login URL PATH PICTURE` logs in, and opens a page.
`browse URL USER FILE PATH...` opens pages until the file exists.
`cinder KEYSTONE FILE` has a Cinder that is down in the catalog, until the file exists.
"""

import itertools
import json
import signal
import socket
import subprocess
import sys
import threading
from pathlib import Path

import acme
import stack
import stand_ins
from playwright.sync_api import Error, Page, Request, Response

# Longer than a stopping pod's sleep.
SLOW_SECONDS = 8


def address_of(labels: list[str], host: str, kubectl: list[str]) -> str:
    """Empty if there is no such name. One under localhost is the node, as for a browser there."""
    match labels:
        case [_, *_, "localhost"]:
            return host
        case [service, namespace, "svc", "cluster", "local"]:
            get = ["get", "service", service, "-n", namespace, "-o", "jsonpath={.spec.clusterIP}"]
            return subprocess.run(kubectl + get, capture_output=True, text=True, check=False).stdout
        case _:
            return ""


def labels_of(name: bytes) -> list[str]:
    """On the wire, each label follows its length."""
    labels = []
    while name:
        labels.append(name[1 : 1 + name[0]].decode())
        name = name[1 + name[0] :]
    return labels


def resolve_names(host: str, kubectl: list[str]) -> None:
    """The pods' DNS."""
    with socket.socket(type=socket.SOCK_DGRAM) as server:
        server.bind((host, 53))
        while True:
            query, client = server.recvfrom(512)
            end = query.index(0, 12)
            name, question = query[12:end], query[12 : end + 5]
            address = address_of(labels_of(name), host, kubectl)
            records = []
            if address and question[-4:-2] == b"\0\1":
                # An A record for the name that was asked, with a lifetime of 0.
                record = bytes.fromhex("c00c 0001 0001 00000000 0004")
                records.append(record + socket.inet_aton(address))
            header = bytes([0x81, 0x80 if address else 0x83, 0, 1, 0, len(records), 0, 0, 0, 0])
            server.sendto(query[:2] + header + question + b"".join(records), client)


def serve(folder: Path, host: str, kubectl: list[str]) -> None:
    threading.Thread(target=resolve_names, args=[host, kubectl], daemon=True).start()
    with (
        stack.memcached(folder, host, 11211),
        stack.keystone(folder, host, 5000) as url,
        stand_ins.cloud(url, host, SLOW_SECONDS),
    ):
        for user in ("probe", "careless", "alice", "bob"):
            stack.add_user(url, user)
        (folder / "theme.tar.gz").write_bytes(acme.archive())
        print("serving", flush=True)
        signal.pause()


def browse(page: Page, url: str, user: str, stop: Path, paths: list[str]) -> None:
    """Without a cache, so that each page fetches all its assets, and without any retry."""
    faults: list[str] = []
    statuses: list[int] = []

    def note_answer(answer: Response) -> None:
        statuses.append(answer.status)
        if answer.status >= 400:
            faults.append(f"{answer.status} {answer.url}")

    def note_failure(request: Request) -> None:
        # A browser gives up what a page was still fetching when the user leaves it.
        if request.failure != "net::ERR_ABORTED":
            faults.append(f"{request.failure} {request.url}")

    page.route("**/*", lambda route: route.continue_())
    page.on("response", note_answer)
    page.on("requestfailed", note_failure)
    stack.log_in(page, url, user)
    print("browsing", flush=True)
    in_turn = itertools.cycle(
        paths or ["/project/stacks/", "/project/api_access/", stand_ins.SLOW_PANEL]
    )
    pages = 0
    while not stop.exists():
        # Chromium drops a TLS handshake when a pod's link comes or goes.
        try:
            page.goto(url + next(in_turn))
        except Error as error:
            faults.append(error.message)
        pages += 1
        print(pages, "pages", flush=True)
        if "/auth/" in page.url:
            faults.append("logged out")
    summary = {"pages": pages, "answers": len(statuses), "redirects": statuses.count(307)}
    print(json.dumps(summary | {"faults": faults}), flush=True)


match sys.argv[1:]:
    case ["serve", folder, host, *kubectl]:
        serve(Path(folder), host, kubectl)
    case ["login", url, path, picture]:
        with stack.chromium() as browser:
            page = stack.new_page(browser)
            stack.log_in(page, url)
            home = page.goto(url + path)
            if home is None or not home.ok or "/auth/" in page.url:
                sys.exit(f"the login led to {page.url}, {page.title()}")
            page.screenshot(path=picture)
    case ["browse", url, user, stop, *paths]:
        with stack.chromium() as browser:
            browse(stack.new_page(browser), url, user, Path(stop), paths)
    case ["cinder", keystone, stop]:
        dead = f"http://127.0.0.1:{stack.free_port()}/v3"
        with stack.in_catalog(keystone, {"volumev3": dead, "block-storage": dead}):
            print("registered", flush=True)
            stack.wait_for("the end", Path(stop).exists, 900)
        print("removed", flush=True)
    case _:
        sys.exit(__doc__)
