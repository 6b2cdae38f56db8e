from functools import cache, partial

import numpy as np
import pytest
from sklearn.model_selection import train_test_split
from sklearn.preprocessing import scale
from sklearn.svm import SVC

from bench.data import SEED, VARIANTS, ctg, synthetic, variant
from bench.support import peer, predict_singly
from medfast import SVMClassifier

TABLES = {"CTG": ctg, "20kx21": lambda: synthetic(20_000, 21)}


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
    # One thread, so that no idle pool of medfast's is left beside a peer's.
    (exact,) = settings(lambda: SVMClassifier(tol=1e-5, n_threads=1), cell)
    expected = exact()

    def check(answer):
        assert (answer == expected).mean() > 0.98

    return check


class TestRbf:
    """SVM, fit + predict.

    An RBF SVM with default settings is fitted on 70% of the standardised rows, and predicts the
    rest. The geometric mean should reach 3×.
    """

    cells, quick = TABLES, ("CTG",)

    def test_medfast(self, measure, cell):
        measure(*settings(SVMClassifier, cell), check=checker(cell))

    def test_sklearn(self, measure, cell):
        measure(*settings(SVC, cell), check=checker(cell))

    def test_intelex(self, measure, cell):
        make = peer("sklearnex.svm").SVC
        measure(*settings(make, cell, (np.float64, np.float32)), check=checker(cell))


OPTIONS = {
    "rbf": {},
    "linear": {"kernel": "linear"},
    "poly": {"kernel": "poly"},
    "probability": {"probability": True},
    "pso": {"solver": "pso", "random_state": 0},
}
# The other shapes tell little more than they do with the linear kernel.
COMMON = "usual", "10x rows", "5,000 columns"
SHAPES_OF = {
    "rbf": ["5,000 columns"],
    "linear": VARIANTS,
    "poly": COMMON,
    "probability": [*COMMON, "50 classes"],
    "pso": [*COMMON, "50 classes"],
}
CELLS = {f"{name}, {shape}": (name, shape) for name in OPTIONS for shape in SHAPES_OF[name]}
SMALL = "usual", "100 rows", "2 columns", "rare class", "200 single rows"


def measure_cell(measure, cell, make, dtypes=(np.float64,)):
    name, shape = CELLS[cell]
    X, y = variant(shape, 1000)
    model = make(**OPTIONS[name])
    predict = model.predict_proba if name == "probability" else model.predict

    def whole(dtype):
        rows = X.astype(dtype, copy=False)
        model.fit(rows, y)
        return predict(rows[:1000])

    def check(answer):
        labels = answer if answer.ndim == 1 else model.classes_[answer.argmax(axis=1)]
        assert (labels == y[: len(labels)]).mean() > 1.2 / len(model.classes_)

    if shape == "200 single rows":
        model.fit(X, y)
        measure(partial(predict_singly, predict, X), check=check, target=1)
    else:
        measure(*(partial(whole, dtype) for dtype in dtypes), check=check, target=1)


def without_solver(make, solver=None, **options):
    return make(**options)


class TestOptions:
    """SVM kernels, probabilities and the swarm solver.

    A cell is a fit and a prediction of up to 1,000 rows; for single rows, only the prediction. A
    table has 1,000 rows, 21 columns and 3 classes, unless its name says otherwise. The peers have
    no swarm, so beside `pso` they run SMO. scikit-learn runs only the quick cells. medfast must not
    be slower.
    """

    cells = CELLS

    def test_medfast(self, measure, cell):
        measure_cell(measure, cell, SVMClassifier)

    def test_sklearn(self, measure, cell):
        if CELLS[cell][1] not in SMALL:
            pytest.skip("intelex is far quicker here")
        measure_cell(measure, cell, partial(without_solver, SVC))

    def test_intelex(self, measure, cell):
        make = peer("sklearnex.svm").SVC
        measure_cell(measure, cell, partial(without_solver, make), (np.float32,))
