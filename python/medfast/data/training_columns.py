"""What a model remembers of the values in its training columns."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from medfast.data.arrays import Floats

#: The code of a category that training did not have.
UNSEEN = -1.0


@dataclass(frozen=True, eq=False)
class TrainingColumn:
    """One feature as it was in the training rows.

    Attributes
    ----------
    missing
        The share of rows without a value.
    low, high, mean, sd
        Of a number column; else NaN.
    categories, counts
        Of a categorical column; else None and an empty list.
    """

    name: str
    missing: float
    low: float
    high: float
    mean: float
    sd: float
    categories: list[str] | None
    counts: list[int]

    @classmethod
    def of(cls, name: str, values: Floats, categories: list[str] | None) -> Self:
        """Summarise numbers or category codes, where NaN is missing."""
        filled = values[~np.isnan(values)]
        missing = 1 - len(filled) / len(values)
        low = high = mean = sd = math.nan
        counts = []
        if categories is not None:
            seen = filled[filled != UNSEEN].astype(np.intp)
            counts = np.bincount(seen, minlength=len(categories)).tolist()
        elif len(filled):
            low, high = float(filled.min()), float(filled.max())
            size = max(-low, high) or 1.0  # squares must not overflow
            mean, sd = size * float((filled / size).mean()), size * float((filled / size).std())
        return cls(name, missing, low, high, mean, sd, categories, counts)


def blank_limit(n_columns: int, most_in_training: int) -> int:
    """A row may lack half of the features, or as many as any training row did."""
    return max(n_columns // 2, most_in_training)


def rounded(value: float, column: TrainingColumn, more_digits: int = 0) -> float:
    """A value with the few digits that tell it from others of its column."""
    if not column.sd > 0 or value in (column.low, column.high):
        return float(value)
    # Two digits of its own at least, since a skewed column's spread can dwarf its usual values.
    least_difference = min(column.sd / 2, abs(value) / 10 or math.inf)
    return round(float(value), more_digits - math.floor(math.log10(least_difference)))


@dataclass(frozen=True, eq=False)
class Ranges:
    """The training columns' ranges side by side, since one row may have thousands."""

    low: Floats
    high: Floats
    is_categorical: NDArray[np.bool_]

    @classmethod
    def of(cls, columns: list[TrainingColumn]) -> Self:
        flags = np.array([column.categories is not None for column in columns])
        low, high = np.transpose([(column.low, column.high) for column in columns])
        return cls(np.where(flags, 0, low), high, flags)

    def exclude(self, values: Floats) -> NDArray[np.bool_]:
        """Whether each of columns × rows is beyond the training range, or `UNSEEN`."""
        return (values < self.low[:, None]) | (values > self.high[:, None])
