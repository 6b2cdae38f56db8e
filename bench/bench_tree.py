import numpy as np
from sklearn import tree

import medfast
from bench.data import ctg, synthetic

TABLES = {
    "CTG": ctg,
    "100k x 21": lambda: synthetic(100_000, 21),
    "20k x 21": lambda: synthetic(20_000, 21),
    "20k x 21 in 50 classes": lambda: synthetic(20_000, 21, 50),
}
# How many times faster medfast should be.
TARGETS = {
    "fit CTG, gini": 2,
    "fit CTG, entropy": 2,
    "fit 100k x 21, gini": 5,
    "fit 100k x 21, entropy": 5,
    "predict_proba CTG, tree": 1,
    "predict 20k x 21, tree": 1,
    "predict_proba 20k x 21 in 50 classes, tree": 1,
}


def run(measure, cell, tree_class):
    method, rest = cell.split(" ", 1)
    table, setting = rest.split(", ")
    X, y = TABLES[table]()
    if method == "fit":

        def check(model):
            assert model.score(X, y) > 0.998

        measure(lambda: tree_class(criterion=setting).fit(X, y), check=check, target=TARGETS[cell])
        return
    peer = tree.DecisionTreeClassifier().fit(X, y)
    # Full trees differ in their ties, but agree on the training rows.
    model = tree_class().fit(X, y)
    expected = getattr(peer, method)(X)
    measure(
        lambda: getattr(model, method)(X),
        check=lambda found: np.testing.assert_allclose(found, expected, atol=1e-12),
        target=TARGETS[cell],
    )


class TestTree:
    """The decision tree.

    A fit grows a full tree, with a target of 5× on 100k rows. Prediction must not be slower.
    """

    cells, quick = TARGETS, tuple(cell for cell in TARGETS if "CTG" in cell)

    def test_medfast(self, measure, cell):
        run(measure, cell, medfast.DecisionTreeClassifier)

    def test_sklearn(self, measure, cell):
        run(measure, cell, tree.DecisionTreeClassifier)
