from functools import cache, partial

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.model_selection import StratifiedKFold
from sklearn.neural_network import MLPClassifier
from sklearn.preprocessing import scale

import medfast
from bench.data import VARIANTS, ctg, synthetic, variant
from bench.support import predict_singly
from tests.reference.network import RoughNets

DTYPES = np.float32, np.float64
UNITS, RATE, ALPHA = 64, 0.001, 1e-4
# Table, batch size, epochs.
MLP = {
    "mlp-ctg": (ctg, 32, 100),
    "mlp-100k": (partial(synthetic, 100_000, 21), 200, 5),
}
# Table, batch size, epochs, folds, nets.
ROUGH = {
    "rough-ctg-5-fold": (ctg, 32, 20, 5, 1),
    "in-rnn-ctg-5-fold": (ctg, 32, 20, 5, 2),
    "rough-100k": (partial(synthetic, 100_000, 21), 200, 5, 1, 1),
    "in-rnn-100k": (partial(synthetic, 100_000, 21), 200, 5, 1, 2),
}

# Model, table, nets.
DEFAULT = {
    f"default-{name}-{size}": (model, load, n_nets)
    for name, model, n_nets in (
        ("rough", "RoughNetClassifier", 1),
        ("in-rnn", "NeutrosophicRoughNetClassifier", 8),
    )
    for size, load in (("ctg", ctg), ("100k", partial(synthetic, 100_000, 21)))
}


def task(cell, dtype=np.float64):
    """The scaled rows, the labels, the (training, test) parts, and the options."""
    if cell in DEFAULT:
        X, y = DEFAULT[cell][1]()
        return scale(X), y, [(slice(None), slice(2000))], {"random_state": 0}
    load, batch_size, n_epochs, n_folds, *_ = (*(MLP | ROUGH)[cell], 1)
    X, y = load()
    X = scale(X).astype(dtype)
    splitter = StratifiedKFold(max(n_folds, 2), shuffle=True, random_state=0)
    folds = list(splitter.split(X, y)) if n_folds > 1 else [(slice(None), slice(2000))]
    options = {
        "hidden_layer_sizes": (UNITS,),
        "batch_size": batch_size,
        "max_iter": n_epochs,
        "learning_rate": "constant",
        "learning_rate_init": RATE,
        "alpha": ALPHA,
        "random_state": 0,
    }
    return X, y, folds, options


def measure_fits(measure, cell, make, dtypes, n_repeats=1, target=2):
    """Time the fits of make(**options), which must all do better than guessing."""

    def fit(X, y, folds, options):
        return [
            (make(**options).fit(X[train], y[train]), X[test], y[test])
            for train, test in folds * n_repeats
        ]

    def check(fitted):
        for model, X, y in fitted:
            assert (model.predict(X) == y).mean() > np.bincount(y).max() / len(y) + 0.05

    measure(*(partial(fit, *task(cell, dtype)) for dtype in dtypes), check=check, target=target)


class TestFit:
    """Networks, fit.

    The MLP runs beside scikit-learn's, and the rough nets, without bins, beside the same training
    in NumPy. `our_mlp` is the same epochs with ordinary neurons, once for each net, and the rough
    nets should take at most 2.5 times as long. In the `default` cells each model has its own
    default settings, which for IN-RNN are eight nets with bins. The targets are 10× scikit-learn on
    CTG, 5× on 100k rows, and 10× NumPy.
    """

    cells, quick = MLP | ROUGH | DEFAULT, ("mlp-ctg", "rough-ctg-5-fold")

    def test_medfast(self, measure, cell):
        plain = {"n_bins": None, "standardize": False, "dropout": 0, "l1_ratio": 0}
        makers = {
            "mlp": medfast.MLPClassifier,
            "rough": partial(medfast.RoughNetClassifier, **plain),
            "in": partial(medfast.NeutrosophicRoughNetClassifier, n_pairs=1, **plain),
        }
        make = getattr(medfast, DEFAULT[cell][0]) if cell in DEFAULT else makers[cell.split("-")[0]]
        measure_fits(measure, cell, make, [np.float64])

    def test_sklearn(self, measure, cell):
        if cell not in MLP:
            pytest.skip("it has no rough neurons")
        make = partial(MLPClassifier, n_iter_no_change=1000)
        measure_fits(measure, cell, make, DTYPES, target=10 if cell == "mlp-ctg" else 5)

    def test_numpy(self, measure, cell):
        if cell not in ROUGH:
            pytest.skip("it has plain rough nets only")
        make = partial(RoughNets, n_nets=ROUGH[cell][-1])
        measure_fits(measure, cell, make, [np.float32], target=10)

    def test_our_mlp(self, measure, cell):
        if cell in MLP:
            pytest.skip("it is the first column")
        n_nets = (ROUGH | DEFAULT)[cell][-1]
        measure_fits(measure, cell, medfast.MLPClassifier, [np.float64], n_nets, target=None)


PROBABILITIES, MEMBERSHIPS = (
    {f"{name}, {shape}": shape for shape in VARIANTS if shape != "rare class"}
    for name in ("mlp", "memberships")
)


@cache
def fitted(cell):
    """The rows, their labels and a model on one thread, which leaves no pool beside a peer's."""
    X, y = variant((PROBABILITIES | MEMBERSHIPS)[cell], 2000)
    make = (
        medfast.MLPClassifier
        if cell in PROBABILITIES
        else partial(medfast.NeutrosophicRoughNetClassifier, n_bins=None, standardize=False)
    )
    return X, y, make(max_iter=1, random_state=0, n_threads=1).fit(X, y)


def medfast_answer(cell, X):
    model = fitted(cell)[2]
    return model.predict_proba(X) if cell in PROBABILITIES else model.memberships(X).indeterminacy


def measure_cell(measure, cell, *predictors):
    X = fitted(cell)[0]
    expected = medfast_answer(cell, X)

    def check(answer):
        assert_allclose(answer, expected[: len(answer)], atol=1e-3)

    call = predict_singly if cell.endswith("single rows") else lambda predict, X: predict(X)
    measure(*(partial(call, predict, X) for predict in predictors), check=check, target=1)


class TestPredict:
    """Networks, prediction.

    `predict_proba` of an MLP with 100 neurons, and `memberships` of IN-RNN's eight nets without
    bins. The peers get the same weights, in float32 where that is quicker; medfast computes in
    float64. A table has 2,000 rows, 21 columns and 3 classes, unless its name says otherwise. It
    must not be slower.
    """

    cells = PROBABILITIES | MEMBERSHIPS

    def test_medfast(self, measure, cell):
        fitted(cell)[2].set_params(n_threads=None)
        measure_cell(measure, cell, partial(medfast_answer, cell))

    def test_sklearn(self, measure, cell):
        if cell in MEMBERSHIPS:
            pytest.skip("it has no rough neurons")
        X, y, model = fitted(cell)

        def predictor(dtype):
            net = MLPClassifier(max_iter=1).fit(X, y)
            net.coefs_ = [layer.astype(dtype) for layer in model.coefs_]
            net.intercepts_ = [layer.astype(dtype) for layer in model.intercepts_]
            return lambda rows: net.predict_proba(rows.astype(dtype, copy=False))

        measure_cell(measure, cell, *map(predictor, DTYPES))

    def test_numpy(self, measure, cell):
        if cell in PROBABILITIES:
            pytest.skip("scikit-learn is NumPy here")
        model = fitted(cell)[2]
        arrays = [
            each for layer in zip(model.coefs_, model.intercepts_, strict=True) for each in layer
        ]
        nets = [[each[index].astype(np.float32) for each in arrays] for index in np.ndindex(2, 4)]

        def output(rows, weights, biases, last_weights, last_biases):
            a, b = np.hsplit(1 / (1 + np.exp(-(rows @ weights + biases))), 2)
            return 1 / (1 + np.exp(-(2 * np.abs(a - b) / (a + b) @ last_weights + last_biases)))

        def indeterminacy(rows):
            rows = rows.astype(np.float32)
            outputs = [output(rows, *net) for net in nets]
            return 1 - np.abs(sum(outputs[:4]) - sum(outputs[4:])) / 4

        measure_cell(measure, cell, indeterminacy)
