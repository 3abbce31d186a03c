"""The part of the cache that all pods of one dashboard share, whatever their image."""

from __future__ import annotations

from django.conf import settings
from django.core.cache import BaseCache, caches

from . import spec

ALIAS = "horizon_pod"


def configure() -> None:
    prefix = spec.read().shared_cache_prefix
    settings.CACHES[ALIAS] = settings.CACHES["default"] | {"KEY_PREFIX": prefix}


def connection() -> BaseCache:
    return caches[ALIAS]
