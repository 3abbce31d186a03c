"""Does the work of a process's first pages before any user waits for it."""

from __future__ import annotations

import importlib
import sys
import warnings
from typing import TYPE_CHECKING
from wsgiref.util import setup_testing_defaults

from django.conf import settings
from django.core.signals import got_request_exception
from django.urls import get_resolver, set_script_prefix

from . import spec, themes
from .failure import Reason, StartError, blaming

if TYPE_CHECKING:
    from wsgiref.types import WSGIApplication


def load_panels() -> None:
    # Panels work some of their URLs out as they are imported.
    set_script_prefix(settings.FORCE_SCRIPT_NAME or spec.read().path_prefix)
    get_resolver().reverse_dict  # noqa: B018


def load_policies() -> None:
    with warnings.catch_warnings():
        # Horizon's own files give hundreds.
        warnings.simplefilter("ignore")
        importlib.import_module("openstack_auth.policy")._get_enforcer()


def request_login_pages(application: WSGIApplication) -> None:
    for name, _, _ in settings.AVAILABLE_THEMES:
        with blaming(themes.reason_for(name), f"the login page fails, in the theme {name}"):
            request_login_page(application, name)


def request_login_page(application: WSGIApplication, theme: str) -> None:
    environ = {
        "SCRIPT_NAME": spec.read().path_prefix,
        "PATH_INFO": "/auth/login/",
        "HTTP_HOST": "localhost",
        "HTTP_COOKIE": f"{settings.THEME_COOKIE_NAME}={theme}",
        "REMOTE_ADDR": "127.0.0.1",
    }
    setup_testing_defaults(environ)
    statuses: list[str] = []
    errors: list[BaseException | None] = []

    def note_error(**_: object) -> None:
        errors.append(sys.exc_info()[1])

    def start_response(status: str, *_: object) -> None:
        statuses.append(status)

    got_request_exception.connect(note_error)
    application(environ, start_response)  # type: ignore[arg-type]
    got_request_exception.disconnect(note_error)
    if errors and errors[0] is not None:
        raise errors[0]
    if int(statuses[0][:3]) >= 400:
        raise StartError(Reason.OTHER, f"the login page answers {statuses[0]} for localhost")
