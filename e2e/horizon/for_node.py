"""For the bed with a node.

`serve FOLDER HOST` runs its backends, and writes a theme's archive into the folder.
`login URL PICTURE` logs in. `browse URL USER FILE` opens pages until the file exists.
"""

import itertools
import json
import signal
import sys
from pathlib import Path

import acme
import stack
import stand_ins
from playwright.sync_api import Page, Request, Response

# Longer than a stopping pod's sleep.
SLOW_SECONDS = 8


def serve(folder: Path, host: str) -> None:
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


def browse(page: Page, url: str, user: str, stop: Path) -> None:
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
    paths = itertools.cycle(["/project/stacks/", "/project/api_access/", stand_ins.SLOW_PANEL])
    pages = 0
    while not stop.exists():
        page.goto(url + next(paths))
        pages += 1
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
    case ["browse", url, user, stop]:
        with stack.chromium() as browser:
            browse(stack.new_page(browser), url, user, Path(stop))
    case _:
        sys.exit(__doc__)
