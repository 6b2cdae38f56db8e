"""Selection by the mean of eight feature weightings."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator
from sklearn.feature_selection import SelectorMixin
from sklearn.utils import Tags

from medfast.models.base import TakesSparse, atomic_fit
from medfast.models.checks import (
    Seed,
    check_fitted,
    check_int,
    check_seed,
    check_threads,
    check_training,
)
from medfast.selection.weightings import scaled_weights


class ConsensusSelector(TakesSparse, SelectorMixin, BaseEstimator):
    """Keep the columns with the highest mean of the eight weightings of `feature_weights`.

    Parameters
    ----------
    n_features : int or None
        How many to keep. None, or more than there are, keeps all.
    random_state : int, Generator or None
    n_threads : int or None

    Attributes
    ----------
    weights_ : array of columns × 8
        In the order of `feature_weights`.
    scores_ : array
        Each column's mean weight.
    ranking_ : array
        All input columns, best first. Of equal ones the earlier comes first.
    support_ : array of bool
        Whether each column is kept.

    Examples
    --------
    >>> X = [[2, 31], [1, 35], [1, 62], [2, 70]]
    >>> ConsensusSelector(1).fit_transform(X, [0, 0, 1, 1]).ravel()
    array([31, 35, 62, 70])
    """

    classes_: NDArray[np.generic]

    def __init__(
        self, n_features: int | None = None, *, random_state: Seed = 0, n_threads: int | None = None
    ) -> None:
        self.n_features = n_features
        self.random_state = random_state
        self.n_threads = n_threads

    @atomic_fit
    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Weigh and rank the columns."""
        n_kept = None if self.n_features is None else check_int("n_features", self.n_features)
        seed, n_threads = check_seed(self.random_state), check_threads(self.n_threads)
        rows, labels = check_training(self, X, y)
        if len(self.classes_) < 2:
            raise ValueError("Weighing columns needs two classes or more, but there is 1 class.")
        self.weights_ = scaled_weights(rows, labels, seed, n_threads)
        self.scores_ = self.weights_.mean(axis=1)
        self.ranking_ = np.argsort(-self.scores_, kind="stable")
        self.support_ = np.zeros(rows.shape[1], dtype=bool)
        self.support_[self.ranking_[:n_kept]] = True
        return self

    def _get_support_mask(self) -> NDArray[np.bool_]:
        check_fitted(self)
        return self.support_

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags
