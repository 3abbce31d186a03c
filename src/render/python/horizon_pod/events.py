"""What the workers tell the monitor. No worker ever waits for it."""

from __future__ import annotations

import contextlib
import json
import socket
from dataclasses import asdict, dataclass

# The master process makes the pair, so all that it forks have it.
_workers_end, _monitor_s_end = socket.socketpair(type=socket.SOCK_DGRAM)


@dataclass(frozen=True)
class Answered:
    """One request of a user."""

    status: int
    seconds: float
    is_logged_in: bool
    # The service whose error the page shows as a red message.
    failed_api: str | None = None
    # The type and the place of what was thrown. Its words might be a user's data.
    exception: str | None = None

    def error(self) -> str | None:
        if self.status >= 500:
            return self.exception or f"HTTP {self.status}"
        return self.failed_api and f"a red message about {self.failed_api}"


@dataclass(frozen=True)
class ReportRead:
    """The operator has read the report, and may want a newer one soon."""


def send(event: Answered | ReportRead) -> None:
    with contextlib.suppress(OSError):
        _workers_end.send(json.dumps(asdict(event)).encode(), socket.MSG_DONTWAIT)


def receive(seconds: float) -> Answered | ReportRead | None:
    _monitor_s_end.settimeout(seconds)
    try:
        fields = json.loads(_monitor_s_end.recv(65536))
    except socket.timeout:
        return None
    return Answered(**fields) if fields else ReportRead()
