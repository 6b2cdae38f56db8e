"""The soft-set classifier."""

import operator
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.utils import Tags

from medfast import _core
from medfast.data.arrays import Floats
from medfast.models.base import Classifier, atomic_fit, class_proportions
from medfast.models.checks import (
    as_counts,
    check_choice,
    check_rows,
    check_training,
    or_empty,
    threads_of,
    weigh_rows,
)
from medfast.models.columns import column_names

RANGES = ("quartiles", "fences")
WEIGHTS = ("evidence", "count")


class SoftSetClassifier(Classifier):
    """A soft set over the classes, whose parameters come from each class's quartiles.

    A parameter is a condition on one column: lying between one class's quartiles, or between its
    Tukey fences. Each class belongs to it by the proportion of its rows that meet it. A row goes
    to the class with the highest choice value. Missing values are skipped.

    Parameters
    ----------
    weights : {"evidence", "count"}
        "evidence" weighs each condition, met or failed, by the logarithm of that outcome's
        frequency in the class; it averages these within a column, and adds the log prior. "count"
        counts the columns that lie within the class's own fences; ties go to the larger class.
    n_jobs, verbose : int, optional
        A limit on the threads, as in scikit-learn, and whether `fit` prints its progress.
    n_threads : int, optional

    Attributes
    ----------
    low_, high_ : ndarray, columns × (2 × classes)
        The conditions' ends: each class's quartiles, then its fences.
    memberships_ : ndarray, conditions × classes
    class_prior_ : ndarray
    table_ : DataFrame
        The same, to be read.

    Examples
    --------
    >>> model = SoftSetClassifier().fit([[1], [2], [3], [7], [8], [9]], list("aaabbb"))
    >>> model.predict([[2.5], [7]]).tolist()
    ['a', 'b']
    >>> model.table_.loc["x0", "a", "fences"].tolist()
    [0.0, 4.0, 0.875, 0.125]
    """

    def __init__(
        self,
        weights: str = "evidence",
        *,
        n_jobs: int | None = None,
        verbose: int = 0,
        n_threads: int | None = None,
    ) -> None:
        self.weights = weights
        self.n_jobs = n_jobs
        self.verbose = verbose
        self.n_threads = n_threads

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.classifier_tags.poor_score = self.weights == "count"
        return tags

    @atomic_fit
    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Find the conditions, and each class's membership of them."""
        rows, labels = check_training(self, X, y, allow_nan=True)
        rows, labels, weights = weigh_rows(rows, labels, sample_weight)
        weights, n_classes = as_counts(weights), len(self.classes_)
        low, high, memberships = _core.soft_set_fit(
            rows, labels, n_classes, or_empty(weights), threads_of(self)
        )
        self.low_, self.high_ = low.reshape(-1, 2 * n_classes), high.reshape(-1, 2 * n_classes)
        self.memberships_ = memberships.reshape(-1, n_classes)
        self.class_prior_ = class_proportions(labels, weights, n_classes)
        self._choices()
        return self

    def choice_values(self, X: ArrayLike) -> Floats:
        """Each class's choice value, rows × classes."""
        rows = check_rows(self, X, allow_nan=True)
        prior = self.class_prior_
        start = np.full(len(prior), -np.inf)  # for a class that had no weight
        present = prior > 0
        start[present] = (
            1e-6 * prior[present] if self.weights == "count" else np.log(prior[present])
        )
        return self._choices().look_up(rows, threads_of(self)) + start

    def predict_proba(self, X: ArrayLike) -> Floats:
        """The softmax of the choice values, rows × classes, in the order of `classes_`."""
        return _core.softmax(self.choice_values(X), threads_of(self))

    @property
    def table_(self) -> pd.DataFrame:
        """A row per condition: its ends, and each class's membership."""
        conditions = pd.MultiIndex.from_product(
            [column_names(self), self.classes_, RANGES], names=["column", "class", "range"]
        )
        cells = np.column_stack([self.low_.ravel(), self.high_.ravel(), self.memberships_])
        return pd.DataFrame(
            cells, conditions, ["low", "high", *(f"share_{c}" for c in self.classes_)]
        )

    def _choices(self) -> _core.ChoiceTable:
        """The native table, built again after unpickling or when what it is made of is replaced."""
        sources = (self.low_, self.high_, self.memberships_, self.weights)
        built_from, table = getattr(self, "_built", ((), None))
        if table is None or any(map(operator.is_not, sources, built_from)):
            threads = threads_of(self)
            table = _core.ChoiceTable(self.low_, self.high_, *self._condition_weights(), threads)
            self._built = sources, table
        return table

    def _condition_weights(self) -> tuple[Floats, Floats]:
        """What meeting each condition adds to each class, and what failing it adds."""
        n_columns, per_column = len(self.low_), 2 * np.count_nonzero(self.class_prior_)
        if check_choice("weights", self.weights, WEIGHTS) == "count":
            if_met = np.tile(np.kron(np.eye(len(self.classes_)), [[0], [1]]), (n_columns, 1))
            return if_met, np.zeros_like(if_met)
        # A condition that every training row met, or none, tells no class from another.
        memberships = np.where(
            (self.memberships_ == 0) | (self.memberships_ == 1), 0.5, self.memberships_
        )
        # A column's conditions repeat each other, so together they count as one observation.
        return np.log(memberships) / per_column, np.log1p(-memberships) / per_column
