"""Finds the client's address behind trusted proxies, for Horizon and for the access log."""

from __future__ import annotations

import contextlib
import importlib
import ipaddress
from collections.abc import Iterable
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment


def wrap(application: WSGIApplication, proxies: list[str]) -> WSGIApplication:
    if not proxies:
        return application
    trusted = [ipaddress.ip_network(network, strict=False) for network in proxies]
    uwsgi = importlib.import_module("uwsgi")

    def handle(environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        forwarded = environ.get("HTTP_X_FORWARDED_FOR", "")
        environ["REMOTE_ADDR"] = client(environ["REMOTE_ADDR"], forwarded, trusted)
        uwsgi.set_logvar("client", environ["REMOTE_ADDR"])
        return application(environ, start_response)

    return handle


def client(
    peer: str, forwarded: str, trusted: list[ipaddress.IPv4Network | ipaddress.IPv6Network]
) -> str:
    """Each proxy adds its peer at the right. What is left of a stranger, that one may have forged."""
    found = peer
    with contextlib.suppress(ValueError):
        for hop in [peer, *reversed(forwarded.split(","))]:
            address = ipaddress.ip_address(hop.strip().partition("%")[0])
            address = getattr(address, "ipv4_mapped", None) or address
            found = str(address)
            if not any(address in network for network in trusted):
                break
    return found
