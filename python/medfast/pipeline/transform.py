"""From a table's columns to a model's inputs, with all that is learned kept as plain arrays."""

import math
from dataclasses import dataclass, fields, replace
from typing import Literal, Self, TypeAlias

import numpy as np

from medfast import _core
from medfast.data.arrays import Codes, Floats, Mask, Rows

# "scaled": imputed, one-hot and standardised. "raw": values and category codes, NaN left in.
Inputs: TypeAlias = Literal["scaled", "raw"]

MAX_LEVELS = 50
_QUANTILE_ROWS = 10_000
# A value is clipped this many 5%-to-95% ranges from the median (16 sd of a normal column), so
# that one slip of the keyboard cannot flatten the rest of its column.
_FENCE = 5

#: What each kind of input makes of each kind of value, for a paper's methods.
PREPARATION: dict[Inputs, dict[str, str]] = {
    "scaled": {
        "missing": "a missing value was replaced by the median or the commonest category",
        "numbers": f"numbers were clipped at {_FENCE} times their 5%-to-95% range from the median, "
        "and standardised",
        "categories": f"categories were one-hot encoded (at most the {MAX_LEVELS} commonest)",
    },
    "raw": {
        "missing": "missing values were left for the model to handle",
        "numbers": "numbers were used as they are",
        "categories": "categories were kept as such",
    },
}


@dataclass(frozen=True, eq=False)
class Scaling:
    """One entry per scaled input: a number column, or one level of a categorical column.

    Attributes
    ----------
    source
        The input's column, in rising order.
    level
        The category code that the input indicates, or -1 for a number.
    fill
        What a missing value becomes: the training median, or the commonest category.
    low, high, center, scale
        An input is ``(clip(value, low, high) - center) / scale``.
    """

    source: Codes
    level: Codes
    fill: Floats
    low: Floats
    high: Floats
    center: Floats
    scale: Floats

    @classmethod
    def fit(cls, values: Floats, is_categorical: Mask) -> Self:
        """Learn from training rows."""
        numeric = np.flatnonzero(~is_categorical)
        parts = [(numeric, np.full(len(numeric), -1), *_number_statistics(values.T[numeric]))]
        for column in np.flatnonzero(is_categorical):
            levels, commonest = _levels(values[:, column])
            constants = (np.full(len(levels), value) for value in (commonest, 0.0, 1.0, 0.0, 1.0))
            parts.append((np.full(len(levels), column), levels, *constants))
        source, level, *rest = map(np.concatenate, zip(*parts, strict=True))
        unordered = cls(source.astype(np.int32), level.astype(np.int32), *rest)
        return unordered._take(np.argsort(source, kind="stable"))

    def of_columns(self, columns: Codes) -> Self:
        """The same scaling for a table of these columns alone, which are in rising order."""
        kept = self._take(np.flatnonzero(np.isin(self.source, columns)))
        return replace(kept, source=columns.searchsorted(kept.source).astype(np.int32))

    def _take(self, inputs: Rows) -> Self:
        return type(self)(*(getattr(self, field.name)[inputs] for field in fields(self)))


@dataclass(frozen=True, eq=False)
class Transform:
    """The columns that a model reads, in rising order, and their scaling if it wants one."""

    columns: Codes
    scaling: Scaling | None = None

    @property
    def sources(self) -> Codes:
        """Each input's column."""
        return self.columns if self.scaling is None else self.columns[self.scaling.source]

    def giving(self, inputs: Inputs) -> Self:
        """This transform, without its scaling for a model that takes "raw" inputs."""
        return replace(self, scaling=None) if inputs == "raw" else self

    def renumbered(self) -> Self:
        """The same transform for a table that has only its columns."""
        return replace(self, columns=np.arange(len(self.columns), dtype=np.int32))

    def apply(self, values: Floats, rows: Rows | None = None) -> Floats:
        """A model's inputs, in a new array, for all or some `rows`."""
        arrays = None
        if (s := self.scaling) is not None:
            arrays = s.level, s.fill, s.low, s.high, s.center, s.scale
        return _core.transform_rows(values, rows, self.sources, arrays)


def _levels(codes: Floats) -> tuple[Rows, float]:
    """The levels that get an indicator, and the commonest. Two levels need only one."""
    counts = np.bincount(codes[~np.isnan(codes)].astype(np.intp), minlength=1)
    by_count = np.argsort(-counts, kind="stable")[: max(np.count_nonzero(counts), 1)]
    levels = np.sort(by_count[:MAX_LEVELS])
    return levels[-1:] if len(levels) == 2 else levels, float(by_count[0])


def _number_statistics(columns: Floats) -> tuple[Floats, ...]:
    """Fill, low, high, center and scale of columns × rows, which is overwritten."""
    least = np.nan_to_num(np.fmin.reduce(columns, axis=1))
    most = np.nan_to_num(np.fmax.reduce(columns, axis=1))
    missing = np.isnan(columns)
    two_valued = ((columns == least[:, None]) | (columns == most[:, None]) | missing).all(axis=1)

    bottom, lower_median, upper_median, top = _quantiles(columns, missing)
    median = np.where(two_valued, lower_median, lower_median / 2 + upper_median / 2)
    with np.errstate(over="ignore"):
        reach = _FENCE * (top - bottom)
    is_fenced = (reach > 0) & np.isfinite(reach) & ~two_valued
    low = np.where(is_fenced, median - reach, least)
    high = np.where(is_fenced, median + reach, most)

    np.copyto(columns, median[:, None], where=missing)
    np.clip(columns, low[:, None], high[:, None], out=columns)
    size = np.maximum(np.maximum(-low, high), np.finfo(float).tiny)  # squares must not overflow
    columns /= size[:, None]
    # A column of two values becomes 0 and 1, as it would if it had been typed as no and yes.
    center = np.where(two_valued, least, size * columns.mean(axis=1))
    scale = np.where(two_valued, most - least, size * columns.std(axis=1))
    return median, low, high, center, np.where(scale > 0, scale, 1.0)


def _quantiles(columns: Floats, missing: Mask) -> Floats:
    """Each column's 5% point, its two middle values and its 95% point, or 0 if it is empty."""
    # Evenly spaced rows do for a long table, unless they could miss a sparse column.
    step = 1 if missing.any() else math.ceil(columns.shape[1] / _QUANTILE_ROWS)
    ordered = np.sort(columns[:, ::step], axis=1)  # NaN last
    last = np.maximum(ordered.shape[1] - missing.sum(axis=1) - 1, 0)
    ranks = np.column_stack([(last + 19) // 20, last // 2, (last + 1) // 2, 19 * last // 20])
    return np.nan_to_num(np.take_along_axis(ordered, ranks, axis=1)).T
