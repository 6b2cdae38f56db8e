"""The random forest."""

import math
import warnings
from collections.abc import Callable
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from medfast import _core
from medfast.data.arrays import Codes, Floats
from medfast.models.base import atomic_fit
from medfast.models.checks import (
    ClassWeight,
    Seed,
    check_choice,
    check_int,
    check_real,
    check_sample_weight,
    check_seed,
    threads_of,
)
from medfast.models.trees.ensemble import TreeEnsemble
from medfast.models.trees.nodes import column_count, row_count

# Above this mean, whole-number weights are not taken for repeated rows: every tree would draw
# nearly every row.
_MAX_MEAN_REPEATS = 4


class RandomForestClassifier(TreeEnsemble):
    """A random forest on numeric and categorical columns, with missing values.

    The parameters are scikit-learn's. Columns are cut between at most `max_bins` quantiles, and a
    categorical column is split into two sets of categories.

    Parameters
    ----------
    n_estimators : int
    criterion : {"gini", "entropy", "log_loss"}
        The last two are the same.
    max_depth, max_leaf_nodes : int, optional
    min_samples_split, min_samples_leaf : int or float
        The fewest distinct rows in a node that is split, and in any leaf. A float is a share.
    min_weight_fraction_leaf : float
        The least share of a tree's weight in any leaf.
    max_features : {"sqrt", "log2"}, int, float or None
        The columns that each node draws: a number, a share, or with None all.
    min_impurity_decrease : float
        The least impurity that a split must remove, times its node's share of the weight.
    bootstrap : bool
        Whether each tree draws its rows, with replacement and in proportion to their weights.
    oob_score : bool or callable
        Score each training row by the trees that did not draw it: by accuracy, or by
        ``oob_score(y, predicted)``.
    class_weight : dict, "balanced" or "balanced_subsample", optional
        The last balances the classes among each tree's own rows.
    max_samples : int or float, optional
        The rows that each tree draws: a number, or a share of all rows.
    categorical_features : list of int or str, or mask, optional
        Numeric columns that hold categories. Text and `category` columns always do.
    max_bins : int from 2 to 255
    random_state : int, RandomState or Generator, optional
    n_jobs, verbose : int, optional
        A limit on the threads, as in scikit-learn, and whether `fit` prints its progress.
    n_threads : int, optional

    Attributes
    ----------
    oob_decision_function_ : ndarray, rows × classes
        With `oob_score`, the out-of-bag probabilities; NaN for a row that every tree drew.
    oob_score_ : float
    feature_importances_ : ndarray
        The mean over trees of each column's share of the impurity removed. `TreeEnsemble` has the
        trees.

    Examples
    --------
    >>> X = [[30, "no"], [35, "no"], [40, "no"], [60, "yes"], [None, "yes"], [70, "yes"]]
    >>> forest = RandomForestClassifier(random_state=0).fit(X, [0, 0, 0, 1, 1, 1])
    >>> forest.predict([[32, "no"], [65, "yes"]])
    array([0, 1])
    """

    def __init__(
        self,
        n_estimators: int = 100,
        *,
        criterion: str = "gini",
        max_depth: int | None = None,
        min_samples_split: float = 2,
        min_samples_leaf: float = 1,
        min_weight_fraction_leaf: float = 0.0,
        max_features: str | float | None = "sqrt",
        max_leaf_nodes: int | None = None,
        min_impurity_decrease: float = 0.0,
        bootstrap: bool = True,
        oob_score: bool | Callable[[NDArray[Any], NDArray[Any]], float] = False,
        class_weight: ClassWeight = None,
        max_samples: float | None = None,
        categorical_features: ArrayLike | None = None,
        max_bins: int = 255,
        n_jobs: int | None = None,
        verbose: int = 0,
        random_state: Seed = None,
        n_threads: int | None = None,
    ) -> None:
        self.n_estimators = n_estimators
        self.criterion = criterion
        self.max_depth = max_depth
        self.min_samples_split = min_samples_split
        self.min_samples_leaf = min_samples_leaf
        self.min_weight_fraction_leaf = min_weight_fraction_leaf
        self.max_features = max_features
        self.max_leaf_nodes = max_leaf_nodes
        self.min_impurity_decrease = min_impurity_decrease
        self.bootstrap = bootstrap
        self.oob_score = oob_score
        self.class_weight = class_weight
        self.max_samples = max_samples
        self.categorical_features = categorical_features
        self.max_bins = max_bins
        self.n_jobs = n_jobs
        self.verbose = verbose
        self.random_state = random_state
        self.n_threads = n_threads

    @atomic_fit
    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Grow the trees. Small whole weights count as that many copies of a row."""
        rows, labels = self._encode_training(X, y, self._declared_categorical)
        per_tree = isinstance(self.class_weight, str) and self.class_weight == "balanced_subsample"
        weights = self._row_weights(labels, sample_weight, None if per_tree else self.class_weight)
        criterion = check_choice("criterion", self.criterion, ("gini", "entropy", "log_loss"))
        trees, out_of_bag = _core.forest_fit(
            (rows, labels, len(self.classes_), self.is_categorical_, weights),
            self._limits(len(rows), column_count(self.max_features, self.n_features_in_)),
            check_int("n_estimators", self.n_estimators),
            criterion != "gini",
            row_count("min_samples_split", self.min_samples_split, 2, len(rows)),
            check_real("min_weight_fraction_leaf", self.min_weight_fraction_leaf, 0, 0.5, "[]"),
            check_real("min_impurity_decrease", self.min_impurity_decrease),
            self._n_rows_drawn(len(rows), sample_weight),
            per_tree,
            bool(self.oob_score),
            check_seed(self.random_state),
            threads_of(self),
        )
        self._set_trees(trees)
        for name in ("oob_decision_function_", "oob_score_"):
            self.__dict__.pop(name, None)
        if self.oob_score:
            self._score_out_of_bag(out_of_bag.reshape(len(rows), -1), labels)
        return self

    def predict_proba(self, X: ArrayLike) -> Floats:
        """The mean over trees of the class shares in each row's leaf."""
        sums = self._sum_leaves(self._encode(X), self.roots_, len(self.classes_))
        sums /= len(self.roots_)
        return sums

    def _n_rows_drawn(self, n_rows: int, sample_weight: ArrayLike | None) -> int:
        """0 without a bootstrap."""
        wanted = self.max_samples
        if not self.bootstrap:
            if wanted is not None or self.oob_score:
                raise ValueError("max_samples and oob_score need bootstrap=True")
            return 0
        if sample_weight is not None:
            n_rows = _n_rows_meant(check_sample_weight(sample_weight, n_rows))
        if isinstance(wanted, float | np.floating):
            wanted = max(int(check_real("max_samples", wanted, 0, 1000, "(]") * n_rows), 1)
        return n_rows if wanted is None else check_int("max_samples", wanted)

    def _score_out_of_bag(self, sums: Floats, labels: Codes) -> None:
        n_trees = sums.sum(axis=1, keepdims=True)
        is_scored = n_trees[:, 0] > 0
        if not is_scored.all():
            warnings.warn(
                f"{np.count_nonzero(~is_scored)} rows were drawn by every tree, so they have no "
                "out-of-bag score. More trees would give them one.",
                stacklevel=4,
            )
        with np.errstate(invalid="ignore"):
            self.oob_decision_function_ = sums / n_trees
        actual, predicted = self.classes_[labels[is_scored]], self._best_classes(sums[is_scored])
        if not is_scored.any():
            self.oob_score_ = math.nan
        elif callable(self.oob_score):
            self.oob_score_ = self.oob_score(actual, predicted)
        else:
            self.oob_score_ = float(np.mean(actual == predicted))


def _n_rows_meant(weights: Floats) -> int:
    """The rows that weights stand for: their sum if they count repeats, or else those in use."""
    used = weights[weights > 0]
    are_repeats = used.min() == 1 and used.mean() <= _MAX_MEAN_REPEATS and (used % 1 == 0).all()
    return int(used.sum()) if are_repeats else len(used)
