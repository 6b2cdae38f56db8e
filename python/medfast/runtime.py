"""What the native core runs on, and its progress reports."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

import medfast
from medfast import _core

_callback: ContextVar[Callable[[float], object] | None] = ContextVar("progress", default=None)


@contextmanager
def progress(callback: Callable[[float], object]) -> Iterator[None]:
    """Report the progress of the native calls that this thread makes inside the block.

    `callback` gets the fraction of the current call that is done, about every 20 ms. An exception
    that it raises cancels the call and leaves the estimator as it was.
    """
    token = _callback.set(callback)
    try:
        yield
    finally:
        _callback.reset(token)


@contextmanager
def printed_progress(title: str) -> Iterator[None]:
    """Print the progress once a second. A callback that is already set still gets every report."""
    outer, due = _callback.get(), time.monotonic() + 1

    def report(done: float) -> None:
        nonlocal due
        if outer is not None:
            outer(done)
        if (now := time.monotonic()) >= due:
            due = now + 1
            print(f"{title}: {done:.0%}", flush=True)

    with progress(report):
        yield


def info() -> dict[str, str | int]:
    """The version, the instruction set in use and the default number of threads."""
    return {
        "version": medfast.__version__,
        "isa": _core.instruction_set(),
        "threads": _core.default_threads(),
    }
