"""What a model remembers of its columns, and new cells as the numbers that it takes."""

import math
from collections.abc import Collection
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from medfast.data.arrays import Floats
from medfast.tables.cells.parser import ColumnParser
from medfast.tables.texts import Texts, key, missing_keys, tidy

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

    def read(self, parser: ColumnParser) -> Floats:
        """New cells as numbers or category codes, with NaN and `UNSEEN`."""
        if self.categories is None:
            return parser.as_numbers()
        return match_categories(parser.exact_texts(), self.categories, parser.codes)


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


def match_categories(texts: Texts, categories: list[str], codes: Collection[str]) -> Floats:
    """Each row's place in `categories`, however it is spelled; else NaN or `UNSEEN`."""
    exact = {category: place for place, category in enumerate(categories)}
    by_key = {key(category): place for category, place in exact.items()}
    if by_key.keys() == {"false", "true"}:  # databases export these as 0 and 1
        by_key |= {"0": by_key["false"], "1": by_key["true"]}
    missing = missing_keys(categories, codes).difference(by_key).union(codes)

    def find(text: str) -> float:
        if (name := key(text)) in missing:
            return math.nan
        return exact.get(tidy(text), by_key.get(name, UNSEEN))

    return np.array([*map(find, texts.levels.to_pylist()), math.nan]).take(texts.codes)
