"""The additive model: fit and predict, each library at its defaults.

InterpretML's EBM also fits pairs of columns by default, so the faster of that and its purely
additive form is timed. On a held-out quarter of the rows, each must come within 0.02 of medfast's
AUC.
"""

import warnings
from functools import cache, partial

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.datasets import load_breast_cancer
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import train_test_split

import medfast
from bench.data import SEED, paper_file


def heart():
    table = pd.read_csv(paper_file("heart.csv"))
    return table.iloc[:, :-1], table.iloc[:, -1]


def bent(n_rows, n_columns):
    """Curved effects, a category and missing values."""
    rng = np.random.default_rng(SEED)
    X = rng.normal(size=(n_rows, n_columns))
    grade = rng.integers(4, size=n_rows)
    log_odds = 0.6 * X[:, 0] ** 2 + X[:, 1] + np.tanh(2 * X[:, 2]) + 0.5 * grade - 2
    X[rng.random(X.shape) < 0.05] = np.nan
    table = pd.DataFrame(X).add_prefix("x").assign(grade=np.array([*"abcd"])[grade])
    return table, rng.random(n_rows) < expit(log_odds)


TABLES = {
    "heart, 918 x 11": heart,
    "breast cancer, 569 x 30": lambda: load_breast_cancer(return_X_y=True, as_frame=True),
    "4,000 x 10": lambda: bent(4000, 9),
}
cells = pytest.mark.parametrize("cell", TABLES)


@cache
def split(cell):
    X, y = TABLES[cell]()
    return train_test_split(X, y, stratify=y, random_state=SEED)


def run(measure, cell, *models):
    X, new, y, truth = split(cell)

    def risks(model):
        return model().fit(X, y).predict_proba(new)[:, 1]

    least = roc_auc_score(truth, risks(medfast.AdditiveClassifier)) - 0.02

    def check(found):
        assert roc_auc_score(truth, found) > max(least, 0.7)

    with warnings.catch_warnings(action="ignore"):
        measure(*(partial(risks, model) for model in models), check=check)


@cells
def test_medfast(measure, cell):
    run(measure, cell, medfast.AdditiveClassifier)


@pytest.mark.target(100)
@cells
def test_ebm(measure, cell):
    ebm = partial(
        pytest.importorskip("interpret.glassbox").ExplainableBoostingClassifier, n_jobs=-1
    )
    run(measure, cell, ebm, partial(ebm, interactions=0))
