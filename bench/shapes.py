"""Tables that differ in one way from the usual rows × 21 columns in 3 classes."""

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from bench.data import synthetic

SHAPES = {
    "usual": {},
    "10x rows": {},
    "100 rows": {"n_rows": 100},
    "2 columns": {"n_columns": 2},
    "5,000 columns": {"n_rows": 600, "n_columns": 5_000},
    "50 classes": {"n_classes": 50},
    "rare class": {},
    "200 single rows": {},
}
KINDS = {kind: {"kind": kind} for kind in ("discrete", "clustered", "duplicated")}


def shaped(shape, usual_rows):
    n_rows = 10 * usual_rows if shape == "10x rows" else usual_rows
    with threadpool_limits(1):  # or BLAS's idle threads would slow what is timed next
        X, y = synthetic(**{"n_rows": n_rows, "n_columns": 21} | (SHAPES | KINDS).get(shape, {}))
    if shape == "rare class":
        y = (X[:, 0] + X[:, 1] > np.quantile(X[:, 0] + X[:, 1], 0.99)).astype(int)
    if shape == "text columns":
        X = pd.DataFrame(X).add_prefix("x")
        for name in X.columns[::3]:
            X[name] = "grade " + X[name].round().astype(int).astype(str)
    return X, y


def predict_singly(predict, X):
    return np.concatenate([predict(X[row : row + 1]) for row in range(200)])
