"""Why a pod doesn't start. The operator shows its termination message in the Horizon's status."""

from __future__ import annotations

import contextlib
import enum
import os
import sys
import traceback
from collections.abc import Iterator
from pathlib import Path

TERMINATION_LOG = Path("/dev/termination-log")
# As uWSGI's own, when it finds no application.
EXIT_CODE = 22
LONGEST_MESSAGE = 500
# Hiding a shorter value would garble the message, and give the value away.
SHORTEST_SECRET = 8


class Reason(enum.Enum):
    """`src/dashboard/live/pods.rs` has the same."""

    IMAGE_UNFIT = "ImageUnfit"
    PLUGIN_NOT_LOADED = "PluginNotLoaded"
    THEME_INVALID = "ThemeInvalid"
    SNIPPET_FAILED = "SnippetFailed"
    OUT_OF_MEMORY = "OutOfMemory"
    OTHER = "PodCrashing"


class StartError(Exception):
    def __init__(self, reason: Reason, message: str) -> None:
        super().__init__(reason, message)
        self.reason, self.message = reason, message


def describe(error: BaseException) -> str:
    return f"{type(error).__name__}: {error}"


@contextlib.contextmanager
def blaming(reason: Reason, subject: str) -> Iterator[None]:
    """Gives any other error in the block this reason."""
    try:
        yield
    except StartError:
        raise
    except (Exception, SystemExit) as error:
        raise StartError(reason, f"{subject}: {describe(error)}") from error


@contextlib.contextmanager
def ending_the_pod() -> Iterator[None]:
    try:
        with blaming(Reason.OTHER, "Horizon fails to load"):
            yield
    except StartError as error:
        log_cause(error)
        message = " ".join(without_secrets(error.message).split())[:LONGEST_MESSAGE]
        line = f"{error.reason.value}: {message}"
        print(line, file=sys.stderr, flush=True)
        with contextlib.suppress(OSError):
            TERMINATION_LOG.write_bytes(line.encode(errors="replace"))
        raise SystemExit(EXIT_CODE) from None


def log_cause(error: StartError) -> None:
    cause = error.__cause__
    if cause is not None:
        lines = traceback.format_exception(type(cause), cause, cause.__traceback__)
        print(without_secrets("".join(lines)), file=sys.stderr, flush=True)


def without_secrets(text: str) -> str:
    for name, value in os.environ.items():
        if name.startswith("HORIZON_SECRET_") and len(value.strip()) >= SHORTEST_SECRET:
            text = text.replace(value.strip(), "***")
    return text
