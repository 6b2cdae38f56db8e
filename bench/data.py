"""The tables that benchmarks run on."""

import os
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.model_selection import StratifiedKFold, train_test_split
from threadpoolctl import threadpool_limits

from bench.support import path_in

SEED = int(os.environ.get("MEDFAST_BENCH_SEED", "0"))


#: Clinical tables, with the target last.
SUITE = {path.stem: path for path in sorted(Path(os.getenv("MEDFAST_SUITE", "-")).glob("*.csv"))}


def paper_table(name):
    return pd.read_csv(path_in("MEDFAST_DATA") / name)


def suite_folds(name):
    """Training rows, their labels, test rows and theirs, and which columns are categories."""
    frame = pd.read_csv(SUITE[name])
    y = pd.factorize(frame.pop(frame.columns[-1]), sort=True)[0]
    is_categorical = np.array([dtype.kind == "O" for dtype in frame.dtypes])
    for column in frame.columns[is_categorical]:
        frame[column] = frame[column].astype("category").cat.codes.replace(-1, np.nan)
    X = np.ascontiguousarray(frame.to_numpy(float))
    for train, test in StratifiedKFold(5, shuffle=True, random_state=0).split(X, y):
        yield X[train], y[train], X[test], y[test], is_categorical


@cache
def ctg():
    """The 2,126 cardiotocograms, unscaled, and their classes as 0, 1, 2."""
    table = paper_table("fetal_health.csv").to_numpy(float)
    return np.ascontiguousarray(table[:, :-1]), table[:, -1].astype(int) - 1


def synthetic(n_rows, n_columns, n_classes=3, kind="normal"):
    """Rows (normal, clustered, tight, discrete or duplicated) with noisy, non-linear classes."""
    rng = np.random.default_rng(SEED)
    X = rng.normal(size=(n_rows, n_columns))
    if kind in ("clustered", "tight"):
        n_clusters, width = (40, 0.2) if kind == "clustered" else (5, 1e-4)
        X = (
            width * X
            + rng.normal(size=(n_clusters, n_columns))[rng.integers(n_clusters, size=n_rows)]
        )
    elif kind == "discrete":
        X = np.rint(X).clip(-1, 1)
    elif kind == "duplicated":
        X = X[rng.integers(max(n_rows // 50, 2), size=n_rows)]
    with threadpool_limits(1):  # or BLAS's idle threads would slow what is timed next
        hidden = np.tanh(X @ rng.normal(size=(n_columns, 16)) * (2 / np.sqrt(n_columns)))
        scores = hidden @ rng.normal(size=(16, n_classes)) + rng.gumbel(size=(n_rows, n_classes))
    return X, scores.argmax(axis=1)


def labelled(X, y):
    return pd.DataFrame(X).add_prefix("x").assign(y=y)


#: Tables that differ in one way from the usual rows × 21 columns in 3 classes.
VARIANTS = {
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


def variant(name, usual_rows, n_classes=3):
    n_rows = 10 * usual_rows if name == "10x rows" else usual_rows
    usual = {"n_rows": n_rows, "n_columns": 21, "n_classes": n_classes}
    X, y = synthetic(**usual | (VARIANTS | KINDS).get(name, {}))
    if name == "rare class":
        y = (X[:, 0] + X[:, 1] > np.quantile(X[:, 0] + X[:, 1], 0.99)).astype(int)
    if name == "mostly missing":
        X[:, 3:][np.random.default_rng(SEED + 1).random(X[:, 3:].shape) < 0.9] = np.nan
    if name == "many categories":
        X = pd.DataFrame(X).add_prefix("x")
        for column in X.columns[::3]:
            X[column] = "grade " + (30 * X[column]).round().astype(int).astype(str)
    return X, y


#: The four shapes, and two of them with categories and missing values.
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
    X, y = synthetic(2 * n_rows, min(n_columns, 30), 2)
    rng = np.random.default_rng(SEED + 1)
    X = np.hstack([X, rng.normal(size=(len(X), n_columns - X.shape[1]))])
    if cell in MIXED:
        for column in categorical(cell):
            X[:, column] = rng.permutation(8)[(2 * X[:, column] + 4).clip(0, 7).astype(int)]
        X[rng.random(X.shape) < 0.1] = np.nan
    return X[:n_rows], X[n_rows:], y[:n_rows], y[n_rows:]
