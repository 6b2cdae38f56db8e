"""Stopping a fit from outside: at a time limit, after a failure elsewhere, or on Ctrl-C."""

import math
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from medfast.runtime import progress

_polls: ContextVar[tuple[Callable[[], None], ...]] = ContextVar("polls", default=())


class Cancelled(Exception):
    """A fit was stopped. The message says why."""


def why_it_ended(error: Exception) -> str:
    """One line on a fit that raised `error`."""
    if isinstance(error, Cancelled):
        return str(error)
    return f"failed: {' '.join(str(error).split()) or type(error).__name__}"


def checkpoint() -> None:
    """Raise `Cancelled` if the fit on this thread must end. Python loops call it between steps."""
    for poll in _polls.get():
        poll()


@contextmanager
def polling(poll: Callable[[], None]) -> Iterator[None]:
    """Have `checkpoint` and this thread's native calls run `poll`, which raises to stop them."""
    token = _polls.set((*_polls.get(), poll))
    try:
        checkpoint()
        with progress(lambda _: checkpoint()):
            yield
    finally:
        _polls.reset(token)


class Deadline:
    """The time that the parts of one job may take together, and a switch that stops them all.

    Threads share it. A part that is sent to another process takes an equal fraction along.
    """

    def __init__(self, limit: float | None = None, n_parts: int = 1, fraction: float = 1) -> None:
        self.limit, self.n_parts = limit, n_parts
        self.reason: str | None = None
        self._seconds = math.inf if limit is None else fraction * limit
        self._spent: dict[int, float] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        return Deadline, (self.limit, 1, 1 / self.n_parts), {"reason": self.reason}

    def cancel(self, reason: str) -> None:
        """Make each part end at its next checkpoint. The first reason stands."""
        self.reason = self.reason or reason

    @contextmanager
    def part(self, index: int) -> Iterator[None]:
        """Run a part, in which native calls and `checkpoint` raise `Cancelled` when it must end."""
        start = time.perf_counter()

        def poll() -> None:
            self._spent[index] = time.perf_counter() - start
            if sum(self._spent.copy().values()) > self._seconds:
                self.cancel(f"stopped at the time limit of {self.limit:g} s")
            if self.reason:
                raise Cancelled(self.reason)

        try:
            with polling(poll):
                yield
        finally:
            self._spent[index] = time.perf_counter() - start
