"""Sums or means below a table of numbers, with no word to mark them."""

from collections.abc import Iterable

import numpy as np

from medfast.data.arrays import Floats

_LAST_ROWS = 4
_MIN_ROWS = 20


@np.errstate(over="ignore", invalid="ignore")  # a sum that overflows is no total
def first_total(columns: Iterable[object], n_rows: int) -> int:
    """The row that sums or averages all those above it, or else `n_rows`."""
    numbers = [c for c in columns if isinstance(c, np.ndarray) and c.dtype == float][:30]
    for row in range(max(n_rows - _LAST_ROWS, _MIN_ROWS), n_rows):
        filled = [column[: row + 1] for column in numbers if not np.isnan(column[row])]
        if len(filled) > 1 and (all(map(_ends_in_sum, filled)) or _end_in_means(filled)):
            return row
    return n_rows


def _ends_in_sum(values: Floats) -> bool:
    above, last = values[:-1], values[-1]
    # Among zeros, a second 1 is the sum of the first.
    return bool(np.isclose(np.nansum(above), last, rtol=1e-3, atol=0) and (above > 0).sum() > 2)


def _end_in_means(columns: list[Floats]) -> bool:
    """An average patient has no fraction where all others have whole numbers."""
    for values in columns:
        above, last = values[:-1], values[-1]
        mean = np.nansum(above) / max(np.isfinite(above).sum(), 1)
        if not any(np.isclose(round(mean, digits), last) for digits in range(1, 7)):
            return False
    return any(values[-1] % 1 and not (values[:-1] % 1 > 0).any() for values in columns)
