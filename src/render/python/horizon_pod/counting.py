"""Notes how each request ends, in the worker that answers it."""

from __future__ import annotations

import contextlib
import importlib
import re
import sys
import time
import traceback
from dataclasses import dataclass

from django.contrib.messages import ERROR
from django.core.signals import got_request_exception
from django.http import HttpRequest, HttpResponse

from . import assets, events

# `src/render/snippets/login_check.py` has the same two.
LOGIN_CHECK_AGENT = "horizon-operator-login-check"
FAILED_API_HEADER = "X-Horizon-Failed-API"
# Horizon and its plugins wrap each service in a module of its name.
API_MODULE = re.compile(r"\.api\.(?!base$|rest\b)(\w+)")


@dataclass
class Trouble:
    failed_api: str | None = None
    exception: str | None = None


def install() -> None:
    """Horizon shows an API's error on a page that answers 200, and has no signal for that."""
    messages = importlib.import_module("horizon.messages")
    add_message = messages.add_message

    def noting(request: HttpRequest, level: int, *args: object, **more: object) -> object:
        # A form's complaint about its input comes with no exception.
        if level == ERROR and sys.exc_info()[1] is not None:
            trouble_of(request).failed_api = service_that_failed()
        return add_message(request, level, *args, **more)

    setattr(messages, "add_message", noting)  # noqa: B010
    got_request_exception.connect(note_exception)


def trouble_of(request: HttpRequest) -> Trouble:
    trouble: Trouble = vars(request).setdefault("horizon_pod_trouble", Trouble())
    return trouble


def places() -> list[tuple[str, int]]:
    """The module and the line of each frame of the current exception, the outermost first."""
    frames = traceback.walk_tb(sys.exc_info()[2])
    return [(frame.f_globals.get("__name__", ""), line) for frame, line in frames]


def service_that_failed() -> str:
    found = (API_MODULE.search(module) for module, _ in places())
    return next((match[1] for match in found if match), "unknown")


def note_exception(request: HttpRequest | None = None, **_: object) -> None:
    if request is not None and places():
        module, line = places()[-1]
        thrown = type(sys.exc_info()[1]).__name__
        trouble = trouble_of(request)
        trouble.exception = trouble.exception or f"{thrown} in {module}, line {line}"


def middleware(next_handler: assets.Handler) -> assets.Handler:
    def handle(request: HttpRequest) -> HttpResponse:
        trouble, started = trouble_of(request), time.monotonic()
        if request.headers.get("User-Agent") == LOGIN_CHECK_AGENT:
            response = next_handler(request)
            if trouble.failed_api:
                response[FAILED_API_HEADER] = trouble.failed_api
            return response
        # The error page itself may throw.
        status = 500
        try:
            response = next_handler(request)
            status = response.status_code
            return response
        finally:
            count(request, status, time.monotonic() - started)

    return handle


def count(request: HttpRequest, status: int, seconds: float) -> None:
    is_logged_in = False
    with contextlib.suppress(Exception):
        is_logged_in = bool(request.user.is_authenticated)
    is_a_probe = request.path_info == "/auth/login/" and request.headers.get("Host") == "localhost"
    if is_logged_in or not is_a_probe:
        events.send(events.Answered(status, seconds, is_logged_in, **vars(trouble_of(request))))
