"""Compiles the translations that the image has only as sources, and lets browsers keep theirs."""

from __future__ import annotations

import importlib.util
from collections.abc import Iterator
from pathlib import Path

from babel.messages.mofile import write_mo
from babel.messages.pofile import read_po
from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.middleware.gzip import GZipMiddleware

from . import assets, spec

FOLDER = spec.WORK_FOLDER / "locale"
CATALOG_PATH = "/i18n/js/"


def compile_missing() -> None:
    """This must come before Django's setup, since Django reads each language only once."""
    folders = []
    for package, locale in locale_folders():
        for source in uncompiled_sources(locale):
            compiled = FOLDER / package / source.relative_to(locale).with_suffix(".mo")
            compiled.parent.mkdir(parents=True, exist_ok=True)
            with source.open("rb") as sources, compiled.open("wb") as output:
                write_mo(output, read_po(sources))
        if (FOLDER / package).exists():
            folders.append(str(FOLDER / package))
    settings.LOCALE_PATHS = [*settings.LOCALE_PATHS, *folders]


def locale_folders() -> Iterator[tuple[str, Path]]:
    for package in dict.fromkeys(app.partition(".")[0] for app in settings.INSTALLED_APPS):
        found = importlib.util.find_spec(package)
        if found is not None:
            for folder in found.submodule_search_locations or []:
                yield package, Path(folder, "locale")


def uncompiled_sources(locale: Path) -> Iterator[Path]:
    # Horizon's folder for Korean is ko_KR, and its code is ko.
    offered = {code.partition("-")[0] for code, _ in settings.LANGUAGES}
    for source in locale.glob("*/LC_MESSAGES/django*.po"):
        language = source.parent.parent.name.partition("_")[0]
        if language in offered and not source.with_suffix(".mo").exists():
            yield source


def middleware(next_handler: assets.Handler) -> assets.Handler:
    """For the script with a language's texts, which every page loads."""
    compressing = GZipMiddleware(next_handler)

    def handle(request: HttpRequest) -> HttpResponse:
        if not request.path_info.startswith(CATALOG_PATH):
            return next_handler(request)
        response = compressing(request)
        is_named_in_url = request.GET.get("language") == response.get("Content-Language")
        if response.status_code == 200 and is_named_in_url:
            response["Cache-Control"] = "private, max-age=3600"
            response["Vary"] = "Accept-Encoding"
        return response

    return handle
