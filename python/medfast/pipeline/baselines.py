"""Fits of scikit-learn's models that can be stopped midway."""

from typing import Any

from medfast.cancellation import checkpoint
from medfast.data.arrays import Codes, Floats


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
