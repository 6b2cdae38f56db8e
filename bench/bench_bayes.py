from functools import cache

import numpy as np
from sklearn import naive_bayes

import medfast
from bench.data import ctg, synthetic

# The table, the density, and how many times faster medfast should be.
CELLS = {
    "CTG": (ctg, "gaussian", 5),
    "1M x 21": (lambda: synthetic(1_000_000, 21), "gaussian", 10),
    "100k x 21, categorical": (
        lambda: coded(*synthetic(100_000, 21, kind="discrete")),
        "categorical",
        2,
    ),
}
PEERS = {"gaussian": naive_bayes.GaussianNB, "categorical": naive_bayes.CategoricalNB}


def coded(X, y):
    return X - X.min(), y


@cache
def problem(cell):
    make, density, _ = CELLS[cell]
    X, y = make()
    expected = PEERS[density]().fit(X, y).predict(X[:5000])

    def check(predicted):
        if cell == "CTG":  # scikit-learn's smoothing swamps its smallest columns
            assert (predicted == y).mean() > 0.8
        else:
            assert (predicted[:5000] == expected).mean() > 0.999

    return X, y, density, check


class TestBayes:
    """Naive Bayes, fit + predict.

    The target is 5× on CTG and 10× on 1M rows.
    """

    cells = quick = CELLS

    def test_medfast(self, measure, cell):
        X, y, density, check = problem(cell)
        measure(lambda: medfast.NaiveBayesClassifier(density).fit(X, y).predict(X), check=check)

    def test_sklearn(self, measure, cell):
        X, y, density, check = problem(cell)

        def run(dtype):
            rows = X.astype(dtype, copy=False)
            return PEERS[density]().fit(rows, y).predict(rows)

        other = np.float32 if density == "gaussian" else np.int64
        measure(lambda: run(np.float64), lambda: run(other), check=check, target=CELLS[cell][2])
