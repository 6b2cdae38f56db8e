"""The decision table."""

from itertools import pairwise
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from medfast import _core
from medfast.data.arrays import Floats
from medfast.models.base import atomic_fit, class_proportions
from medfast.models.category_names import as_text
from medfast.models.checks import as_counts, check_int, or_empty, threads_of
from medfast.models.columns import MixedColumnsClassifier, column_names


class DecisionTableClassifier(MixedColumnsClassifier):
    """A look-up table of class counts over a few binned columns.

    Numeric columns are binned by Fayyad and Irani's rule, and a missing value is a bin of its own.
    A forward best-first search picks the columns with the best leave-one-out accuracy. A row that
    matches no entry gets the priors.

    Parameters
    ----------
    patience : int
        The search ends after this many steps in a row without gain.
    categorical_features : list of int or str, or mask, optional
        Numeric columns that hold categories. Text and `category` columns always do.
    n_jobs, verbose : int, optional
        A limit on the threads, as in scikit-learn, and whether `fit` prints its progress.
    n_threads : int, optional

    Attributes
    ----------
    columns_ : ndarray
        The numbers of the chosen columns.
    cuts_ : list of ndarray
        For each of them. A value's bin is the number of cuts below it, or -1 if it is missing.
    keys_ : ndarray, entries × chosen columns
    class_counts_ : ndarray, entries × classes
        The rows, or their weight.
    class_prior_ : ndarray
    search_score_ : float
        The leave-one-out accuracy that the search maximised, which flatters the table.
    table_ : DataFrame
        The entries, to be read.

    Examples
    --------
    >>> X = pd.DataFrame({"age": [30, 35, 40, 60, 65, 70], "site": list("ababab")})
    >>> DecisionTableClassifier().fit(X, ["well"] * 3 + ["ill"] * 3).table_
         age  rows_ill  rows_well prediction
    0  <= 50         0          3       well
    1   > 50         3          0        ill
    """

    def __init__(
        self,
        patience: int = 5,
        *,
        categorical_features: ArrayLike | None = None,
        n_jobs: int | None = None,
        verbose: int = 0,
        n_threads: int | None = None,
    ) -> None:
        self.patience = patience
        self.categorical_features = categorical_features
        self.n_jobs = n_jobs
        self.verbose = verbose
        self.n_threads = n_threads

    @atomic_fit
    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Bin the columns, choose among them, and count the classes in each entry."""
        patience = check_int("patience", self.patience, 1, 1000)
        rows, labels = self._encode_training(X, y, self._declared_categorical)
        rows, labels, weights = self._weigh_rows(rows, labels, sample_weight)
        weights = as_counts(weights)
        n_categories = np.zeros(rows.shape[1], dtype=np.int32)
        n_categories[self.is_categorical_] = self._category_counts()
        fitted = _core.decision_table_fit(
            rows,
            labels,
            len(self.classes_),
            n_categories,
            or_empty(weights),
            patience,
            threads_of(self),
        )
        self.columns_, self.cuts_, keys, counts, weighed, self.search_score_ = fitted
        self.class_counts_ = (counts if weights is None else weighed).reshape(
            -1, len(self.classes_)
        )
        self.keys_ = keys.reshape(len(self.class_counts_), len(self.columns_))
        self.class_prior_ = class_proportions(labels, weights, len(self.classes_))
        return self

    def predict_proba(self, X: ArrayLike) -> Floats:
        """The class proportions in each row's entry, with the priors counted as one more row."""
        rows, threads = self._encode(X), threads_of(self)
        entries = _core.decision_table_entries(self.columns_, self.cuts_, self.keys_, rows, threads)
        # Probabilities are made for each entry, or for each row if those are fewer.
        counts, indices = self.class_counts_, entries
        if len(entries) < len(counts):
            counts, indices = counts[entries], np.where(entries < 0, -1, np.arange(len(entries)))
        counts = np.concatenate([counts + self.class_prior_, [self.class_prior_]])
        return (counts / counts.sum(axis=1, keepdims=True)).take(indices, axis=0)

    @property
    def table_(self) -> pd.DataFrame:
        """A row per entry: its bins, its training rows of each class, and its prediction."""
        names, categories = column_names(self), self._categories_by_column()
        parts = []
        for column, cuts, bins in zip(self.columns_, self.cuts_, self.keys_.T, strict=True):
            texts = map(as_text, categories[column]) if column in categories else _ranges(cuts)
            parts.append(pd.Series(np.array([*texts, "missing"])[bins], name=names[column]))
        counts = pd.DataFrame(self.class_counts_, columns=[f"rows_{c}" for c in self.classes_])
        best = (self.class_counts_ + self.class_prior_).argmax(axis=1)
        return pd.concat(
            [*parts, counts, pd.Series(self.classes_[best], name="prediction")], axis=1
        )


def _ranges(cuts: Floats) -> list[str]:
    ends = [f"{cut:.15g}" for cut in cuts]
    if not ends:
        return ["known"]
    return [f"<= {ends[0]}", *(f"({low}, {high}]" for low, high in pairwise(ends)), f"> {ends[-1]}"]
