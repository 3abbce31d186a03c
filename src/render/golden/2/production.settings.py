# Rendered by horizon-operator. Edit the Horizon, not this file.
import os

SECRET_KEY = os.environ["HORIZON_SECRET_KEY"]

ALLOWED_HOSTS = ["localhost", "dash", "dash.openstack", "dash.openstack.svc", "dash.openstack.svc.cluster.local", "gateway.example.com", "ingress.example.com", "more.example.com"]
AVAILABLE_REGIONS = [["https://north:5443/v3", "North"]]
CACHES = {"default": {"BACKEND": "django.core.cache.backends.memcached.PyMemcacheCache", "KEY_PREFIX": "horizon-e3b48cc65c6f", "LOCATION": ["memcached:11211"], "OPTIONS": {"connect_timeout": 1, "dead_timeout": 5, "ignore_exc": True, "timeout": 1}}, "sessions": {"BACKEND": "django.core.cache.backends.memcached.PyMemcacheCache", "KEY_PREFIX": "horizon-sessions-d0898a6d4cba", "LOCATION": ["memcached:11211"], "OPTIONS": {"connect_timeout": 1, "dead_timeout": 5, "ignore_exc": True, "timeout": 1}}}
COMPRESS_OFFLINE = True
CSRF_COOKIE_SECURE = True
CSRF_TRUSTED_ORIGINS = ["https://gateway.example.com", "https://more.example.com", "https://ingress.example.com", "https://more.example.com"]
DEBUG = False
DEFAULT_THEME = "material"
LOGGING = {"disable_existing_loggers": False, "formatters": {"default": {"format": "%(asctime)s %(levelname)s %(name)s %(message)s"}}, "handlers": {"console": {"class": "logging.StreamHandler", "formatter": "default", "stream": "ext://sys.stderr"}}, "loggers": {}, "root": {"handlers": ["console"], "level": "INFO"}, "version": 1}
OPENSTACK_ENDPOINT_TYPE = "internalURL"
OPENSTACK_KEYSTONE_DEFAULT_DOMAIN = "corp"
OPENSTACK_KEYSTONE_URL = "http://keystone:5000/v3"
OPENSTACK_SSL_CACERT = "/etc/horizon-operator/ca.crt"
SECURE_PROXY_SSL_HEADER = ["HTTP_X_FORWARDED_PROTO", "https"]
SELECTABLE_THEMES = [["material", "material", "themes/material"]]
SESSION_CACHE_ALIAS = "sessions"
SESSION_COOKIE_SECURE = True
SESSION_ENGINE = "django.contrib.sessions.backends.cache"
SESSION_TIMEOUT = 7200
STATIC_ROOT = "/var/lib/openstack/horizon-static"
WEBROOT = "/"


def _extend(additions: dict[str, dict[str, object]]) -> None:
    import sys

    # Horizon's settings module is half run: it has its defaults, and is importing this file.
    defaults = vars(sys.modules["openstack_dashboard.settings"])
    for name, entries in additions.items():
        globals()[name] = {**defaults[name], **entries}


_extend({"HORIZON_CONFIG": {"help_url": "https://help.example.com/"}, "POLICY_FILES": {"identity": "/etc/horizon-operator/policy-identity.yaml"}})


def _switch_panels(switches: list[dict[str, object]]) -> None:
    import importlib
    import pkgutil

    packages = ("openstack_dashboard.enabled", "openstack_dashboard.local.enabled")
    plugins = [
        vars(importlib.import_module(f"{package}.{found.name}"))
        for package in packages
        for found in pkgutil.iter_modules(importlib.import_module(package).__path__)
    ]
    for switch in switches:
        wanted = (switch["dashboard"], switch["panel"])
        named = [one for one in plugins if (one.get("PANEL_DASHBOARD"), one.get("PANEL")) == wanted]
        if not named:
            raise SystemExit(f"spec.panels: this image has no panel {wanted}")
        # A removed panel keeps its scripts, which the image has compressed with all the others.
        on = {"DISABLED": False, "REMOVE_PANEL": False}
        for plugin in named:
            plugin.update(on if switch["enabled"] else {"REMOVE_PANEL": True})


_switch_panels([{"dashboard": "identity", "enabled": False, "panel": "groups"}])


def _accept_keys(variables: list[str]) -> None:
    import os

    globals()["SECRET_KEY_FALLBACKS"] = [key for key in map(os.environ.get, variables) if key]


_accept_keys(["HORIZON_SECRET_KEY_NEXT", "HORIZON_SECRET_KEY_PREVIOUS"])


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


_serve_keystone_check("/horizon-operator/keystone")


def _read_secret_settings(formats: dict[str, str]) -> None:
    import json
    import os

    for name, form in formats.items():
        text = os.environ[f"HORIZON_SECRET_SETTING_{name}"]
        try:
            globals()[name] = json.loads(text) if form == "json" else text
        except ValueError:
            # Without the parser's error, which holds the value.
            raise SystemExit(f"the Secret for setting {name} does not hold JSON") from None


_read_secret_settings({"EMAIL_HOST_PASSWORD": "text"})
