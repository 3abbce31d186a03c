"""Asks Keystone and the public addresses, from the pod. `src/probe/report.rs` judges the answers."""

from __future__ import annotations

import base64
import contextlib
import hmac
import http.client
import secrets
import ssl
import time
from collections.abc import Callable
from typing import TypedDict
from urllib.parse import urljoin, urlsplit

import requests
from django.conf import settings

from . import spec

IDENTITY_PATH = "/horizon-operator/identity"
TIMEOUT_SECONDS = 5
MOST_REDIRECTS = 3
# Something in front wants a login, or limits the rate. What is behind it stays unknown.
GUARDED = {401, 403, 407, 429}


class Result(TypedDict, total=False):
    outcome: str
    status: int
    # The server's own certificate, as DER in base64.
    certificate: str


def identity() -> str:
    """All pods of this dashboard give it, and those of no other."""
    dashboard = spec.read().shared_cache_prefix
    key = str(settings.SECRET_KEY).encode()
    return hmac.new(key, f"identity of {dashboard}".encode(), "sha256").hexdigest()


def tried_twice(check: Callable[[], Result]) -> Result:
    """So that one lost connection is no finding."""
    first = check()
    if first["outcome"] == "ok":
        return first
    time.sleep(1)
    return check()


def keystone() -> Result:
    verify = not settings.OPENSTACK_SSL_NO_VERIFY and (settings.OPENSTACK_SSL_CACERT or True)
    try:
        answer = requests.get(
            settings.OPENSTACK_KEYSTONE_URL, verify=verify, timeout=TIMEOUT_SECONDS
        )
        if answer.status_code >= 500:
            return {"outcome": "failing"}
        return {"outcome": "ok" if {"version", "versions"} & set(answer.json()) else "foreign"}
    except requests.exceptions.SSLError:
        return {"outcome": "untrusted"}
    except (ValueError, TypeError):
        return {"outcome": "foreign"}
    except OSError:
        return {"outcome": "unreachable"}


def address(origin: str) -> Result:
    # No cache on the way has an answer for this query.
    url = f"{origin}{spec.read().path_prefix}{IDENTITY_PATH}?{secrets.token_hex(8)}"
    result: Result = {}
    try:
        for _ in range(MOST_REDIRECTS):
            result, location = ask(url)
            url = urljoin(url, location)
            if not location:
                break
            if urlsplit(url).hostname != urlsplit(origin).hostname:
                return result | {"outcome": "guarded"}
    except (OSError, ValueError, http.client.HTTPException):
        return {"outcome": "unreachable"}
    return result


def ask(url: str) -> tuple[Result, str]:
    """Also gives where a redirect leads."""
    parts, result = urlsplit(url), Result()
    with contextlib.closing(connect(parts.scheme, parts.netloc)) as connection:
        connection.request("GET", f"{parts.path}?{parts.query}")
        if isinstance(connection.sock, ssl.SSLSocket):
            certificate = connection.sock.getpeercert(binary_form=True) or b""
            result["certificate"] = base64.b64encode(certificate).decode()
        answer = connection.getresponse()
        is_ours = answer.read(100) == identity().encode()
    result["status"] = answer.status
    result["outcome"] = "ok" if is_ours else "guarded" if answer.status in GUARDED else "foreign"
    return result, answer.headers.get("Location", "") if answer.status // 100 == 3 else ""


def connect(scheme: str, host: str) -> http.client.HTTPConnection:
    if scheme != "https":
        return http.client.HTTPConnection(host, timeout=TIMEOUT_SECONDS)
    # The operator judges the certificate's names and dates. Whom browsers trust, no pod knows.
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    tls.check_hostname = False
    tls.verify_mode = ssl.CERT_NONE
    return http.client.HTTPSConnection(host, timeout=TIMEOUT_SECONDS, context=tls)
