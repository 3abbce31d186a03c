"""Runs a step in a child process, so that its memory, threads and settings go when it ends."""

from __future__ import annotations

import multiprocessing
import signal
from collections.abc import Callable
from typing import TypeVar

from .failure import Reason, StartError, blaming, log_cause

Result = TypeVar("Result")


def run(reason: Reason, subject: str, step: Callable[[], Result]) -> Result:
    """An error of the step comes out as a StartError, by default with this reason and subject."""
    receiver, sender = multiprocessing.Pipe(duplex=False)

    def in_child() -> None:
        try:
            with blaming(reason, subject):
                sender.send(step())
        except StartError as error:
            log_cause(error)
            sender.send(error)

    child = multiprocessing.get_context("fork").Process(target=in_child)
    child.start()
    sender.close()
    try:
        outcome: Result | StartError = receiver.recv()
    except EOFError:
        child.join()
        outcome = died(child.exitcode, reason, subject)
    child.join()
    if isinstance(outcome, StartError):
        raise outcome
    return outcome


def died(exit_code: int | None, reason: Reason, subject: str) -> StartError:
    if exit_code == -signal.SIGKILL:
        remedy = "raise spec.deployment.resources.limits.memory"
        return StartError(Reason.OUT_OF_MEMORY, f"{subject}: out of memory; {remedy}")
    return StartError(reason, f"{subject}: its process ends with code {exit_code}")
