"""Sessions in signed cookies. One that is too large for a cookie is kept in the cache instead.

Horizon tells by this module's name that it must keep sessions small.
"""

from __future__ import annotations

import re
import secrets

from django.contrib.sessions.backends import signed_cookies

from . import shared_cache

# Browsers drop a cookie whose name and value pass 4,096 bytes.
LONGEST_COOKIE = 4000
CACHE_KEY = re.compile(r"cached-[0-9a-f]{64}")


class SessionStore(signed_cookies.SessionStore):  # type: ignore[misc]
    """The cache holds just what the cookie would, so its signature and its age count alike."""

    _session_key: str | None

    def __init__(self, session_key: str | None = None) -> None:
        super().__init__(session_key)
        self.cache_key = session_key if CACHE_KEY.fullmatch(session_key or "") else None

    def load(self) -> object:
        if self.cache_key is not None:
            self._session_key = shared_cache.connection().get(self.cache_key)
            if self._session_key is None:
                self.cache_key = None
        return super().load()

    def save(self, must_create: bool = False) -> None:
        super().save(must_create)
        if len(self.session_key) > LONGEST_COOKIE:
            self.cache_key = self.cache_key or f"cached-{secrets.token_hex(32)}"
            shared_cache.connection().set(self.cache_key, self.session_key, self.get_expiry_age())
            self._session_key = self.cache_key

    def cycle_key(self) -> None:
        """At a login, so that whoever knew the earlier key is not logged in too."""
        self.items()
        self.leave_cache()
        super().cycle_key()

    def delete(self, session_key: str | None = None) -> None:
        self.leave_cache()
        super().delete(session_key)

    def leave_cache(self) -> None:
        if self.cache_key is not None:
            shared_cache.connection().delete(self.cache_key)
        self.cache_key = None
