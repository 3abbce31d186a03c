def _find_clients(proxies: list[str]) -> None:
    import contextlib
    import importlib
    import ipaddress
    import sys
    from collections.abc import Callable
    from typing import Any

    trusted = [ipaddress.ip_network(network, strict=False) for network in proxies]

    def parse(text: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address:
        address = ipaddress.ip_address(text.strip().partition("%")[0])
        return getattr(address, "ipv4_mapped", None) or address

    # Each proxy adds its peer at the right. Whatever is left of a stranger, that one may have forged.
    def client(peer: str, forwarded: str) -> str:
        found = peer
        with contextlib.suppress(ValueError):
            for hop in [peer, *reversed(forwarded.split(","))]:
                address = parse(hop)
                found = str(address)
                if not any(address in network for network in trusted):
                    break
        return found

    def middleware(next_handler: Callable[[Any], object]) -> Callable[[Any], object]:
        def handle(request: Any) -> object:
            meta = request.META
            meta["REMOTE_ADDR"] = client(meta["REMOTE_ADDR"], meta.get("HTTP_X_FORWARDED_FOR", ""))
            importlib.import_module("uwsgi").set_logvar("client", meta["REMOTE_ADDR"])
            return next_handler(request)

        return handle

    others = globals().get("MIDDLEWARE") or sys.modules["openstack_dashboard.settings"].MIDDLEWARE
    globals().update(
        _client_address=middleware, MIDDLEWARE=[f"{__name__}._client_address", *others]
    )
