"""Finds the image's assets, tells whether they fit the settings, and builds others."""

from __future__ import annotations

import functools
import importlib
import json
import re
from collections.abc import Callable
from pathlib import Path

from django.conf import settings
from django.core.management import CommandError, call_command
from django.http import HttpRequest, HttpResponse
from django.template.loader import render_to_string
from django.test import RequestFactory

from . import child, spec, styles, themes
from .failure import Reason, StartError

ROOT = spec.WORK_FOLDER / "static"
MANIFEST = "dashboard/manifest.json"
LOCI_ROOT = "/var/www/html/horizon"
TEMPLATES_WITH_BUNDLES = ["_stylesheets.html", "horizon/_conf.html", "horizon/_scripts.html"]

Handler = Callable[[HttpRequest], HttpResponse]
# From the hash of a template's block to the tags that name its bundles.
Manifest = dict[str, str]

# For each theme but the default one: the tags of the default theme's bundles, and of its own.
_replacements: dict[str, list[tuple[bytes, bytes]]] = {}


def find_in_image() -> Path | None:
    horizon_s_default = Path(settings.ROOT_PATH).with_name("static")
    roots = [Path(settings.STATIC_ROOT), Path(LOCI_ROOT), horizon_s_default]
    return next((root for root in roots if (root / MANIFEST).is_file()), None)


def configure() -> None:
    settings.STATIC_ROOT = settings.COMPRESS_ROOT = str(ROOT)
    styles.FOLDER.mkdir()
    settings.STATICFILES_DIRS = [str(styles.FOLDER), *settings.STATICFILES_DIRS]
    # A cached part of a page decides which bundle it names, so pods must not share those parts.
    in_memory = {"BACKEND": "django.core.cache.backends.locmem.LocMemCache"}
    settings.CACHES["template_fragments"] = in_memory
    settings.COMPRESS_CACHE_BACKEND = "template_fragments"


def may_reuse() -> bool:
    """An image's styles are those of the default theme, with URLs that start at /static/."""
    is_plain = settings.COMPRESS_OFFLINE and settings.STATIC_URL == "/static/"
    return bool(is_plain) and not themes.change_the_look()


def has_every_bundle() -> bool:
    """A plugin, a path prefix or a setting changes the blocks that the manifest must have."""
    request = RequestFactory().get("/")
    request.user = importlib.import_module("django.contrib.auth.models").AnonymousUser()
    request.session = {}
    try:
        for template in TEMPLATES_WITH_BUNDLES:
            render_to_string(template, request=request)
    except importlib.import_module("compressor.exceptions").OfflineGenerationError:
        return False
    return True


def build() -> None:
    """Horizon builds the styles of its default theme alone, so each theme is that in turn."""
    child.run(Reason.OTHER, "the assets can't be collected", collect)
    manifests: dict[str, Manifest] = {}
    for name, _, _ in settings.AVAILABLE_THEMES:
        subject = f"the assets of theme {name} can't be built"
        child.run(themes.reason_for(name), subject, functools.partial(compress, name))
        manifests[name] = json.loads((ROOT / MANIFEST).read_bytes())

    default = manifests.pop(settings.DEFAULT_THEME)
    merged = default
    for name, manifest in manifests.items():
        merged = manifest | merged
        differing = [key for key in default if manifest.get(key, default[key]) != default[key]]
        _replacements[name] = [(as_sent(default[key]), as_sent(manifest[key])) for key in differing]
    importlib.import_module("compressor.cache").write_offline_manifest(merged)


def collect() -> None:
    styles.write_copies()
    call_command("collectstatic", interactive=False, link=True, verbosity=0)


def compress(name: str) -> None:
    settings.DEFAULT_THEME = name
    settings.AVAILABLE_THEMES = [theme for theme in settings.AVAILABLE_THEMES if theme[0] == name]
    try:
        call_command("compress", force=True, verbosity=0)
    except CommandError as error:
        # A status has room for the cause only without the pod's own paths.
        cause = re.sub(rf"\S*{ROOT.parent.name}/{ROOT.name}/", "", str(error).partition(": ")[2])
        message = f"the assets of theme {name} can't be built: {cause}"
        raise StartError(themes.reason_for(name), message) from error


def as_sent(tags: str) -> bytes:
    return tags.replace(settings.COMPRESS_URL_PLACEHOLDER, str(settings.COMPRESS_URL)).encode()


def middleware(next_handler: Handler) -> Handler:
    """Gives a page the bundles of the theme that its user has chosen."""

    def handle(request: HttpRequest) -> HttpResponse:
        response = next_handler(request)
        replacements = _replacements.get(request.COOKIES.get(settings.THEME_COOKIE_NAME, ""))
        is_a_page = response.get("Content-Type", "").startswith("text/html")
        if replacements and is_a_page and not response.streaming:
            for default, own in replacements:
                response.content = response.content.replace(default, own)
            response["Content-Length"] = len(response.content)
        return response

    return handle
