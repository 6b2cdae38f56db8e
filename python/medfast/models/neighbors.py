"""Exact k nearest neighbours."""

from collections.abc import Iterable
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from medfast import _core
from medfast.data.arrays import Floats
from medfast.models.base import Classifier, atomic_fit
from medfast.models.checks import (
    Seed,
    check_choice,
    check_fitted,
    check_int,
    check_real,
    check_rows,
    check_seed,
    check_training,
    threads_of,
)

# `predict` holds this many probabilities at a time, whatever the number of queries.
_PROBABILITIES_AT_ONCE = 2**20


class KNNClassifier(Classifier):
    """Classify a row by the vote of its k nearest training rows.

    The neighbours are those of float64 arithmetic, and equally near rows are ordered by their
    training index. Columns are not rescaled.

    Parameters
    ----------
    n_neighbors : int, default=5
    p : float, default=2
        The Minkowski exponent: any positive number, or ``np.inf``.
    weights : {"uniform", "distance"}, default="uniform"
        With "distance" a neighbour counts 1 / distance, and rows equal to the query decide alone.
    tie_break : {"nearest", "random"}, default="nearest"
        A tied vote goes to the tied class with the nearest neighbour, or to a lot drawn from
        `random_state` and the row's values.
    random_state : int, optional
    n_jobs, verbose : int, optional
        A limit on the threads, as in scikit-learn, and whether `fit` prints its progress.
    n_threads : int, optional
        By default, all that the process may use.

    Attributes
    ----------
    rows_ : ndarray, rows × columns
        A copy of the training rows.
    labels_ : ndarray
        Each training row's index in `classes_`.
    seed_ : int
        The seed of the lots.

    Examples
    --------
    >>> model = KNNClassifier(n_neighbors=2).fit([[0], [1], [5]], ["well", "well", "ill"])
    >>> model.predict([[0.5], [4]]).tolist()
    ['well', 'ill']
    >>> model.kneighbors([[4]])
    (array([[1., 3.]]), array([[2, 1]]))
    """

    def __init__(
        self,
        n_neighbors: int = 5,
        p: float = 2,
        weights: str = "uniform",
        tie_break: str = "nearest",
        *,
        random_state: Seed = None,
        n_jobs: int | None = None,
        verbose: int = 0,
        n_threads: int | None = None,
    ) -> None:
        self.n_neighbors = n_neighbors
        self.p = p
        self.weights = weights
        self.tie_break = tie_break
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.verbose = verbose
        self.n_threads = n_threads

    @atomic_fit
    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Keep a copy of the rows, and index it."""
        check_int("n_neighbors", self.n_neighbors)
        _, by_lot = self._vote_rule()
        rows, self.labels_ = check_training(self, X, y, scan=False)
        converted = isinstance(X, np.ndarray) and not np.may_share_memory(rows, X)
        self.rows_ = rows if converted else rows.copy()
        self.rows_.flags.writeable = False
        self.seed_ = check_seed(self.random_state) if by_lot else 0
        self._index()
        return self

    def kneighbors(
        self,
        X: ArrayLike | None = None,
        n_neighbors: int | None = None,
        return_distance: bool = True,
    ) -> tuple[Floats, NDArray[np.int64]] | NDArray[np.int64]:
        """The distances and training indices of each row's neighbours, nearest first.

        Without `X`, those of each training row among the other training rows.
        """
        check_fitted(self)
        own = X is None
        k = self._check_k(self.n_neighbors if n_neighbors is None else n_neighbors, own)
        rows = self.rows_ if X is None else check_rows(self, X)
        distances, indices = self._index().find(rows, k + own, threads_of(self))
        if own:
            others = indices != np.arange(len(rows))[:, None]
            others[others.all(axis=1), -1] = False  # earlier copies crowded the row itself out
            distances, indices = distances[others].reshape(-1, k), indices[others].reshape(-1, k)
        return (distances, indices) if return_distance else indices

    def predict_proba(self, X: ArrayLike) -> Floats:
        """Each class's fraction of the vote. A tie's winner is raised by a rounding error."""
        return self._vote(check_rows(self, X), [self.n_neighbors])[0]

    def predict_proba_at(self, X: ArrayLike, n_neighbors: Iterable[int]) -> Floats:
        """`predict_proba` for several k from one search, as k × rows × classes."""
        return self._vote(check_rows(self, X), n_neighbors)

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        """The class that wins each row's vote."""
        rows = check_rows(self, X)
        predictions = np.empty(len(rows), dtype=self.classes_.dtype)
        step = 1 + _PROBABILITIES_AT_ONCE // len(self.classes_)
        for start in range(0, len(rows), step):
            votes = self._vote(rows[start : start + step], [self.n_neighbors])[0]
            predictions[start : start + step] = self.classes_.take(votes.argmax(axis=1))
        return predictions

    def _index(self) -> _core.NeighborIndex:
        """The native index, built again after unpickling or a change of `p`."""
        index = getattr(self, "_built", None)
        if index is None or index.rows is not self.rows_ or index.p != self.p:
            p = check_real("p", self.p, ends="(]")
            index = self._built = _core.NeighborIndex(self.rows_, p, threads_of(self))
            self.rows_ = index.rows
        return index

    def _vote_rule(self) -> tuple[bool, bool]:
        return (
            check_choice("weights", self.weights, ("uniform", "distance")) == "distance",
            check_choice("tie_break", self.tie_break, ("nearest", "random")) == "random",
        )

    def _check_k(self, n_neighbors: int, own: bool = False) -> int:
        k, available = check_int("n_neighbors", n_neighbors), len(self.rows_) - own
        if k > available:
            raise ValueError(
                f"n_neighbors is {k}, but there are only {available} training rows to choose from"
            )
        return k

    def _vote(self, rows: Floats, ks: Iterable[int]) -> Floats:
        by_distance, by_lot = self._vote_rule()
        return self._index().vote(
            rows,
            [self._check_k(k) for k in ks],
            self.labels_,
            len(self.classes_),
            by_distance,
            self.seed_ if by_lot else None,
            threads_of(self),
        )
