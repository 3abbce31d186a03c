"""What the pod tells the operator, in place of the page that the operator's probe asks for anyway."""

from __future__ import annotations

import hashlib
import hmac
import json
import os
import time
from typing import TypedDict

from django.http import HttpRequest, HttpResponse

from . import assets, checks, events, spec

FILE = spec.WORK_FOLDER / "report.json"
# `src/probe/request.rs` has the same.
TOKEN_HEADER = "X-Horizon-Report-Token"


class Checked(TypedDict):
    # On the monotonic clock, which all processes share.
    began: float
    keystone: checks.Result
    addresses: list[tuple[str, checks.Result]]


class Report(TypedDict):
    checked: Checked | None
    traffic: list[tuple[int, int, int]]
    last_error: str | None


def write(report: Report) -> None:
    draft = FILE.with_suffix(".new")
    draft.write_text(json.dumps(report))
    draft.replace(FILE)


def read() -> dict[str, object]:
    """With ages in place of times, so that the operator compares no clocks."""
    report: Report = json.loads(FILE.read_bytes())
    checked, now = report["checked"], time.time()
    return {
        "checked": checked and {**checked, "age": time.monotonic() - checked["began"]},
        "traffic": [(max(0, int(now - start)), *counts) for start, *counts in report["traffic"]],
        "last_error": report["last_error"],
    }


def is_from_the_operator(request: HttpRequest) -> bool:
    """Its token is the hash of the key, as the pod template has it."""
    token = hashlib.sha256(os.environb[b"HORIZON_SECRET_KEY"]).hexdigest()
    return hmac.compare_digest(request.headers.get(TOKEN_HEADER, "").encode(), token.encode())


def middleware(next_handler: assets.Handler) -> assets.Handler:
    def handle(request: HttpRequest) -> HttpResponse:
        if request.path_info == checks.IDENTITY_PATH:
            # This answers 400 for a name that users would be refused under.
            request.get_host()
            return HttpResponse(checks.identity(), headers={"Cache-Control": "no-store"})
        response = next_handler(request)
        if TOKEN_HEADER not in request.headers or not is_from_the_operator(request):
            return response
        events.send(events.ReportRead())
        answer = HttpResponse(json.dumps(read()), "application/json", response.status_code)
        answer["Cache-Control"] = "no-store"
        if "Location" in response:
            answer["Location"] = response["Location"]
        return answer

    return handle
