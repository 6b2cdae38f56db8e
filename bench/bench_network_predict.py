"""Networks, prediction.

`predict_proba` of an MLP with 100 neurons, and `memberships` of IN-RNN's eight nets without bins.
The peers get the same weights, in float32 where that is quicker; medfast computes in float64. A
table has 2,000 rows, 21 columns and 3 classes, unless its name says otherwise.
"""

import warnings
from functools import cache, partial

import numpy as np
import pytest
from numpy.testing import assert_allclose

import medfast
from bench.shapes import SHAPES, predict_singly, shaped

DTYPES = np.float32, np.float64
MLP, IN_RNN = (
    {f"{name}, {shape}": shape for shape in SHAPES if shape != "rare class"}
    for name in ("mlp", "memberships")
)


@cache
def fitted(cell):
    """The rows, their labels and a model on one thread, which leaves no pool beside a peer's."""
    X, y = shaped((MLP | IN_RNN)[cell], 2000)
    make = (
        medfast.MLPClassifier
        if cell in MLP
        else partial(medfast.NeutrosophicRoughNetClassifier, n_bins=None, standardize=False)
    )
    return X, y, make(max_iter=1, random_state=0, n_threads=1).fit(X, y)


def medfast_answer(cell, X):
    model = fitted(cell)[2]
    return model.predict_proba(X) if cell in MLP else model.memberships(X).indeterminacy


def measure_cell(measure, cell, *predictors):
    X = fitted(cell)[0]
    expected = medfast_answer(cell, X)

    def check(answer):
        assert_allclose(answer, expected[: len(answer)], atol=1e-3)

    call = predict_singly if cell.endswith("single rows") else lambda predict, X: predict(X)
    measure(*(partial(call, predict, X) for predict in predictors), check=check)


@pytest.mark.parametrize("cell", MLP | IN_RNN)
def test_medfast(measure, cell):
    fitted(cell)[2].set_params(n_threads=None)
    measure_cell(measure, cell, partial(medfast_answer, cell))


@pytest.mark.target(1)
@pytest.mark.parametrize("cell", MLP)
def test_sklearn(measure, cell):
    from sklearn.neural_network import MLPClassifier

    X, y, model = fitted(cell)

    def predictor(dtype):
        with warnings.catch_warnings(action="ignore"):
            peer = MLPClassifier(max_iter=1).fit(X, y)
        peer.coefs_ = [layer.astype(dtype) for layer in model.coefs_]
        peer.intercepts_ = [layer.astype(dtype) for layer in model.intercepts_]
        return lambda rows: peer.predict_proba(rows.astype(dtype, copy=False))

    measure_cell(measure, cell, *map(predictor, DTYPES))


@pytest.mark.target(1)
@pytest.mark.parametrize("cell", IN_RNN)
def test_numpy(measure, cell):
    model = fitted(cell)[2]
    arrays = [each for layer in zip(model.coefs_, model.intercepts_, strict=True) for each in layer]
    nets = [[each[index].astype(np.float32) for each in arrays] for index in np.ndindex(2, 4)]

    def output(rows, weights, biases, last_weights, last_biases):
        a, b = np.hsplit(1 / (1 + np.exp(-(rows @ weights + biases))), 2)
        return 1 / (1 + np.exp(-(2 * np.abs(a - b) / (a + b) @ last_weights + last_biases)))

    def indeterminacy(rows):
        rows = rows.astype(np.float32)
        outputs = [output(rows, *net) for net in nets]
        return 1 - np.abs(sum(outputs[:4]) - sum(outputs[4:])) / 4

    measure_cell(measure, cell, indeterminacy)
