"""Decision tree, and frozen models.

A fit grows a full tree. The forest, boosting and logistic models are scikit-learn's, frozen.
"""

from functools import cache

import numpy as np
import pytest
from sklearn import ensemble, linear_model, tree

import medfast
from bench.data import ctg, synthetic
from medfast.models.ensemble import freeze

TABLES = {
    "CTG": ctg,
    "100k x 21": lambda: synthetic(100_000, 21),
    "20k x 21": lambda: synthetic(20_000, 21),
    "20k x 21 in 50 classes": lambda: synthetic(20_000, 21, 50),
}
PEERS = {
    "tree": tree.DecisionTreeClassifier,
    "forest": lambda: ensemble.RandomForestClassifier(n_jobs=-1, random_state=0),
    "boosting": lambda: ensemble.HistGradientBoostingClassifier(early_stopping=False),
    "logistic": linear_model.LogisticRegression,
}
# How many times faster medfast should be.
TARGETS = {
    "fit CTG, gini": 2,
    "fit CTG, entropy": 2,
    "fit 100k x 21, gini": 5,
    "fit 100k x 21, entropy": 5,
    "predict_proba CTG, forest": 2,
    "predict_proba CTG, boosting": 2,
    "predict_proba CTG, tree": 1,
    "predict 20k x 21, tree": 1,
    "predict_proba 20k x 21 in 50 classes, tree": 1,
    "predict_proba 20k x 21 in 50 classes, logistic": 1,
    "predict 20k x 21 in 50 classes, logistic": 1,
}
cells = pytest.mark.parametrize(
    "cell", [pytest.param(cell, marks=pytest.mark.target(ratio)) for cell, ratio in TARGETS.items()]
)


@cache
def fitted(name, table):
    return PEERS[name]().fit(*TABLES[table]())


def run(measure, cell, tree_class, prepare):
    method, rest = cell.split(" ", 1)
    table, setting = rest.split(", ")
    X, y = TABLES[table]()
    if method == "fit":

        def check(model):
            assert model.score(X, y) > 0.998

        measure(lambda: tree_class(criterion=setting).fit(X, y), check=check)
        return
    peer = fitted(setting, table)
    # Full trees differ in their ties, but agree on the training rows.
    model = tree_class().fit(X, y) if setting == "tree" else prepare(peer)
    expected = getattr(peer, method)(X)
    measure(
        lambda: getattr(model, method)(X),
        check=lambda found: np.testing.assert_allclose(found, expected, atol=1e-12),
    )


@cells
def test_medfast(measure, cell):
    run(measure, cell, medfast.DecisionTreeClassifier, freeze)


@cells
def test_sklearn(measure, cell):
    run(measure, cell, tree.DecisionTreeClassifier, lambda model: model)
