"""For the bed with a node: `serve FOLDER HOST` runs its backends, `login URL PICTURE` logs in."""

import signal
import sys
from pathlib import Path

import stack

match sys.argv[1:]:
    case ["serve", folder, host]:
        with (
            stack.memcached(Path(folder), host, 11211),
            stack.keystone(Path(folder), host, 5000) as url,
        ):
            stack.add_user(url, "probe")
            stack.add_user(url, "careless")
            print("serving", flush=True)
            signal.pause()
    case ["login", url, picture]:
        with stack.chromium() as browser:
            page = stack.new_page(browser)
            stack.log_in(page, url)
            if not stack.is_logged_in(page, url):
                sys.exit(f"the login led to {page.url}")
            page.screenshot(path=picture)
    case _:
        sys.exit(__doc__)
