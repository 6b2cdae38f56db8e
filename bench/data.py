"""The tables that benchmarks run on."""

import os
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

SEED = int(os.environ.get("MEDFAST_BENCH_SEED", "0"))


def paper_file(name):
    if "MEDFAST_DATA" not in os.environ:
        pytest.skip(f"MEDFAST_DATA does not name the folder with {name}")
    return Path(os.environ["MEDFAST_DATA"]) / name


@cache
def ctg():
    """The 2,126 cardiotocograms, unscaled, and their classes as 0, 1, 2."""
    table = pd.read_csv(paper_file("fetal_health.csv")).to_numpy(float)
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
    hidden = np.tanh(X @ rng.normal(size=(n_columns, 16)) * (2 / np.sqrt(n_columns)))
    scores = hidden @ rng.normal(size=(16, n_classes)) + rng.gumbel(size=(n_rows, n_classes))
    return X, scores.argmax(axis=1)
