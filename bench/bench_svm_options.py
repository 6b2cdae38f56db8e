"""SVM kernels, probabilities and the swarm solver, on shapes that nothing was tuned to.

A cell is a fit and a prediction of up to 1,000 rows; for single rows, only the prediction. A table
has 1,000 rows, 21 columns and 3 classes, unless its name says otherwise. The peers have no swarm,
so beside `pso` they run SMO. scikit-learn runs only the quick cells.
"""

import warnings
from functools import partial

import numpy as np
import pytest

from bench.shapes import SHAPES, predict_singly, shaped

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
    "linear": SHAPES,
    "poly": COMMON,
    "probability": [*COMMON, "50 classes"],
    "pso": [*COMMON, "50 classes"],
}
CELLS = {f"{name}, {shape}": (name, shape) for name in OPTIONS for shape in SHAPES_OF[name]}
SMALL = "usual", "100 rows", "2 columns", "rare class", "200 single rows"


def measure_cell(measure, cell, make, dtypes=(np.float64,)):
    name, shape = CELLS[cell]
    X, y = shaped(shape, 1000)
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
        measure(partial(predict_singly, predict, X), check=check)
    else:
        measure(*(partial(whole, dtype) for dtype in dtypes), check=check)


def peer(SVC, solver=None, **options):
    warnings.simplefilter("ignore", FutureWarning)  # probability=True is on its way out
    return SVC(**options)


@pytest.mark.parametrize("cell", CELLS)
def test_medfast(measure, cell):
    from medfast import SVMClassifier

    measure_cell(measure, cell, SVMClassifier)


@pytest.mark.target(1)
@pytest.mark.parametrize("cell", [cell for cell in CELLS if CELLS[cell][1] in SMALL])
def test_sklearn(measure, cell):
    from sklearn.svm import SVC

    measure_cell(measure, cell, partial(peer, SVC))


@pytest.mark.target(1)
@pytest.mark.parametrize("cell", CELLS)
def test_intelex(measure, cell):
    SVC = pytest.importorskip("sklearnex.svm").SVC
    measure_cell(measure, cell, partial(peer, SVC), (np.float32,))
