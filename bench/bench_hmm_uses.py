"""Posteriors, sampling and classifying with HMMs.

A classifier is fitted and predicts 100 sequences or rows. Its peer is one hmmlearn model per class,
and both run ten iterations with four states. On a table, the peer's sequences are the ten columns
with the best F, cut at their medians.
"""

import numpy as np
import pytest
from sklearn.feature_selection import SelectKBest

import medfast
from bench.bench_hmm import build, problem, random_parameters
from bench.data import SEED

N_STATES, N_ITERATIONS, N_ASKED = 4, 10, 100
KINDS = ("categorical", "gaussian")
SEQUENCES = {
    "100x10, 2 classes": (100, 10, 2),
    "1000x20, 3 classes": (1000, 20, 3),
    "1000x20, 20 classes": (1000, 20, 20),
}
TABLES = {
    "100x21": (100, 21, 3),
    "1000x21": (1000, 21, 3),
    "10000x21": (10_000, 21, 3),
    "600x5000": (600, 5000, 3),
    "1000x21, 20 classes": (1000, 21, 20),
}


def posteriors(library, kind, shape):
    X, lengths, start = problem(kind, shape)
    model = build(library, kind, start, implementation="scaling")
    expected = build(medfast, kind, start, implementation="log").predict_proba(X, lengths)
    return (
        lambda: model.predict_proba(X, lengths),
        lambda found: np.testing.assert_allclose(found, expected, atol=1e-8),
    )


def sample(library, kind, n_steps):
    model = build(library, kind, random_parameters(kind, N_STATES, 0))

    def check(states):
        shares = np.bincount(states, minlength=N_STATES) / n_steps
        np.testing.assert_allclose(shares, model.get_stationary_distribution(), atol=0.1)

    return lambda: model.sample(n_steps, random_state=0)[1], check


def one_model_per_class(library, kind, sequences, y):
    """The classes of the first sequences."""
    options = {
        "n_iter": N_ITERATIONS,
        "tol": -np.inf,
        "implementation": "scaling",
        "random_state": 0,
    }
    if kind == "categorical":
        options |= {"n_features": sequences.max() + 1, "emissionprob_prior": 1.05}
    make = library.CategoricalHMM if kind == "categorical" else library.GaussianHMM
    classes, sizes = np.unique(y, return_counts=True)
    scores = []
    for label, size in zip(classes, sizes, strict=True):
        model = make(N_STATES, **options)
        model.fit(np.concatenate(sequences[y == label]), np.full(size, sequences.shape[1]))
        scores.append([model.score(one) + np.log(size) for one in sequences[:N_ASKED]])
    return classes[np.argmax(scores, axis=0)]


def better_than_chance(y):
    def check(predicted):
        assert (predicted == y[:N_ASKED]).mean() > 1 / len(np.unique(y))

    return check


def classify_sequences(library, kind, shape):
    n_sequences, length, n_classes = shape
    sources = [build(medfast, kind, random_parameters(kind, N_STATES, k)) for k in range(n_classes)]
    y = np.arange(n_sequences) % n_classes
    listed = [sources[label].sample(length, random_state=row)[0] for row, label in enumerate(y)]
    model = medfast.HMMClassifier(
        N_STATES, n_iter=N_ITERATIONS, tol=-np.inf, n_init=1, random_state=0
    )

    def run():
        if library is medfast:
            return model.fit(listed, y).predict(listed[:N_ASKED])
        return one_model_per_class(library, kind, np.array(listed), y)

    return run, better_than_chance(y)


def classify_table(library, kind, shape):
    n_rows, n_columns, n_classes = shape
    rng, y = np.random.default_rng(SEED), np.arange(n_rows) % n_classes
    X = rng.normal(size=(n_rows, n_columns)) + 2 * rng.normal(size=(n_classes, n_columns))[y]
    model = medfast.FisherHMMClassifier(10, N_STATES, n_iter=N_ITERATIONS, n_init=1, random_state=0)

    def run():
        if library is medfast:
            return model.fit(X, y).predict(X[:N_ASKED])
        best = SelectKBest(k=10).fit_transform(X, y)
        symbols = 2 * np.arange(10) + (best > np.median(best, axis=0))
        return one_model_per_class(library, kind, symbols[..., None], y)

    return run, better_than_chance(y)


CELLS = {
    **{
        f"posteriors {kind} {shape[0]}x{shape[1]} states {shape[2]}": (posteriors, kind, shape)
        for kind in KINDS
        for shape in [(600, 5, 4), (1, 200_000, 4)]
    },
    **{f"sample {kind} 2000 steps": (sample, kind, 2000) for kind in KINDS},
    **{
        f"HMMClassifier {kind} {name}": (classify_sequences, kind, shape)
        for kind in KINDS
        for name, shape in SEQUENCES.items()
    },
    **{
        f"FisherHMMClassifier {name}": (classify_table, "categorical", shape)
        for name, shape in TABLES.items()
    },
}
pytestmark = [pytest.mark.target(1), pytest.mark.parametrize("cell", CELLS)]


def measure_cell(measure, library, cell):
    task, kind, size = CELLS[cell]
    run, check = task(library, kind, size)
    measure(run, check=check)


def test_medfast(measure, cell):
    measure_cell(measure, medfast, cell)


def test_hmmlearn(measure, cell):
    measure_cell(measure, pytest.importorskip("hmmlearn.hmm"), cell)
