"""For the bed with a node.

`serve FOLDER HOST` runs its backends, and writes a theme's archive into the folder.
`login URL PICTURE` logs in. `browse URL USER FILE PATH...` opens pages until the file exists.
`cinder KEYSTONE FILE` has a Cinder that is down in the catalog, until the file exists.
"""

import itertools
import json
import signal
import socket
import sys
import threading
from pathlib import Path

import acme
import stack
import stand_ins
from playwright.sync_api import Error, Page, Request, Response

# Longer than a stopping pod's sleep.
SLOW_SECONDS = 8


def resolve_names(host: str) -> None:
    """The pods' DNS. Each name under localhost is the node, as it is for a browser on the node."""
    with socket.socket(type=socket.SOCK_DGRAM) as server:
        server.bind((host, 53))
        while True:
            query, client = server.recvfrom(512)
            end = query.index(0, 12)
            name, question = query[12:end], query[12 : end + 5]
            exists = name.endswith(b"\x09localhost")
            # An A record for the name that was asked, with a lifetime of 0.
            record = bytes.fromhex("c00c 0001 0001 00000000 0004") + socket.inet_aton(host)
            records = [record] if exists and question[-4:-2] == b"\0\1" else []
            header = bytes([0x81, 0x80 if exists else 0x83, 0, 1, 0, len(records), 0, 0, 0, 0])
            server.sendto(query[:2] + header + question + b"".join(records), client)


def serve(folder: Path, host: str) -> None:
    threading.Thread(target=resolve_names, args=[host], daemon=True).start()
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
    case ["serve", folder, host]:
        serve(Path(folder), host)
    case ["login", url, picture]:
        with stack.chromium() as browser:
            page = stack.new_page(browser)
            stack.log_in(page, url)
            home = page.goto(url)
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
