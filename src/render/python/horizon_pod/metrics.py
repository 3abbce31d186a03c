"""The pod's metrics, for Prometheus. They have a port of their own, to which no Service leads."""

from __future__ import annotations

import http.server
import socket
import socketserver
import threading
from collections import Counter

from .events import Answered

BOUNDS_SECONDS = ["0.1", "0.25", "0.5", "1", "2.5", "5", "10", "30", "60", "+Inf"]
REQUESTS = "horizon_dashboard_requests_total"
API_ERRORS = "horizon_dashboard_api_errors_total"
DURATION = "horizon_dashboard_request_duration_seconds"
FAMILIES = {
    REQUESTS: ("counter", "Requests that were answered, but for assets and probes."),
    API_ERRORS: ("counter", "Requests in which Horizon showed an API's error as a red message."),
    DURATION: ("histogram", "How long a worker took to answer."),
}


class Metrics:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        # By series. These start at 0, so that a rate shows the first error too.
        self._values: Counter[str] = Counter()
        for is_logged_in in (False, True):
            for status in (200, 300, 400, 500):
                self._values[requests_series(status, is_logged_in)] = 0
        for bound in BOUNDS_SECONDS:
            self._values[f'{DURATION}_bucket{{le="{bound}"}}'] = 0
        self._seconds = 0.0

    def add(self, request: Answered) -> None:
        with self._lock:
            self._values[requests_series(request.status, request.is_logged_in)] += 1
            if request.failed_api:
                self._values[f'{API_ERRORS}{{service="{request.failed_api}"}}'] += 1
            for bound in BOUNDS_SECONDS:
                if request.seconds <= float(bound):
                    self._values[f'{DURATION}_bucket{{le="{bound}"}}'] += 1
            self._seconds += request.seconds

    def text(self) -> str:
        with self._lock:
            count = self._values[f'{DURATION}_bucket{{le="+Inf"}}']
            values = {**self._values, f"{DURATION}_sum": self._seconds, f"{DURATION}_count": count}
        lines = []
        for name, (kind, meaning) in FAMILIES.items():
            lines += [f"# HELP {name} {meaning}", f"# TYPE {name} {kind}"]
            lines += [f"{key} {value}" for key, value in values.items() if key.startswith(name)]
        return "\n".join(lines) + "\n"


def requests_series(status: int, is_logged_in: bool) -> str:
    user = "logged_in" if is_logged_in else "anonymous"
    return f'{REQUESTS}{{code="{status // 100}xx",user="{user}"}}'


def serve(metrics: Metrics, address: str) -> None:
    host, _, port = address.rpartition(":")

    class Handler(http.server.BaseHTTPRequestHandler):
        timeout = 5

        def do_GET(self) -> None:
            body = metrics.text().encode()
            self.send_response(200)
            self.send_header("Content-Type", "text/plain; version=0.0.4; charset=utf-8")
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *_: object) -> None:
            pass

    class Server(socketserver.TCPServer):
        allow_reuse_address = True
        # An IPv6 socket takes IPv4 too, but a kernel without IPv6 can't open one.
        has_ipv6 = not host and socket.has_dualstack_ipv6()
        address_family = socket.AF_INET6 if has_ipv6 else socket.AF_INET

    Server((host, int(port)), Handler).serve_forever()
