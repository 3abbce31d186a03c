"""Ends when no client is connected to the port. The preStop hook runs it: `drain.py PORT`.

At SIGTERM, uWSGI lets its workers finish, but drops the requests that still wait for one.
"""

import sys
import time
from pathlib import Path

# Established, and closed by the client's side alone, in the kernel's numbering.
OPEN_STATES = {"01", "08"}


def has_clients(port: int) -> bool:
    for table in Path("/proc/net").glob("tcp*"):
        for line in table.read_text().splitlines()[1:]:
            _, local_address, _, state, *_ = line.split()
            if int(local_address.rpartition(":")[2], 16) == port and state in OPEN_STATES:
                return True
    return False


if __name__ == "__main__":
    while has_clients(int(sys.argv[1])):
        time.sleep(0.2)
