"""Gradient boosting."""

import itertools
import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from medfast import _core
from medfast.data.arrays import Codes, Floats, Mask
from medfast.models.base import atomic_fit
from medfast.models.checks import (
    ClassWeight,
    Seed,
    check_choice,
    check_int,
    check_real,
    check_seed,
    threads_of,
)
from medfast.models.trees.arrays import boosted_probabilities
from medfast.models.trees.ensemble import TreeEnsemble

# Where early_stopping="auto" turns on, as in scikit-learn.
_LONG_TABLE = 10_000
_MAX_PAIRED_COLUMNS = 300


class GradientBoostingClassifier(TreeEnsemble):
    """Gradient-boosted trees on numeric and categorical columns, with missing values.

    The parameters are those of scikit-learn's `HistGradientBoostingClassifier`, and `subsample`.

    Parameters
    ----------
    loss : {"log_loss"}
    learning_rate : float
    max_iter : int
        The rounds. Each adds a tree, or with three classes or more a tree for each.
    max_leaf_nodes, max_depth : int, optional
    min_samples_leaf : int or float
        The fewest rows in a leaf. A float is a share of all rows.
    l2_regularization : float
        Added to a leaf's Hessian.
    max_features, subsample : float in (0, 1]
        The share of the columns that each node draws, and of the rows that each round does.
    max_bins : int from 2 to 255
    categorical_features : list of int or str, or mask, optional
        Numeric columns that hold categories. Text and `category` columns always do.
    monotonic_cst : list with an entry per column, or dict by column, optional
        1 where the risk of the second of two classes must not fall as the column rises, -1 where
        it must not rise, and 0 for neither.
    interaction_cst : "no_interactions", "pairwise" or list of sets of columns, optional
        The columns that may meet on a path from the root. Those not listed form one more set.
    early_stopping : bool or "auto"
        "auto" stops early on more than 10,000 rows, or if `fit` is given `X_val`.
    scoring : {"loss"}
    validation_fraction : float, int or None
        The share or number of rows, of each class alike, that is held out to decide when to stop.
        With None, the training loss decides.
    n_iter_no_change, tol
        Stop once so many rounds in a row have not lowered the mean loss by `tol`.
    class_weight : dict or "balanced", optional
    random_state : int, RandomState or Generator, optional
    n_jobs, verbose : int, optional
        A limit on the threads, as in scikit-learn, and whether `fit` prints its progress.
    n_threads : int, optional

    Attributes
    ----------
    intercept_ : ndarray
        The scores before the first round. `TreeEnsemble` has the trees.
    n_iter_, n_trees_per_iteration_ : int
    do_early_stopping_ : bool
    train_score_, validation_score_ : ndarray
        With early stopping, minus the mean log loss before the first round and after each.

    Examples
    --------
    >>> ages = [[age] for age in range(20, 80)]
    >>> boosting = GradientBoostingClassifier(monotonic_cst=[1]).fit(ages, [0] * 30 + [1] * 30)
    >>> boosting.predict([[25], [75]])
    array([0, 1])
    """

    def __init__(
        self,
        loss: str = "log_loss",
        *,
        learning_rate: float = 0.1,
        max_iter: int = 100,
        max_leaf_nodes: int | None = 31,
        max_depth: int | None = None,
        min_samples_leaf: float = 20,
        l2_regularization: float = 0.0,
        max_features: float = 1.0,
        subsample: float = 1.0,
        max_bins: int = 255,
        categorical_features: ArrayLike | None = None,
        monotonic_cst: ArrayLike | Mapping[Any, int] | None = None,
        interaction_cst: str | Sequence[Any] | None = None,
        early_stopping: bool | str = "auto",
        scoring: str = "loss",
        validation_fraction: float | None = 0.1,
        n_iter_no_change: int = 10,
        tol: float = 1e-7,
        class_weight: ClassWeight = None,
        verbose: int = 0,
        random_state: Seed = None,
        n_jobs: int | None = None,
        n_threads: int | None = None,
    ) -> None:
        self.loss = loss
        self.learning_rate = learning_rate
        self.max_iter = max_iter
        self.max_leaf_nodes = max_leaf_nodes
        self.max_depth = max_depth
        self.min_samples_leaf = min_samples_leaf
        self.l2_regularization = l2_regularization
        self.max_features = max_features
        self.subsample = subsample
        self.max_bins = max_bins
        self.categorical_features = categorical_features
        self.monotonic_cst = monotonic_cst
        self.interaction_cst = interaction_cst
        self.early_stopping = early_stopping
        self.scoring = scoring
        self.validation_fraction = validation_fraction
        self.n_iter_no_change = n_iter_no_change
        self.tol = tol
        self.class_weight = class_weight
        self.verbose = verbose
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.n_threads = n_threads

    @atomic_fit
    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        *,
        X_val: ArrayLike | None = None,
        y_val: ArrayLike | None = None,
        sample_weight_val: ArrayLike | None = None,
    ) -> Self:
        """Boost. The `_val` arguments give the rows that decide when to stop."""
        rows, labels = self._encode_training(X, y, self._declared_categorical)
        check_choice("loss", self.loss, ["log_loss"])
        check_choice("scoring", self.scoring, ["loss"])
        seed, n_rows = check_seed(self.random_state), len(rows)
        has_own_rows = not (X_val is None and y_val is None and sample_weight_val is None)
        self.do_early_stopping_ = self._stops_early(n_rows, has_own_rows)
        weights = self._row_weights(labels, sample_weight, self.class_weight)
        is_validation = np.empty(0, dtype=bool)
        if has_own_rows:
            more_rows, more_labels = self._validation_rows(X_val, y_val)
            more_weights = self._row_weights(more_labels, sample_weight_val, self.class_weight)
            weights = np.append(_or_ones(weights, labels), _or_ones(more_weights, more_labels))
            rows, labels = np.vstack([rows, more_rows]), np.append(labels, more_labels)
            is_validation = np.arange(len(rows)) >= n_rows
        elif self.do_early_stopping_ and self.validation_fraction is not None:
            is_used = _or_ones(weights, labels) > 0
            is_validation = _held_out(labels, is_used, self._validation_share(n_rows), seed)

        share = check_real("max_features", self.max_features, 0, 1, "(]")
        patience = check_int("n_iter_no_change", self.n_iter_no_change)
        trees, self.intercept_, training_losses, validation_losses = _core.boosting_fit(
            (rows, labels, max(len(self.classes_), 2), self.is_categorical_, weights),
            self._limits(n_rows, math.ceil(share * self.n_features_in_)),
            check_int("max_iter", self.max_iter),
            check_real("learning_rate", self.learning_rate, ends="()"),
            check_real("l2_regularization", self.l2_regularization),
            check_real("subsample", self.subsample, 0, 1, "(]"),
            self._monotone_signs(),
            self._interaction_sets(),
            patience if self.do_early_stopping_ else 0,
            check_real("tol", self.tol),
            is_validation,
            seed,
            threads_of(self),
        )
        self._set_trees(trees)
        self.n_trees_per_iteration_ = len(self.intercept_)
        self.n_iter_ = len(self.roots_) // self.n_trees_per_iteration_
        self.train_score_, self.validation_score_ = -training_losses, -validation_losses
        return self

    def decision_function(self, X: ArrayLike) -> Floats:
        """The log-odds of the second of two classes, or rows × classes of logits."""
        return _flattened(self._scores(X))

    def predict_proba(self, X: ArrayLike) -> Floats:
        """Each class's probability, rows × classes, in the order of `classes_`."""
        return self._probabilities(self._scores(X))

    def staged_decision_function(self, X: ArrayLike) -> Iterator[Floats]:
        """`decision_function` after each round."""
        return map(_flattened, self._staged_scores(self._encode(X)))

    def staged_predict_proba(self, X: ArrayLike) -> Iterator[Floats]:
        """`predict_proba` after each round."""
        return map(self._probabilities, self._staged_scores(self._encode(X)))

    def staged_predict(self, X: ArrayLike) -> Iterator[NDArray[Any]]:
        """`predict` after each round."""
        return map(self._best_classes, self.staged_predict_proba(X))

    def _scores(self, X: ArrayLike) -> Floats:
        sums = self._sum_leaves(self._encode(X), self.roots_, len(self.intercept_))
        return _snapped(sums + self.intercept_)

    def _staged_scores(self, rows: Floats) -> Iterator[Floats]:
        rounds = self.roots_.reshape(-1, len(self.intercept_))
        steps = (self._sum_leaves(rows, roots, len(roots)) for roots in rounds)
        return (_snapped(total + self.intercept_) for total in itertools.accumulate(steps))

    def _probabilities(self, scores: Floats) -> Floats:
        if len(self.classes_) == 1:
            return np.ones_like(scores)
        return boosted_probabilities(scores, threads_of(self))

    def _stops_early(self, n_rows: int, has_own_rows: bool) -> bool:
        if not isinstance(self.early_stopping, bool | np.bool_):
            check_choice("early_stopping, unless True or False,", self.early_stopping, ["auto"])
            return has_own_rows or n_rows > _LONG_TABLE
        if has_own_rows and not self.early_stopping:
            raise ValueError("X_val is only used to stop early, but early_stopping is False")
        return bool(self.early_stopping)

    def _validation_share(self, n_rows: int) -> float:
        if isinstance(self.validation_fraction, int | np.integer):
            return (
                check_int("validation_fraction", self.validation_fraction, 1, n_rows - 1) / n_rows
            )
        return check_real("validation_fraction", self.validation_fraction, 0, 1, "()")

    def _validation_rows(self, X: ArrayLike | None, y: ArrayLike | None) -> tuple[Floats, Codes]:
        if X is None or y is None:
            raise ValueError("X_val and y_val must be given together")
        rows, labels = self._encode(X), np.asarray(y)
        if labels.shape != (len(rows),) or not np.isin(labels, self.classes_).all():
            raise ValueError("y_val must have one of the classes of y for each row of X_val")
        return rows, self.classes_.searchsorted(labels).astype(np.int32)

    def _monotone_signs(self) -> NDArray[Any]:
        given = self.monotonic_cst
        if given is None:
            return np.empty(0)
        if isinstance(given, Mapping):
            signs = np.zeros(self.n_features_in_)
            signs[self._column_indices("monotonic_cst", given)] = list(given.values())
        else:
            signs = np.asarray(given)
        if signs.shape != (self.n_features_in_,) or not np.isin(signs, [-1, 0, 1]).all():
            raise ValueError("monotonic_cst must have 1, -1 or 0 for each column")
        return signs if signs.any() else np.empty(0)

    def _interaction_sets(self) -> Mask:
        """Sets × columns."""
        given, n_columns = self.interaction_cst, self.n_features_in_
        if given is None:
            return np.empty((0, n_columns), dtype=bool)
        if isinstance(given, str):
            kind = check_choice("interaction_cst", given, ("no_interactions", "pairwise"))
            if kind == "pairwise" and n_columns > _MAX_PAIRED_COLUMNS:
                raise ValueError(
                    f"interaction_cst='pairwise' takes at most {_MAX_PAIRED_COLUMNS} columns; "
                    "max_depth=2 also keeps each path to two"
                )
            given = list(itertools.combinations(range(n_columns), 1 + (kind == "pairwise")))
        sets = np.zeros((len(given) + 1, n_columns), dtype=bool)
        for members, columns in zip(sets, given, strict=False):
            members[self._column_indices("interaction_cst", columns)] = True
        sets[-1] = ~sets.any(axis=0)
        return sets


def _snapped(scores: Floats) -> Floats:
    """Rounded in place to about 1e-15, so that scores that differ have probabilities that do."""
    scores += 16
    scores -= 16
    return scores


def _flattened(scores: Floats) -> Floats:
    return scores[:, 0] if scores.shape[1] == 1 else scores


def _or_ones(weights: Floats, labels: Codes) -> Floats:
    return weights if len(weights) else np.ones(len(labels))


def _held_out(labels: Codes, is_used: Mask, share: float, seed: int) -> Mask:
    """About the same share of each class's rows, which leaves every class at least one."""
    random, held_out = np.random.default_rng(seed), np.zeros(len(labels), dtype=bool)
    for label in range(labels.max() + 1):
        rows = np.flatnonzero(is_used & (labels == label))
        count = min(max(round(len(rows) * share), 1), max(len(rows) - 1, 0))
        held_out[random.choice(rows, count, replace=False)] = True
    return held_out
