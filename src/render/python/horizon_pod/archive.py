"""Reads a theme's archive. It is bounded, and only plain files with relative names come out."""

from __future__ import annotations

import gzip
import io
import tarfile
import zlib
from pathlib import Path, PurePosixPath

MOST_MEBIBYTES = 32
MOST_BYTES = MOST_MEBIBYTES * 1024 * 1024
MOST_ENTRIES = 2000
DEEPEST = 20

Files = dict[PurePosixPath, bytes]


class ArchiveError(Exception):
    pass


def read(archive: Path) -> Files:
    try:
        with gzip.open(archive) as stream:
            content = stream.read(MOST_BYTES + 1)
        check_size(len(content))
        with tarfile.open(fileobj=io.BytesIO(content), mode="r:", encoding="utf-8") as entries:
            return plain_files(entries)
    except (OSError, EOFError, zlib.error, tarfile.TarError):
        raise ArchiveError("is no .tar.gz file, or is cut short") from None


def plain_files(entries: tarfile.TarFile) -> Files:
    files, size = {}, 0
    for count, entry in enumerate(entries, start=1):
        path = PurePosixPath(entry.name)
        if count > MOST_ENTRIES:
            raise ArchiveError(f"has more than {MOST_ENTRIES} entries")
        if path.is_absolute() or ".." in path.parts:
            raise ArchiveError(f"has the entry {entry.name!r}, which leads out of its folder")
        if len(path.parts) > DEEPEST:
            raise ArchiveError(f"has folders more than {DEEPEST} deep")
        if entry.isdir() or is_hidden(path):
            continue
        content = entries.extractfile(entry) if entry.isfile() else None
        if content is None:
            raise ArchiveError(f"has the entry {entry.name!r}, which is a link or a device")
        # A sparse file is larger than what the archive holds of it.
        size += entry.size
        check_size(size)
        files[path] = content.read()
    return files


def check_size(size: int) -> None:
    if size > MOST_BYTES:
        raise ArchiveError(f"unpacks to more than {MOST_MEBIBYTES} MiB")


def is_hidden(path: PurePosixPath) -> bool:
    """Such as .git, or the ._ files that tar adds on macOS. They must not be served."""
    return any(part.startswith(".") for part in path.parts)
