"""Tells the operator whether this pod reaches Keystone."""

from __future__ import annotations

import functools
import time

import requests
from django.conf import settings
from django.http import HttpRequest, HttpResponse

from . import assets, spec

# Keystone is asked once in this time, however often the page is.
PERIOD_SECONDS = 5


def middleware(next_handler: assets.Handler) -> assets.Handler:
    path = spec.read().keystone_check_path

    def handle(request: HttpRequest) -> HttpResponse:
        if request.path_info != path or request.headers.get("Host") != "localhost":
            return next_handler(request)
        return HttpResponse(verdict(time.monotonic() // PERIOD_SECONDS))

    return handle


@functools.lru_cache(maxsize=1)
def verdict(_period: float) -> str:
    verify = not settings.OPENSTACK_SSL_NO_VERIFY and (settings.OPENSTACK_SSL_CACERT or True)
    try:
        answer = requests.get(settings.OPENSTACK_KEYSTONE_URL, verify=verify, timeout=4).json()
        return "ok" if {"version", "versions"} & set(answer) else "foreign"
    except requests.exceptions.SSLError:
        return "untrusted"
    except (ValueError, TypeError):
        return "foreign"
    except OSError:
        return "unreachable"
