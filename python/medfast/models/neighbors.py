"""Exact k nearest neighbours."""

import math
from collections.abc import Iterable
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from scipy.sparse import csr_matrix
from sklearn.utils import Tags

from medfast import _core
from medfast.data.arrays import Codes, Floats, Rows
from medfast.models.base import atomic_fit
from medfast.models.checks import (
    Seed,
    as_counts,
    as_dense,
    check_choice,
    check_fitted,
    check_int,
    check_real,
    check_rows,
    check_sample_weight,
    check_seed,
    check_training,
    or_empty,
    threads_of,
)
from medfast.models.columns import MixedColumnsClassifier

# `predict` holds this many probabilities at a time, whatever the number of queries.
_PROBABILITIES_AT_ONCE = 2**20

# scikit-learn's names for particular Minkowski distances.
_EXPONENTS = {
    "euclidean": 2.0,
    "l2": 2.0,
    "p": 2.0,
    "manhattan": 1.0,
    "cityblock": 1.0,
    "l1": 1.0,
    "chebyshev": math.inf,
    "infinity": math.inf,
}
_METRICS = ("minkowski", *_EXPONENTS, "cosine", "gower")


class _Index(NamedTuple):
    """The native index of the training rows that have any weight, and what it was built from."""

    rows: Floats
    distance: float | str
    native: _core.NeighborIndex
    #: The training rows that it holds, unless it holds all.
    members: Rows | None
    #: How many rows each of them counts as, unless that is 1.
    counts: Floats | None
    #: The largest k of a vote.
    max_votes: int


class KNNClassifier(MixedColumnsClassifier):
    """Classify a row by the vote of its k nearest training rows.

    The neighbours are those of float64 arithmetic, and equally near rows are ordered by their
    training index. Columns are not rescaled, except by Gower's distance.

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
    metric : str, default="minkowski"
        "minkowski", which alone reads `p`; "euclidean", "manhattan", "chebyshev" or another of
        scikit-learn's names for those; "cosine"; or "gower", which also takes text, categories and
        missing values.
    categorical_features : list of int, str or bool, optional
        For "gower": columns whose numbers are codes. Text and `category` columns need no mention.
    algorithm, leaf_size, metric_params
        Taken as scikit-learn takes them. The first two change nothing; the last must be empty.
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
    sample_weight_ : ndarray
        The training rows' weights, if any were given.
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
        weights: str | None = "uniform",
        tie_break: str = "nearest",
        *,
        metric: str = "minkowski",
        categorical_features: ArrayLike | None = None,
        algorithm: str = "auto",
        leaf_size: int = 30,
        metric_params: dict[str, Any] | None = None,
        random_state: Seed = None,
        n_jobs: int | None = None,
        verbose: int = 0,
        n_threads: int | None = None,
    ) -> None:
        self.n_neighbors = n_neighbors
        self.p = p
        self.weights = weights
        self.tie_break = tie_break
        self.metric = metric
        self.categorical_features = categorical_features
        self.algorithm = algorithm
        self.leaf_size = leaf_size
        self.metric_params = metric_params
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.verbose = verbose
        self.n_threads = n_threads

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = self.metric == "gower"
        return tags

    @property
    def n_samples_fit_(self) -> int:
        """The number of training rows."""
        return len(self.rows_)

    @atomic_fit
    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Keep a copy of the rows, and index it. In a vote, a row of weight w counts as w rows."""
        check_int("n_neighbors", self.n_neighbors)
        check_choice("algorithm", self.algorithm, ("auto", "ball_tree", "kd_tree", "brute"))
        check_int("leaf_size", self.leaf_size)
        _, by_lot = self._vote_rule()
        for optional in ("is_categorical_", "categories_", "sample_weight_"):
            self.__dict__.pop(optional, None)
        rows, self.labels_ = self._training_rows(X, y)
        if sample_weight is not None:
            self.sample_weight_ = check_sample_weight(sample_weight, len(rows))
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
        own, index = X is None, self._index()
        k = check_int("n_neighbors", self.n_neighbors if n_neighbors is None else n_neighbors)
        _check_enough(k, len(self.rows_ if index.members is None else index.members) - own)
        rows = self.rows_ if X is None else self._query_rows(X)
        distances, indices = index.native.find(rows, k + own, threads_of(self))
        if index.members is not None:
            indices = index.members[indices]
        if own:
            others = indices != np.arange(len(rows))[:, None]
            others[others.all(axis=1), -1] = False  # earlier copies crowded the row itself out
            distances, indices = distances[others].reshape(-1, k), indices[others].reshape(-1, k)
        return (distances, indices) if return_distance else indices

    def kneighbors_graph(
        self, X: ArrayLike | None = None, n_neighbors: int | None = None, mode: str = "connectivity"
    ) -> csr_matrix:
        """`kneighbors` as a sparse matrix, rows × training rows, of ones or of each "distance"."""
        check_choice("mode", mode, ("connectivity", "distance"))
        distances, indices = self.kneighbors(X, n_neighbors)
        values = distances.ravel() if mode == "distance" else np.ones(indices.size)
        starts = np.arange(0, indices.size + 1, indices.shape[1])
        return csr_matrix((values, indices.ravel(), starts), (len(indices), len(self.rows_)))

    def predict_proba(self, X: ArrayLike) -> Floats:
        """Each class's fraction of the vote. A tie's winner is raised by a rounding error."""
        return self._vote(self._query_rows(X), [self.n_neighbors])[0]

    def predict_proba_at(self, X: ArrayLike, n_neighbors: Iterable[int]) -> Floats:
        """`predict_proba` for several k from one search, as k × rows × classes."""
        return self._vote(self._query_rows(X), n_neighbors)

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        """The class that wins each row's vote."""
        rows = self._query_rows(X)
        predictions = np.empty(len(rows), dtype=self.classes_.dtype)
        step = 1 + _PROBABILITIES_AT_ONCE // len(self.classes_)
        for start in range(0, len(rows), step):
            votes = self._vote(rows[start : start + step], [self.n_neighbors])[0]
            predictions[start : start + step] = self.classes_.take(votes.argmax(axis=1))
        return predictions

    def _training_rows(self, X: ArrayLike, y: ArrayLike) -> tuple[Floats, Codes]:
        if self._distance() == "gower":
            return self._encode_training(X, y, self._declared_categorical)
        if self.categorical_features is not None:
            raise ValueError('categorical_features needs metric="gower"')
        return check_training(self, X, y, scan=False)

    def _query_rows(self, X: ArrayLike) -> Floats:
        if X is None:
            raise ValueError("X is None: to predict the training rows, use cross_val_predict")
        if not hasattr(self, "categories_"):
            return check_rows(self, X)
        rows = self._encode(X)
        has_no_code = np.isnan(rows) & self.is_categorical_
        if not has_no_code.any():
            return rows
        # A category that training did not see is not missing: it differs from all the others.
        return np.where(has_no_code & pd.notna(np.asarray(as_dense(X), dtype=object)), -1, rows)

    def _distance(self) -> float | str:
        """The Minkowski exponent, or the name of another distance."""
        metric = check_choice("metric", self.metric, _METRICS)
        if self.metric_params not in (None, {}):
            raise ValueError(
                "metric_params is not offered: pass the exponent as p, and scale the columns to "
                "weigh them"
            )
        if metric == "minkowski":
            return check_real("p", self.p, ends="(]")
        return _EXPONENTS.get(metric, metric)

    def _index(self) -> _Index:
        """Built again after unpickling, or a change of `metric` or `p`."""
        index, distance = getattr(self, "_built", None), self._distance()
        if index is None or index.rows is not self.rows_ or index.distance != distance:
            index = self._built = self._build_index(distance)
        return index

    def _build_index(self, distance: float | str) -> _Index:
        if (distance == "gower") != hasattr(self, "categories_"):
            raise ValueError('fit again after changing the metric to or from "gower"')
        rows, members, threads = self.rows_, None, threads_of(self)
        counts = as_counts(getattr(self, "sample_weight_", None))
        if counts is not None and not counts.all():
            members = counts.nonzero()[0]
            rows, counts = rows[members], counts[members]
        if isinstance(distance, float):
            native = _core.NeighborIndex(rows, distance, threads)
        elif distance == "cosine":
            native = _core.NeighborIndex.cosine(rows, threads)
        else:
            native = _core.NeighborIndex.gower(rows, self.is_categorical_, threads)
        max_votes = len(rows) if counts is None else int(np.maximum(counts, 1).sum())
        return _Index(self.rows_, distance, native, members, counts, max_votes)

    def _vote_rule(self) -> tuple[bool, bool]:
        weights = "uniform" if self.weights is None else self.weights
        return (
            check_choice("weights", weights, ("uniform", "distance")) == "distance",
            check_choice("tie_break", self.tie_break, ("nearest", "random")) == "random",
        )

    def _vote(self, rows: Floats, n_neighbors: Iterable[int]) -> Floats:
        by_distance, by_lot = self._vote_rule()
        index, ks = self._index(), [check_int("n_neighbors", k) for k in n_neighbors]
        _check_enough(max(ks, default=0), index.max_votes)
        return index.native.vote(
            rows,
            ks,
            self.labels_ if index.members is None else self.labels_[index.members],
            len(self.classes_),
            by_distance,
            self.seed_ if by_lot else None,
            or_empty(index.counts),
            threads_of(self),
        )


def _check_enough(k: int, n_rows: int) -> None:
    if k > n_rows:
        raise ValueError(
            f"n_neighbors is {k}, but there are only {n_rows} training rows to choose from"
        )
