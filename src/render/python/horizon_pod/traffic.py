"""The recent requests and errors of logged-in users, over all pods of this pod's template.

Only those count, since anybody can provoke errors without a login. The pods add their counts up
in the shared cache. Without it, each pod has its own.
"""

from __future__ import annotations

import threading
from collections import Counter
from typing import Protocol

BUCKET_SECONDS = 5
WINDOW_SECONDS = 15 * 60
KINDS = ("requests", "errors")

# The start of a bucket in Unix seconds, and one of `KINDS`.
Key = tuple[int, str]


class Cache(Protocol):
    def add(self, key: str, value: int, timeout: int) -> object: ...
    def incr(self, key: str, delta: int) -> object: ...
    def set(self, key: str, value: str, timeout: int) -> object: ...
    def get(self, key: str) -> str | None: ...
    def get_many(self, keys: list[str]) -> dict[str, int]: ...


def bucket_of(time: float) -> int:
    return int(time // BUCKET_SECONDS * BUCKET_SECONDS)


class Traffic:
    def __init__(self, template: str) -> None:
        self._prefix = f"traffic-{template}"
        self._lock = threading.Lock()
        self._counts: Counter[Key] = Counter()
        self._unshared: Counter[Key] = Counter()
        self._read_until = 0
        self.last_error: str | None = None

    def add(self, now: float, error: str | None) -> None:
        keys = [(bucket_of(now), kind) for kind in (KINDS if error else KINDS[:1])]
        with self._lock:
            self._counts.update(keys)
            self._unshared.update(keys)
            self.last_error = error or self.last_error

    def buckets(self, now: float) -> list[tuple[int, int, int]]:
        """The start, the requests and the errors of each that is not empty, the newest first."""
        with self._lock:
            for key in [key for key in self._counts if key[0] < now - WINDOW_SECONDS]:
                del self._counts[key]
            starts = sorted({start for start, _ in self._counts}, reverse=True)
            return [(at, self._counts[at, "requests"], self._counts[at, "errors"]) for at in starts]

    def share(self, cache: Cache, now: float) -> None:
        with self._lock:
            unshared, self._unshared = self._unshared, Counter()
        for key, count in unshared.items():
            cache.add(self._name(key), 0, WINDOW_SECONDS)
            cache.incr(self._name(key), count)
        if self.last_error and any(kind == "errors" for _, kind in unshared):
            cache.set(f"{self._prefix}-error", self.last_error, WINDOW_SECONDS)

        # Another pod may add to a bucket for a while after its end.
        first = max(self._read_until - 6 * BUCKET_SECONDS, bucket_of(now - WINDOW_SECONDS))
        starts = range(first, bucket_of(now) + 1, BUCKET_SECONDS)
        keys = {self._name((start, kind)): (start, kind) for start in starts for kind in KINDS}
        found, last_error = cache.get_many(list(keys)), cache.get(f"{self._prefix}-error")
        with self._lock:
            self._counts |= Counter({keys[name]: count for name, count in found.items()})
            self.last_error = last_error or self.last_error
        self._read_until = bucket_of(now)

    def _name(self, key: Key) -> str:
        return f"{self._prefix}-{key[0]}-{key[1]}"
