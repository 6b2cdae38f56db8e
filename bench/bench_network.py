"""Networks, fit.

The MLP runs beside scikit-learn's, and the rough nets, without bins, beside the same training in
NumPy. `our_mlp` is the same epochs with ordinary neurons, once for each net, and the rough nets
should take at most 2.5 times as long. In the `default` cells each model has its own default
settings, which for IN-RNN are eight nets with bins.
"""

import warnings
from functools import partial

import numpy as np
import pytest
from sklearn.model_selection import StratifiedKFold
from sklearn.preprocessing import scale

from bench.data import ctg, synthetic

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


def measure_fits(measure, cell, make, dtypes, n_repeats=1):
    """Time the fits of make(**options), which must all do better than guessing."""

    def fit(X, y, folds, options):
        return [
            (make(**options).fit(X[train], y[train]), X[test], y[test])
            for train, test in folds * n_repeats
        ]

    def check(fitted):
        for model, X, y in fitted:
            assert (model.predict(X) == y).mean() > np.bincount(y).max() / len(y) + 0.05

    measure(*(partial(fit, *task(cell, dtype)) for dtype in dtypes), check=check)


@pytest.mark.parametrize("cell", [*MLP, *ROUGH, *DEFAULT])
def test_medfast(measure, cell):
    import medfast

    plain = {"n_bins": None, "standardize": False, "dropout": 0, "l1_ratio": 0}
    makers = {
        "mlp": medfast.MLPClassifier,
        "rough": partial(medfast.RoughNetClassifier, **plain),
        "in": partial(medfast.NeutrosophicRoughNetClassifier, n_pairs=1, **plain),
    }
    make = getattr(medfast, DEFAULT[cell][0]) if cell in DEFAULT else makers[cell.split("-")[0]]
    measure_fits(measure, cell, make, [np.float64])


@pytest.mark.parametrize(
    "cell",
    [
        pytest.param("mlp-ctg", marks=pytest.mark.target(10)),
        pytest.param("mlp-100k", marks=pytest.mark.target(5)),
    ],
)
def test_sklearn(measure, cell):
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.neural_network import MLPClassifier

    warnings.simplefilter("ignore", ConvergenceWarning)
    make = partial(MLPClassifier, n_iter_no_change=1000)
    measure_fits(measure, cell, make, [np.float32, np.float64])


@pytest.mark.target(10)
@pytest.mark.parametrize("cell", ROUGH)
def test_numpy(measure, cell):
    from tests.reference.network import RoughNets

    measure_fits(measure, cell, partial(RoughNets, n_nets=ROUGH[cell][-1]), [np.float32])


@pytest.mark.context
@pytest.mark.parametrize("cell", ROUGH | DEFAULT)
def test_our_mlp(measure, cell):
    import medfast

    measure_fits(measure, cell, medfast.MLPClassifier, [np.float64], (ROUGH | DEFAULT)[cell][-1])
