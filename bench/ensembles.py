"""The tables on which the forest and boosting are timed, each with rows to predict."""

from functools import cache

import numpy as np
from sklearn.model_selection import train_test_split
from threadpoolctl import threadpool_limits

from bench.data import SEED, ctg, synthetic

SHAPES = {
    "500 x 15": (500, 15),
    "CTG": None,
    "100k x 30": (100_000, 30),
    "300 x 5,000": (300, 5000),
}
MIXED = {"500 x 15 mixed": (500, 15), "100k x 30 mixed": (100_000, 30)}


def categorical(cell):
    return list(range(0, MIXED[cell][1], 3)) if cell in MIXED else None


@cache
def split(cell):
    """Training rows, as many new rows, and both sets of labels. CTG is cut at 80%.

    At most 30 columns bear on the class. In a mixed table a third of the columns are categories,
    and a tenth of the values are missing.
    """
    if cell == "CTG":
        X, y = ctg()
        return train_test_split(X, y, test_size=0.2, random_state=SEED, stratify=y)
    n_rows, n_columns = (SHAPES | MIXED)[cell]
    with threadpool_limits(1):  # or BLAS's idle threads would slow what is timed next
        X, y = synthetic(2 * n_rows, min(n_columns, 30), 2)
    rng = np.random.default_rng(SEED + 1)
    X = np.hstack([X, rng.normal(size=(len(X), n_columns - X.shape[1]))])
    if cell in MIXED:
        for column in categorical(cell):
            X[:, column] = rng.permutation(8)[(2 * X[:, column] + 4).clip(0, 7).astype(int)]
        X[rng.random(X.shape) < 0.1] = np.nan
    return X[:n_rows], X[n_rows:], y[:n_rows], y[n_rows:]


def settings(make, cell, dtypes=(np.float64,), **fit_arguments):
    """For each type, a call that fits `make()` and gives the new rows' probabilities."""
    train, test, labels, _ = split(cell)
    return [
        lambda dtype=dtype: (
            make()
            .fit(train.astype(dtype, copy=False), labels, **fit_arguments)
            .predict_proba(test.astype(dtype, copy=False))
        )
        for dtype in dtypes
    ]
