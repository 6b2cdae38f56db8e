"""What a patient is compared with: the training columns, rebuilt from their summaries.

A model keeps each column's range, mean, sd, categories' counts and share of blanks, and no row. A
number is given the beta distribution on its range that has its mean and sd, which follows a skewed
measurement, and in the limit a column of 0 and 1. The columns are independent.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import betainc, betaincinv

from medfast.data.arrays import Floats
from medfast.data.training_columns import TrainingColumn

_N_BINS = 32
# A beta distribution whose two parameters add up to less has nearly all of its mass at its ends.
_TWO_VALUED = 0.01


@dataclass(frozen=True, eq=False)
class Background:
    """Each column's `values`, with `shares` that add up to 1. Both are points × columns."""

    values: Floats
    shares: Floats

    @classmethod
    def of(cls, columns: Sequence[TrainingColumn]) -> Self:
        n_points = 1 + max(_N_BINS, *(len(column.counts) for column in columns))
        values = np.full((n_points, len(columns)), np.nan)
        shares = np.zeros_like(values)
        for at, column in enumerate(columns):
            points, weights = _distribution(column)
            if weights.sum() > 0:
                values[: len(points), at] = points
                shares[: len(points), at] = (1 - column.missing) * weights / weights.sum()
        shares[-1] = 1 - shares.sum(axis=0).clip(max=1)
        return cls(values, shares)

    def rows(self, n_rows: int, generator: np.random.Generator) -> Floats:
        """Made-up rows, in which each column has its evenly spaced quantiles in a random order."""
        levels = (np.arange(n_rows) + 0.5) / n_rows
        points = np.column_stack([own.cumsum().searchsorted(levels) for own in self.shares.T])
        return np.take_along_axis(self.values, generator.permuted(points, axis=0), axis=0)


def _distribution(column: TrainingColumn) -> tuple[Floats, Floats]:
    """The values that are not blank, and their weights. A number's have exactly its mean."""
    if column.categories is not None:
        return np.arange(len(column.counts), dtype=float), np.array(column.counts, dtype=float)
    width = column.high - column.low
    if not (column.low < column.mean < column.high and 0 < column.sd < width < np.inf):
        return np.array([column.mean]), np.ones(1)
    mean = (column.mean - column.low) / width
    concentration = mean * (1 - mean) / (column.sd / width) ** 2 - 1
    if concentration < _TWO_VALUED:
        return np.array([column.low, column.high]), np.array([1 - mean, mean])
    a, b = mean * concentration, (1 - mean) * concentration
    edges = np.unique(betaincinv(a, b, np.linspace(0, 1, _N_BINS + 1)))
    weights, moments = np.diff(betainc([[a], [a + 1]], b, edges))
    has_weight = weights > 0
    bin_means = (mean * moments[has_weight] / weights[has_weight]).clip(0, 1)
    return column.low + width * bin_means, weights[has_weight]
