"""The rows of each subgroup."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from medfast.data.arrays import Rows
from medfast.errors import InputError

MAX_LEVELS = 30
_MAX_NUMBER_LEVELS = 10


class Level(NamedTuple):
    """The rows that have one value of a column."""

    column: str
    name: str
    rows: Rows


def subgroup_levels(frame: pd.DataFrame, columns: Iterable[str]) -> Iterator[Level]:
    """The levels of each column. A measurement is cut into thirds."""
    for name in dict.fromkeys(columns):
        codes, levels = _levels(frame[name])
        if len(levels) > MAX_LEVELS:
            raise InputError(
                f"column {name!r} has {len(levels):,} values; subgroups need at most {MAX_LEVELS}"
            )
        for code, level in [*enumerate(levels), (-1, "(missing)")]:
            if len(rows := np.flatnonzero(codes == code)):
                yield Level(name, level, rows)


def _levels(cells: pd.Series) -> tuple[Rows, list[str]]:
    codes, values = pd.factorize(cells, sort=True)
    if cells.dtype.kind not in "fiu":
        return codes, [str(value) for value in values]
    if len(values) <= _MAX_NUMBER_LEVELS:
        return codes, [f"{value:.15g}" for value in values]
    numbers = cells.to_numpy(float)
    cuts = np.unique(np.nanquantile(numbers, [1 / 3, 2 / 3], method="lower"))
    ends = [f"{cut:.6g}" for cut in cuts]
    middle = [f"over {ends[0]}, up to {ends[1]}"] if len(ends) == 2 else []
    codes = np.where(codes < 0, -1, np.searchsorted(cuts, numbers))
    return codes, [f"up to {ends[0]}", *middle, f"over {ends[-1]}"]
