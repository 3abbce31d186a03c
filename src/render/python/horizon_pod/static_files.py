"""Serves the assets compressed, and lets browsers keep them.

During a rollout, a page of one version may have its assets asked of a pod of the other. So each
pod keeps those that pages need in the shared cache.
"""

from __future__ import annotations

import gzip
import hashlib
import logging
import mimetypes
import re
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from django.conf import settings
from django.http import HttpRequest, HttpResponse, HttpResponseNotAllowed
from django.utils.cache import get_conditional_response

from . import assets, shared_cache, spec
from .failure import describe

LOG = logging.getLogger(__name__)

PATH = "/static/"
BUNDLE = re.compile(r"dashboard/(?:css|js)/[\w-]+\.[0-9a-f]{12}\.(?:css|js)")
LOGO = re.compile(r"(?:dashboard|themes/[^/]+)/img/(?P<name>[^/]+)")
URL_IN_STYLES = re.compile(rb"""url\(["']?[^"')]*?/static/([^"')?#]+)""")
# Styles also name their fonts in older formats, which no browser of today fetches.
SHARED_SUFFIXES = {
    ".css",
    ".gif",
    ".ico",
    ".jpeg",
    ".jpg",
    ".js",
    ".png",
    ".svg",
    ".webp",
    ".woff2",
}
FONT_TYPES = {".woff": "font/woff", ".woff2": "font/woff2"}

# A bundle's name holds the hash of its content.
KEEP_BUNDLE = "public, max-age=31536000, immutable"
KEEP_OTHER = "public, max-age=3600"
# Memcached takes items of up to 1 MiB.
PART_BYTES = 512 * 1024
SHARED_SECONDS = 24 * 3600
SHARING_PERIOD_SECONDS = 30
MOST_REDIRECTS = 8


@dataclass(frozen=True)
class Asset:
    gzipped: bytes

    @staticmethod
    def of(file: Path) -> Asset:
        return Asset(gzip.compress(file.read_bytes(), mtime=0))

    def digest(self) -> str:
        return hashlib.sha256(self.gzipped).hexdigest()[:32]


# Those that pages need, by name. They are read before the workers are forked.
_shared: dict[str, Asset] = {}


def middleware(next_handler: assets.Handler) -> assets.Handler:
    def handle(request: HttpRequest) -> HttpResponse:
        if not request.path_info.startswith(PATH):
            return next_handler(request)
        if request.method not in ("GET", "HEAD"):
            return HttpResponseNotAllowed(["GET", "HEAD"])
        name = request.path_info.removeprefix(PATH)
        asset = _shared.get(name) or from_disk(name) or from_other_pods(name)
        return not_here(request) if asset is None else answer(request, name, asset)

    return handle


def answer(request: HttpRequest, name: str, asset: Asset) -> HttpResponse:
    content_type = FONT_TYPES.get(Path(name).suffix) or mimetypes.guess_type(name)[0]
    response = HttpResponse(content_type=content_type or "application/octet-stream")
    if re.search(
        r"\bgzip\b(?!;\s*q=0(?:\.0*)?(?![.\d]))", request.headers.get("Accept-Encoding", "")
    ):
        response.content = asset.gzipped
        response["Content-Encoding"] = "gzip"
    else:
        response.content = gzip.decompress(asset.gzipped)
    response["Content-Length"] = len(response.content)
    response["Cache-Control"] = KEEP_BUNDLE if BUNDLE.fullmatch(name) else KEEP_OTHER
    response["Vary"] = "Accept-Encoding"
    response["ETag"] = f'W/"{asset.digest()}"'
    if request.method == "HEAD":
        response.content = b""
    return get_conditional_response(request, response["ETag"], response=response)


def not_here(request: HttpRequest) -> HttpResponse:
    """Without the cache, a browser that asks again may still reach a pod that has the file."""
    tries = len(request.GET.get("again", ""))
    response = HttpResponse(status=404, headers={"Cache-Control": "no-store"})
    if "Referer" in request.headers and tries < MOST_REDIRECTS:
        response.status_code = 307
        response["Location"] = "?again=" + "1" * (tries + 1)
    return response


def from_disk(name: str) -> Asset | None:
    logo = LOGO.fullmatch(name)
    if logo is not None and logo["name"] in spec.read().logos:
        return Asset.of(Path(spec.read().logos[logo["name"]]))
    if Path(name).is_absolute() or ".." in Path(name).parts:
        return None
    try:
        return Asset.of(assets.ROOT / name)
    except (OSError, ValueError):
        return None


def from_other_pods(name: str) -> Asset | None:
    cache = shared_cache.connection()
    keys = cache.get(key_of(name)) or []
    parts = cache.get_many(keys)
    if not keys or len(parts) < len(keys):
        return None
    return Asset(b"".join(parts[key] for key in keys))


def share_with_other_pods() -> None:
    for name in needed_by_pages():
        asset = from_disk(name)
        if asset is not None:
            _shared[name] = asset
    put_into_cache()


def needed_by_pages() -> Iterator[str]:
    """The bundles, what their styles name, and the themes' own images and scripts."""
    names = set(BUNDLE.findall((assets.ROOT / assets.MANIFEST).read_text()))
    for styles in [name for name in names if name.endswith(".css")]:
        found = URL_IN_STYLES.findall((assets.ROOT / styles).read_bytes())
        names.update(url.decode() for url in found if not url.endswith(b".svg"))
    for theme, _, _ in settings.AVAILABLE_THEMES:
        files = (assets.ROOT / settings.THEME_COLLECTION_DIR / theme).rglob("*")
        names.update(str(file.relative_to(assets.ROOT)) for file in files)
    return (name for name in names if Path(name).suffix in SHARED_SUFFIXES)


def keep_sharing() -> None:
    """The cache may restart, or evict an item."""
    while True:
        time.sleep(SHARING_PERIOD_SECONDS)
        put_into_cache()


def put_into_cache() -> None:
    cache = shared_cache.connection()
    try:
        for name, asset in _shared.items():
            digest, starts = asset.digest(), range(0, len(asset.gzipped), PART_BYTES)
            parts = {f"{digest}-{at}": asset.gzipped[at : at + PART_BYTES] for at in starts}
            if not all(cache.touch(key, SHARED_SECONDS) for key in [key_of(name), *parts]):
                cache.set_many({**parts, key_of(name): list(parts)}, SHARED_SECONDS)
    except Exception as error:  # noqa: BLE001
        LOG.warning("can't share the assets with other pods: %s", describe(error))
    cache.close()


def key_of(name: str) -> str:
    return "asset-" + hashlib.sha256(name.encode(errors="replace")).hexdigest()
