"""Working on several long columns at once."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from medfast import _core

#: From this many rows, the work on a column outweighs the calls that start it.
LONG_COLUMN = 20_000

Item = TypeVar("Item")
Result = TypeVar("Result")


def map_columns(work: Callable[[Item], Result], items: Sequence[Item], n_rows: int) -> list[Result]:
    """`work` on each item, on threads if NumPy and Arrow release the GIL for long enough."""
    if n_rows < LONG_COLUMN:
        return [work(item) for item in items]
    pool = ThreadPoolExecutor(_core.default_threads())
    try:
        return list(pool.map(work, items))
    finally:
        pool.shutdown(cancel_futures=True)
