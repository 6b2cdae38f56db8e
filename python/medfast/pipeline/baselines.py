"""Fits of scikit-learn's models that can be stopped midway."""

from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
from sklearn import config_context

from medfast import _core
from medfast.cancellation import checkpoint
from medfast.data.arrays import Codes, Floats
from medfast.models.checks import MAX_INT


def fit_logistic(logistic: Any, X: Floats, y: Codes) -> None:
    """On a large table, take the solver's steps a few at a time."""
    limit = logistic.max_iter
    step = limit if X.size * y.max() < 1e6 else 25 if logistic.solver == "lbfgs" else 2
    logistic.set_params(max_iter=step, warm_start=True)
    for _ in range(0, limit, step):
        checkpoint()
        if logistic.fit(X, y).n_iter_.max() < step:
            break
    logistic.set_params(max_iter=limit, warm_start=False)


def fit_forest(forest: Any, X: Floats, y: Codes) -> None:
    """Grow the trees that `forest.fit` would.

    That call spends longer on cloning a small tree than on growing it, and passes over all of a
    long table for each tree, however few rows the tree draws.
    """
    settings = {name: getattr(forest, name) for name in forest.estimator_params}
    classes, one_of_each = np.unique(y, return_index=True)
    X, n_threads = X.astype(np.float32), _core.default_threads()

    def grow(seed: int) -> Any:
        random = np.random.RandomState(seed)
        drawn = random.randint(0, len(y), forest.max_samples or len(y))
        # Every tree must know every class, if only from a row of no weight.
        rows, weights = np.unique(np.append(drawn, one_of_each), return_counts=True)
        weights[rows.searchsorted(one_of_each)] -= 1
        random.seed(seed)
        tree = type(forest.estimator)(**settings | {"random_state": random})
        with config_context(assume_finite=True, skip_parameter_validation=True):
            return tree.fit(X[rows], y[rows], weights, check_input=False)

    random = np.random.RandomState(forest.random_state)
    trees: list[Any] = []
    with ThreadPoolExecutor(n_threads) as pool:
        for grown in range(0, forest.n_estimators, n_threads):
            checkpoint()
            seeds = random.randint(MAX_INT, size=min(n_threads, forest.n_estimators - grown))
            trees += pool.map(grow, seeds) if n_threads > 1 else map(grow, seeds)
    forest.estimators_, forest.classes_, forest.n_classes_ = trees, classes, len(classes)
    forest.n_features_in_, forest.n_outputs_ = X.shape[1], 1


def fit_boosting(boosting: Any, X: Floats, y: Codes) -> None:
    """Boost for every round, with a checkpoint in the place of the early-stopping score."""

    def after_round(*_: object) -> float:
        checkpoint()
        return 0.0

    never = boosting.max_iter + 1
    boosting.set_params(early_stopping=True, scoring=after_round, n_iter_no_change=never)
    boosting.set_params(validation_fraction=None).fit(X, y)
    boosting.set_params(early_stopping=False, scoring="loss")
