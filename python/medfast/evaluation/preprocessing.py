"""From a table's columns to a model's inputs, with all that is learned kept as plain arrays."""

from dataclasses import dataclass, fields
from typing import TYPE_CHECKING, Literal, Self, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from medfast.data.arrays import Codes, Floats
from medfast.evaluation.stopping import checkpoint

if TYPE_CHECKING:
    from medfast.tables.audit.cohort import Cohort

# "scaled": imputed, one-hot and standardised. "raw": values and category codes, NaN left in.
Inputs: TypeAlias = Literal["scaled", "raw"]

MAX_LEVELS = 50
_BLOCK_CELLS = 2**16
_QUANTILE_ROWS = 10_000
# A value is clipped this many 5%-to-95% ranges from the median (16 sd of a normal column), so
# that one slip of the keyboard cannot flatten the rest of its column.
_FENCE = 5


@dataclass(frozen=True)
class Schema:
    """The feature columns, with the categories of each, or None for a number column."""

    columns: list[str]
    categories: list[list[str] | None]

    @classmethod
    def of(cls, features: pd.DataFrame) -> Self:
        """The schema of a frame of float and `category` columns."""
        categories = [
            list(dtype.categories) if isinstance(dtype, pd.CategoricalDtype) else None
            for dtype in features.dtypes
        ]
        return cls(list(features.columns), categories)

    @property
    def is_categorical(self) -> NDArray[np.bool_]:
        return np.array([levels is not None for levels in self.categories], dtype=bool)

    def encode(self, features: pd.DataFrame) -> Floats:
        """Rows × columns, a category as its code. A missing or unknown value is NaN."""
        values = np.empty((len(features), len(self.columns)))
        numeric = np.flatnonzero(~self.is_categorical)
        values[:, numeric] = features[[self.columns[place] for place in numeric]].to_numpy(float)
        for place, levels in enumerate(self.categories):
            if levels is not None:
                column = features[self.columns[place]].astype("category")
                codes = column.cat.set_categories(levels).cat.codes.to_numpy()
                values[:, place] = np.where(codes < 0, np.nan, codes)
        return values


@dataclass(frozen=True, eq=False)
class Dataset:
    """A cohort as arrays: all that fitting needs, and all that a cluster is sent."""

    schema: Schema
    values: Floats
    labels: Codes
    n_classes: int
    positive: int | None
    groups: NDArray[np.integer] | None

    @classmethod
    def of(cls, cohort: "Cohort") -> Self:
        schema = Schema.of(cohort.features)
        positive = None if cohort.positive is None else cohort.classes.index(cohort.positive)
        values = schema.encode(cohort.features)
        return cls(schema, values, cohort.labels, len(cohort.classes), positive, cohort.groups)


@dataclass(frozen=True, eq=False)
class Preprocessor:
    """One entry per scaled input: a number column, or one level of a categorical column.

    Attributes
    ----------
    source
        The input's column in the schema, in rising order.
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
    def fit(cls, values: Floats, is_categorical: NDArray[np.bool_]) -> Self:
        """Learn from training rows that `Schema.encode` gave."""
        numeric = np.flatnonzero(~is_categorical)
        parts = [(numeric, np.full(len(numeric), -1), *_number_statistics(values.T[numeric]))]
        for column in np.flatnonzero(is_categorical):
            levels, commonest = _levels(values[:, column])
            constants = (np.full(len(levels), value) for value in (commonest, 0.0, 1.0, 0.0, 1.0))
            parts.append((np.full(len(levels), column), levels, *constants))
        source, level, *rest = map(np.concatenate, zip(*parts, strict=True))
        unordered = cls(source.astype(np.int32), level.astype(np.int32), *rest)
        return unordered._take(np.argsort(source, kind="stable"))

    @property
    def columns(self) -> Codes:
        """The columns of the schema that are used."""
        return np.unique(self.source)

    def keep(self, columns: NDArray[np.integer]) -> Self:
        """The same preprocessing of these columns alone."""
        return self._take(np.flatnonzero(np.isin(self.source, columns)))

    def transform(
        self, values: Floats, inputs: Inputs = "scaled", rows: NDArray[np.intp] | None = None
    ) -> Floats:
        """A model's inputs, in a new array, for all or some `rows` that `Schema.encode` gave."""
        columns = self.columns if inputs == "raw" else self.source
        out = np.empty((len(values if rows is None else rows), len(columns)))
        # A block stays in the cache through all of its steps, and the table is copied only once.
        step = max(_BLOCK_CELLS // len(columns), 1)
        for start in range(0, len(out), step):
            checkpoint()
            part = slice(start, start + step)
            block = values[part if rows is None else rows[part]].take(columns, axis=1)
            out[part] = block if inputs == "raw" else self._scale(block)
        return out

    def _scale(self, block: Floats) -> Floats:
        np.copyto(block, self.fill, where=np.isnan(block))
        if (indicators := self.level >= 0).any():
            np.copyto(block, block == self.level, where=indicators)
        np.clip(block, self.low, self.high, out=block)
        block -= self.center
        block /= self.scale
        return block

    def _take(self, places: NDArray[np.intp]) -> Self:
        return type(self)(*(getattr(self, field.name)[places] for field in fields(self)))


def _levels(codes: Floats) -> tuple[NDArray[np.intp], float]:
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
    # Evenly spaced rows do for the quantiles of a long table, unless they miss a sparse column.
    step = 1 if missing.any() else -(-columns.shape[1] // _QUANTILE_ROWS)
    ordered = np.sort(columns[:, ::step], axis=1)
    last = np.maximum(ordered.shape[1] - missing.sum(axis=1, keepdims=True) - 1, 0)
    places = np.hstack([-(-last // 20), last // 2, -(-last // 2), 19 * last // 20])
    bottom, below, above, top = np.nan_to_num(np.take_along_axis(ordered, places, axis=1)).T

    two_valued = ((columns == least[:, None]) | (columns == most[:, None]) | missing).all(axis=1)
    median = np.where(two_valued, below, below / 2 + above / 2)
    with np.errstate(over="ignore"):
        reach = _FENCE * (top - bottom)
    fenced = (reach > 0) & np.isfinite(reach) & ~two_valued
    low, high = np.where(fenced, median - reach, least), np.where(fenced, median + reach, most)

    np.copyto(columns, median[:, None], where=missing)
    np.clip(columns, low[:, None], high[:, None], out=columns)
    size = np.maximum(np.maximum(-low, high), np.finfo(float).tiny)  # squares must not overflow
    columns /= size[:, None]
    # A column of two values becomes 0 and 1, as it would if it had been typed as no and yes.
    center = np.where(two_valued, least, size * columns.mean(axis=1))
    scale = np.where(two_valued, most - least, size * columns.std(axis=1))
    return median, low, high, center, np.where(scale > 0, scale, 1.0)
