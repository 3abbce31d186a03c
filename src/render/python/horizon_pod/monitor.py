"""A process beside the workers, for all that no user should wait for. uWSGI calls it a mule."""

from __future__ import annotations

import concurrent.futures
import contextlib
import functools
import os
import threading
import time
from collections.abc import Callable

from . import checks, events, metrics, report, shared_cache, spec, static_files, traffic

CHECK_PERIOD_SECONDS = 30
SHORTEST_CHECK_PERIOD_SECONDS = 3
# A check that takes longer counts as one without an answer.
LONGEST_CHECK_SECONDS = 15
REPORT_PERIOD_SECONDS = 1


class Checker:
    """Runs all checks side by side, so that one that hangs holds no other up."""

    def __init__(self) -> None:
        self.last: report.Checked | None = None
        self.is_wanted = threading.Event()
        self._checks: dict[str, Callable[[], checks.Result]] = {"keystone": checks.keystone}
        for origin in spec.read().public_origins:
            self._checks[origin] = functools.partial(checks.address, origin)
        self._threads = concurrent.futures.ThreadPoolExecutor(len(self._checks))
        self._running: dict[str, concurrent.futures.Future[checks.Result]] = {}

    def repeat(self) -> None:
        while True:
            self.is_wanted.clear()
            self.last = self.check_all()
            time.sleep(SHORTEST_CHECK_PERIOD_SECONDS)
            self.is_wanted.wait(CHECK_PERIOD_SECONDS - SHORTEST_CHECK_PERIOD_SECONDS)

    def check_all(self) -> report.Checked:
        began = time.monotonic()
        for name, check in self._checks.items():
            if name not in self._running or self._running[name].done():
                self._running[name] = self._threads.submit(checks.tried_twice, check)
        done, _ = concurrent.futures.wait(self._running.values(), LONGEST_CHECK_SECONDS)
        results: dict[str, checks.Result] = {}
        for name, running in self._running.items():
            has_result = running in done and running.exception() is None
            results[name] = running.result() if has_result else {"outcome": "unreachable"}
        keystone = results.pop("keystone")
        return {"began": began, "keystone": keystone, "addresses": list(results.items())}


def keep_sharing_traffic(recent: traffic.Traffic) -> None:
    while True:
        # The sharing of the assets logs it when the cache is down.
        with contextlib.suppress(Exception):
            recent.share(shared_cache.connection(), time.time())
        time.sleep(traffic.BUCKET_SECONDS)


def run() -> None:
    checker, totals = Checker(), metrics.Metrics()
    recent = traffic.Traffic(os.environ["HORIZON_POD_TEMPLATE"])
    for job in (
        checker.repeat,
        static_files.keep_sharing,
        functools.partial(keep_sharing_traffic, recent),
        functools.partial(metrics.serve, totals, spec.read().metrics_address),
    ):
        threading.Thread(target=job, daemon=True).start()

    written = None
    while True:
        take_events(checker, totals, recent)
        buckets = recent.buckets(time.time())
        current = report.Report(checked=checker.last, traffic=buckets, last_error=recent.last_error)
        if current != written:
            # An upload may fill the folder for a while.
            with contextlib.suppress(OSError):
                report.write(current)
                written = current


def take_events(checker: Checker, totals: metrics.Metrics, recent: traffic.Traffic) -> None:
    """Until the next report is due."""
    end = time.monotonic() + REPORT_PERIOD_SECONDS
    while (left := end - time.monotonic()) > 0:
        event = events.receive(left)
        if isinstance(event, events.ReportRead):
            checker.is_wanted.set()
        elif isinstance(event, events.Answered):
            totals.add(event)
            if event.is_logged_in:
                recent.add(time.time(), event.error())
