"""The columns that a model reads."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from medfast.data.arrays import Codes, Floats, Mask
from medfast.data.notation import Notation


@dataclass(frozen=True)
class Feature:
    """One column that predicts. `categories` is None for a number."""

    name: str
    categories: list[str] | None
    notation: Notation = field(default_factory=Notation)

    def encode(self, levels: Sequence[str | None], rows: Codes, unseen: float = np.nan) -> Floats:
        """The code of each row's category, given its index among `levels`. -1 and None are NaN."""
        codes = {None: np.nan} | {name: code for code, name in enumerate(self.categories or ())}
        return np.array([*(codes.get(level, unseen) for level in levels), np.nan]).take(rows)


@dataclass(frozen=True)
class Schema:
    """The features, in the order of the values' columns."""

    features: list[Feature]

    @classmethod
    def of(cls, frame: pd.DataFrame, notations: Mapping[str, Notation] | None = None) -> Self:
        """The schema of a frame of float and `category` columns."""
        categories = (
            list(dtype.categories) if isinstance(dtype, pd.CategoricalDtype) else None
            for dtype in frame.dtypes
        )
        written = ((notations or {}).get(name, Notation()) for name in frame.columns)
        return cls(list(map(Feature, frame.columns, categories, written)))

    @cached_property
    def names(self) -> list[str]:
        return [feature.name for feature in self.features]

    @cached_property
    def is_categorical(self) -> Mask:
        return np.array([feature.categories is not None for feature in self.features], dtype=bool)

    def take(self, columns: Iterable[int]) -> Self:
        """The schema of these columns alone."""
        return type(self)([self.features[column] for column in columns])

    def encode(self, frame: pd.DataFrame) -> Floats:
        """Rows × columns, a category as its code. A missing or unknown value is NaN."""
        values = np.empty((len(frame), len(self.features)))
        numeric = np.flatnonzero(~self.is_categorical)
        values[:, numeric] = frame[[self.names[column] for column in numeric]].to_numpy(float)
        for column, feature in enumerate(self.features):
            if feature.categories is not None:
                cells = frame[feature.name].astype("category").array
                values[:, column] = feature.encode(cells.categories.tolist(), cells.codes)
        return values
