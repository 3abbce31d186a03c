"""Puts the spec's settings among Horizon's, and checks that the image leaves them there."""

from __future__ import annotations

import json
import os
import runpy
import ssl
import traceback
from pathlib import Path
from typing import Any

from django.conf import settings
from django.utils.functional import empty

from . import json_logs, plugins, spec, themes
from .failure import Reason, StartError, blaming, describe

Namespace = dict[str, Any]

RENDERED = "/etc/openstack-dashboard/local_settings.py"
FALLBACK_KEY_VARIABLES = ["HORIZON_SECRET_KEY_NEXT", "HORIZON_SECRET_KEY_PREVIOUS"]
CHANGED_BY_HORIZON = {"DEFAULT_THEME", "STATICFILES_DIRS", "WEBROOT"}

# The spec's settings, as `apply` has left them.
_applied: Namespace = {}


def load() -> None:
    """Has Django read Horizon's settings module, which calls `apply`."""
    try:
        settings.INSTALLED_APPS  # noqa: B018
    except OSError:
        # Without our key, Horizon tries to store one of its own in the image.
        if _applied:
            raise
    if not _applied:
        message = "this image's Horizon ignores our settings, as it never imports local_settings"
        raise StartError(Reason.IMAGE_UNFIT, message)
    for name, value in _applied.items():
        if name not in CHANGED_BY_HORIZON and not is_kept(value, getattr(settings, name, None)):
            message = f"this image overrides our setting {name}; look in its local_settings.d"
            raise StartError(Reason.IMAGE_UNFIT, message)


def is_kept(ours: object, final: object) -> bool:
    """An image may fill in what we leave unset, and add to a list or a dictionary."""
    if isinstance(ours, dict) and isinstance(final, dict):
        return all(is_kept(value, final.get(key)) for key, value in ours.items())
    if isinstance(ours, (list, tuple)) and isinstance(final, (list, tuple)):
        return all(item in final for item in ours)
    return ours is None or ours == final


def apply(namespace: Namespace) -> None:
    """`namespace` is that of Horizon's settings module."""
    given = spec.read()
    # Horizon takes an ImportError here for a missing file, and goes on without our settings.
    with blaming(Reason.OTHER, "the settings fail to load"):
        themes.BUILT_IN.extend(namespace["AVAILABLE_THEMES"])
        plugin_policies = enable_plugins(namespace)
        ours = runpy.run_path(RENDERED) | from_secrets(given.secret_setting_formats)
        ours = {name: value for name, value in ours.items() if name.isupper()}
        namespace.update(ours)
        namespace["HORIZON_CONFIG"].update(given.horizon_config)
        for setting, files in plugin_policies.items():
            namespace[setting] = files | namespace[setting]
        namespace["POLICY_FILES"].update(given.policy_files)
        if given.logs_as_json:
            json_logs.configure(namespace["LOGGING"])
        if given.cache_tls is not None:
            encrypt_caches(namespace["CACHES"], given.cache_tls)
        themes.add(namespace)
        for index, snippet in enumerate(given.snippets):
            run_snippet(index, snippet, namespace)
        forget_earlier_settings()
        plugins.import_enabled_files()
        plugins.switch_panels(given.panels)
        _applied.update({name: namespace.get(name) for name in ours})


def enable_plugins(namespace: Namespace) -> dict[str, dict[str, str]]:
    """Gives the policy files that the plugins bring, by the setting that lists them."""
    policies: dict[str, dict[str, str]] = {"POLICY_FILES": {}, "DEFAULT_POLICY_FILES": {}}
    for wanted in spec.read().plugins:
        plugin = plugins.enable(wanted)
        before = {setting: dict(namespace[setting]) for setting in policies}
        with plugin.blamed():
            for path in plugin.settings_files():
                run_file(path, namespace)
        for setting, found in policies.items():
            for service, name in namespace[setting].items() - before[setting].items():
                file = plugin.policy_file(name, Path(namespace["POLICY_FILES_PATH"]))
                if file is not None:
                    found[service] = str(file)
            namespace[setting] = before[setting]
    return policies


def from_secrets(formats: dict[str, str]) -> Namespace:
    values: Namespace = {"SECRET_KEY": variable("HORIZON_SECRET_KEY")}
    fallbacks = [key for key in map(variable, FALLBACK_KEY_VARIABLES) if key]
    if fallbacks:
        values["SECRET_KEY_FALLBACKS"] = fallbacks
    for name, form in formats.items():
        text = variable(f"HORIZON_SECRET_SETTING_{name}")
        try:
            values[name] = json.loads(text) if form == "json" else text
        except ValueError:
            # Without the parser's error, which holds the value.
            message = f"the Secret for setting {name} does not hold JSON"
            raise StartError(Reason.OTHER, message) from None
    return values


def variable(name: str) -> str:
    """Python would decode it by the image's locale, which may be ASCII."""
    return os.environb.get(name.encode(), b"").decode()


def encrypt_caches(caches: dict[str, Namespace], tls: spec.CacheTls) -> None:
    with blaming(Reason.OTHER, "the files of spec.cache.tls are unusable"):
        context = ssl.create_default_context(cafile=tls["ca_file"])
        if tls["certificate_and_key"] is not None:
            certificate, key = tls["certificate_and_key"]
            # Without a password, OpenSSL would ask a terminal for that of an encrypted key.
            context.load_cert_chain(certificate, key, password="")
    for cache in caches.values():
        cache["OPTIONS"]["tls_context"] = context


def run_snippet(index: int, snippet: spec.Snippet, namespace: Namespace) -> None:
    try:
        run_file(Path(snippet["path"]), namespace)
    except (Exception, SystemExit) as error:  # noqa: BLE001
        frames = traceback.extract_tb(error.__traceback__)
        lines = [frame.lineno for frame in frames if frame.filename == snippet["path"]]
        line = lines[-1] if lines else getattr(error, "lineno", None) or 1
        # An error's words may quote the snippet.
        cause = type(error).__name__ if snippet["is_secret"] else describe(error)
        message = f"spec.settingsSnippets[{index}], line {line}: {cause}"
        raise StartError(Reason.SNIPPET_FAILED, message) from None


def run_file(path: Path, namespace: Namespace) -> None:
    """As Horizon runs a file of its local_settings.d."""
    forget_earlier_settings()
    exec(compile(path.read_bytes(), path, "exec"), namespace)  # noqa: S102


def forget_earlier_settings() -> None:
    """Code that uses `django.conf.settings` this early leaves it with a copy of that moment."""
    settings._wrapped = empty
