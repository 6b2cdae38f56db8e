"""SVM, fit + predict.

An RBF SVM with default settings is fitted on 70% of the standardised rows, and predicts the rest.
"""

from functools import cache

import numpy as np
import pytest
from sklearn.model_selection import train_test_split
from sklearn.preprocessing import scale

from bench.data import SEED, ctg, synthetic

TABLES = {"CTG": ctg, "20kx21": lambda: synthetic(20_000, 21)}
cells = pytest.mark.parametrize("cell", TABLES)


@cache
def split(cell):
    X, y = TABLES[cell]()
    return train_test_split(scale(X), y, test_size=0.3, random_state=SEED, stratify=y)


def settings(make, cell, dtypes=(np.float64,)):
    train, test, labels, _ = split(cell)
    return [
        lambda dtype=dtype: (
            make().fit(train.astype(dtype, copy=False), labels).predict(test.astype(dtype))
        )
        for dtype in dtypes
    ]


def checker(cell):
    """The answer must be that of a fit to a hundredth of the tolerance, but for tied votes."""
    from medfast import SVMClassifier

    # One thread, so that no idle pool of medfast's is left beside a peer's.
    (exact,) = settings(lambda: SVMClassifier(tol=1e-5, n_threads=1), cell)
    expected = exact()

    def check(answer):
        assert (answer == expected).mean() > 0.98

    return check


@cells
def test_medfast(measure, cell):
    from medfast import SVMClassifier

    measure(*settings(SVMClassifier, cell), check=checker(cell))


@cells
@pytest.mark.target(3)
def test_sklearn(measure, cell):
    from sklearn.svm import SVC

    measure(*settings(SVC, cell), check=checker(cell))


@cells
@pytest.mark.target(3)
def test_intelex(measure, cell):
    SVC = pytest.importorskip("sklearnex.svm").SVC
    measure(*settings(SVC, cell, (np.float64, np.float32)), check=checker(cell))
