def _serve_keystone_check(path: str) -> None:
    import functools
    import importlib
    import sys
    import time
    from collections.abc import Callable
    from typing import Any

    # One request to Keystone in five seconds, however often the page is asked for.
    @functools.lru_cache(maxsize=1)
    def check(_period: float) -> str:
        requests = importlib.import_module("requests")
        settings = importlib.import_module("django.conf").settings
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

    def middleware(next_handler: Callable[[Any], object]) -> Callable[[Any], object]:
        def handle(request: Any) -> object:
            if request.path != path or request.headers.get("Host") != "localhost":
                return next_handler(request)
            return importlib.import_module("django.http").HttpResponse(check(time.monotonic() // 5))

        return handle

    others = globals().get("MIDDLEWARE") or sys.modules["openstack_dashboard.settings"].MIDDLEWARE
    globals().update(
        _keystone_check=middleware, MIDDLEWARE=[f"{__name__}._keystone_check", *others]
    )
