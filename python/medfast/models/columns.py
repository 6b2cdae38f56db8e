"""Tables with text, categories and missing values, as the numbers that the core reads.

A categorical column becomes codes 0, 1, ... in the order of its sorted values. A missing value
becomes NaN, and so does a category that training did not see. Text that spells numbers is numbers.
"""

import numbers
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from scipy.sparse import issparse
from sklearn.utils import Tags
from sklearn.utils.validation import validate_data

from medfast import _core
from medfast.data.arrays import Codes, Floats, Mask
from medfast.models.base import Classifier
from medfast.models.category_names import as_text
from medfast.models.checks import (
    as_dense,
    check_fitted,
    check_rows,
    check_training,
    threads_of,
    weigh_rows,
)

# Text with more distinct numbers than this, and hardly any words, is a measurement with a flaw.
MAX_NUMBERED_CATEGORIES = 20


class MixedColumnsClassifier(Classifier):
    """A classifier that takes numeric and categorical columns, with missing values.

    Attributes
    ----------
    is_categorical_ : ndarray of bool, one per column
    categories_ : list of ndarray
        For each categorical column in turn, its sorted values: text or float64.
    """

    is_categorical_: Mask
    categories_: list[NDArray[Any]]
    categorical_features: ArrayLike | None
    n_threads: int | None

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def _encode_training(
        self, X: ArrayLike, y: ArrayLike, declared: Callable[[], Mask] | None = None
    ) -> tuple[Floats, Codes]:
        """Rows and class codes.

        Columns of words and `category` columns are categorical, and so are those in the mask that
        `declared` gives, which is called once the columns' number and names are known.
        """
        found: dict[int, NDArray[Any]] = {}
        frame = _mixed_frame(X)
        if frame is not None:
            validate_data(self, frame, skip_check_array=True)
            is_declared = np.zeros(frame.shape[1], dtype=bool) if declared is None else declared()
            for index, dtype in enumerate(frame.dtypes):
                if dtype.kind == "O":
                    values = _own_categories(frame.iloc[:, index], is_declared[index])
                    if values is not None:
                        found[index] = values
            X = _with_codes(frame, found)
        rows, labels = check_training(self, X, y, allow_nan=True)

        mask = np.zeros(rows.shape[1], dtype=bool) if declared is None else declared()
        if found or mask.any():
            mask[list(found)] = False
            numbered = mask.nonzero()[0]
            distinct = _core.categories_find(rows, numbered, threads_of(self))
            found.update(zip(numbered.tolist(), distinct, strict=True))
            mask[list(found)] = True
            rows = self._with_number_codes(rows, found)
        self.is_categorical_ = mask
        self.categories_ = [found[index] for index in sorted(found)]
        return rows, labels

    def _weigh_rows(
        self, rows: Floats, labels: Codes, sample_weight: ArrayLike | None
    ) -> tuple[Floats, Codes, Floats | None]:
        """`weigh_rows` for encoded rows. A category that only weightless rows have is forgotten."""
        kept, labels, weights = weigh_rows(rows, labels, sample_weight)
        if len(kept) < len(rows) and self.categories_:
            columns, threads = self.is_categorical_.nonzero()[0], threads_of(self)
            used = _core.categories_find(kept, columns, threads)
            kept = _core.categories_code(kept, columns, used, threads)
            pairs = zip(self.categories_, used, strict=True)
            self.categories_ = [values[codes.astype(np.intp)] for values, codes in pairs]
        return kept, labels, weights

    def _learn_categories(self, X: ArrayLike, counted: Mask) -> Mask:
        """Add the new categories of the counted rows. Of all, in turn, marks those known before."""
        frame = _mixed_frame(as_dense(X), always=True)
        assert frame is not None
        merged, was_known = [], []
        for index, known in self._categories_by_column().items():
            column = frame.iloc[counted, index].dropna()
            if known.dtype.kind == "f":
                values = _as_numbers(column)
                values = values[~np.isnan(values)]
            else:
                values = np.array([as_text(value) for value in column.unique()], dtype=object)
            merged.append(np.union1d(known, values))
            was_known.append(pd.Index(merged[-1]).isin(known))
        self.categories_ = merged
        return np.concatenate(was_known)

    def _encode(self, X: ArrayLike) -> Floats:
        """Rows to predict, coded as in training."""
        check_fitted(self)
        categories = self._categories_by_column()
        text = {index: values for index, values in categories.items() if values.dtype.kind != "f"}
        frame = _mixed_frame(X, always=bool(text))
        if frame is not None:
            fitted_names = getattr(self, "feature_names_in_", frame.columns)
            renamed = frame.columns.inferred_type == "string" and list(frame) != list(fitted_names)
            if renamed or frame.shape[1] != self.n_features_in_:
                # Blank cells, so that the error is about the columns and not about their text.
                X = pd.DataFrame(0.0, index=frame.index, columns=frame.columns)
            else:
                X = _with_codes(frame, text)
        return self._with_number_codes(check_rows(self, X, allow_nan=True), categories)

    def _declared_categorical(self) -> Mask:
        """The columns in `categorical_features`, for an estimator that has that parameter."""
        mask = np.zeros(self.n_features_in_, dtype=bool)
        given = self.categorical_features
        # "from_dtype" is scikit-learn's word for what happens here anyway.
        if given is None or (isinstance(given, str) and given == "from_dtype"):
            return mask
        chosen = np.atleast_1d(given)
        if chosen.dtype == bool and chosen.shape == mask.shape:
            return chosen.copy()
        mask[self._column_indices("categorical_features", chosen.tolist())] = True
        return mask

    def _column_indices(self, parameter: str, columns: Iterable[object]) -> list[int]:
        """The columns that a parameter gives by name or by number."""
        names = getattr(self, "feature_names_in_", ())
        index_of: dict[object, int] = {name: index for index, name in enumerate(names)}
        indices = []
        for column in columns:
            index = index_of.get(column) if isinstance(column, str) else column
            index = index.item() if isinstance(index, np.integer) else index
            if type(index) is not int or not 0 <= index < self.n_features_in_:
                raise ValueError(
                    f"{parameter} must give columns by name or by a number from 0 to "
                    f"{self.n_features_in_ - 1}, but it holds {column!r}"
                )
            indices.append(index)
        return indices

    def _with_number_codes(self, rows: Floats, categories: dict[int, NDArray[Any]]) -> Floats:
        columns = [index for index, values in categories.items() if values.dtype.kind == "f"]
        if not columns:
            return rows
        values = [categories[index] for index in columns]
        return _core.categories_code(rows, columns, values, threads_of(self))

    def _categories_by_column(self) -> dict[int, NDArray[Any]]:
        return dict(zip(self.is_categorical_.nonzero()[0].tolist(), self.categories_, strict=True))

    def _category_counts(self) -> list[int]:
        return [len(values) for values in self.categories_]


def column_names(estimator: Classifier) -> list[str]:
    """The names of a fitted estimator's columns: the frame's, or x0, x1, ..."""
    check_fitted(estimator)
    names = getattr(estimator, "feature_names_in_", None)
    return (
        [f"x{index}" for index in range(estimator.n_features_in_)] if names is None else list(names)
    )


def _category_array(values: list[Any]) -> NDArray[Any]:
    """Categories as they are kept: float64 if all are numbers, else text."""
    if values and all(isinstance(value, numbers.Real) for value in values):
        return np.array(values, dtype=np.float64)
    return np.array([as_text(value) for value in values], dtype=object)


def _mixed_frame(X: Any, always: bool = False) -> pd.DataFrame | None:
    """`X` as a frame, if it is a table that may hold more than plain numbers."""
    if hasattr(X, "to_pandas"):
        X = X.to_pandas()
    if isinstance(X, pd.DataFrame):
        return X if always or any(dtype.kind == "O" for dtype in X.dtypes.tolist()) else None
    if type(X) is not np.ndarray and issparse(X):
        return None
    array = np.asarray(X)
    if array.ndim != 2 or not (always or array.dtype.kind in "OUT"):
        return None
    # Converted afresh, or a list's numbers would turn into text beside its text.
    return pd.DataFrame(np.asarray(X, dtype=object), dtype=object)


def _own_categories(column: pd.Series, is_declared: bool) -> NDArray[Any] | None:
    """The sorted values of a column of words or a `category` column; None for one of numbers."""
    if column.dtype == object and not any(isinstance(value, str) for value in column.to_numpy()):
        return None
    distinct = column.unique()
    values = _category_array(distinct[~pd.isna(distinct)].tolist())
    if not (is_declared or isinstance(column.dtype, pd.CategoricalDtype)):
        words = [value for value in values if not _is_number(value)]
        if not words:
            return None
        n_numbers = sum(_is_number(value.replace(",", ".")) for value in values)
        if n_numbers > max(MAX_NUMBERED_CATEGORIES, 0.8 * len(values)):
            raise ValueError(
                f"column {column.name!r} holds numbers as text, but also {words[0]!r:.40}. Make it "
                "numeric, with NaN where a value is missing, or, if these are codes, give it the "
                "dtype 'category'."
            )
    return np.unique(values)


def _is_number(text: str) -> bool:
    """Blank text is a missing number. Python would also read 1_2, which is a code."""
    try:
        float(text.strip() or "nan")
    except ValueError:
        return False
    return "_" not in text


def _as_numbers(column: pd.Series) -> Floats:
    try:
        return column.to_numpy(dtype=np.float64, na_value=np.nan)
    except ValueError:
        is_blank = column.astype(str).str.strip() == ""
        return column.astype(object).mask(is_blank).to_numpy(dtype=np.float64, na_value=np.nan)


def _with_codes(frame: pd.DataFrame, categories: dict[int, NDArray[Any]]) -> Any:
    """The frame as numbers, with its text categories as codes."""
    rows = np.empty(frame.shape, order="F")
    for index, (name, column) in enumerate(frame.items()):
        known = categories.get(index)
        if known is not None and known.dtype.kind != "f":
            indices, values = pd.factorize(column)
            code_of = {value: code for code, value in enumerate(known.tolist())}
            codes = [code_of.get(as_text(value), np.nan) for value in values.tolist()]
            rows[:, index] = np.array([*codes, np.nan])[indices]
            continue
        if column.dtype.kind in "cmM":
            raise ValueError(f"column {name!r} holds {column.dtype}, not real numbers or text")
        try:
            rows[:, index] = _as_numbers(column)
        except ValueError as error:
            raise ValueError(f"column {name!r} must hold numbers: {error}") from None
    return pd.DataFrame(rows, columns=frame.columns, copy=False)
