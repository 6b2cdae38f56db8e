"""Other shapes.

Fit + predict on tables that no kernel was tuned to. Where scikit-learn lacks the method, the peer
is its quickest model of that kind: `CategoricalNB` on quantile bins for kernel Bayes and the soft
set, and a tree five levels deep for the decision table. `baseline` is medfast without AVX.
"""

import warnings
from functools import partial

import numpy as np
import pytest
from sklearn import naive_bayes, neighbors, neural_network, svm, tree
from sklearn.compose import make_column_transformer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import KBinsDiscretizer, OrdinalEncoder
from threadpoolctl import threadpool_limits

import medfast
from bench import shapes

NET = {"batch_size": 200, "max_iter": 3, "learning_rate_init": 0.01, "random_state": 0}


def ours(name, **options):
    """Looked up late, so that `test_baseline` comes before the core loads."""
    return lambda **more: getattr(medfast, name)(**options, **more)


def binned_bayes():
    return make_pipeline(KBinsDiscretizer(encode="ordinal"), naive_bayes.CategoricalNB())


# Ours, the peer, the usual number of rows, and the most that the peer fits in a few seconds.
FAMILIES = {
    "knn": (ours("KNNClassifier"), neighbors.KNeighborsClassifier, 5_000, 1_000_000),
    "bayes": (ours("NaiveBayesClassifier"), naive_bayes.GaussianNB, 20_000, 1_000_000),
    "kernel bayes": (
        ours("NaiveBayesClassifier", density="kernel"),
        binned_bayes,
        20_000,
        1_000_000,
    ),
    "soft set": (ours("SoftSetClassifier"), binned_bayes, 20_000, 1_000_000),
    "decision table": (
        ours("DecisionTableClassifier"),
        partial(tree.DecisionTreeClassifier, max_depth=5),
        5_000,
        200_000,
    ),
    "tree": (ours("DecisionTreeClassifier"), tree.DecisionTreeClassifier, 5_000, 50_000),
    "mlp": (
        ours("MLPClassifier", **NET),
        partial(neural_network.MLPClassifier, **NET),
        5_000,
        1_000_000,
    ),
    "svm": (ours("SVMClassifier"), svm.SVC, 2_000, 20_000),
}
# "Most rows" takes the place of ten times the usual.
SHAPES = [name.replace("10x", "most") for name in (*shapes.SHAPES, *shapes.KINDS)]
SHAPES += ["text columns", "one thread"]
# Only these take text as it is.
TEXT_FAMILIES = ("bayes", "decision table", "tree")
CELLS = {
    f"{family}, {shape}": (family, shape)
    for family in FAMILIES
    for shape in SHAPES
    if shape != "text columns" or family in TEXT_FAMILIES
}
cells = pytest.mark.parametrize("cell", CELLS)


def measure_cell(benchmark, cell, model):
    """Fit all rows and predict up to 1,000 of them; for single rows, only predict."""
    family, shape = CELLS[cell]
    usual, most = FAMILIES[family][2:]
    X, y = shapes.shaped(shape, most if shape == "most rows" else usual)
    warnings.simplefilter("ignore", UserWarning)  # few epochs, and batches larger than the table
    model.fit(X[:100], np.arange(100) % 2).predict(X[:100])  # pays for imports and thread pools

    def whole():
        return model.fit(X, y).predict(X[:1000])

    if shape == "200 single rows":
        model.fit(X, y)
    benchmark.extra_info.update(target=1, peer=True)
    predicted = benchmark.pedantic(
        partial(shapes.predict_singly, model.predict, X) if shape == "200 single rows" else whole,
        rounds=1 if shape == "most rows" else 3,
    )
    # Better than guessing every class equally often.
    assert (predicted == y[: len(predicted)]).mean() > 1 / len(np.unique(y))


@cells
def test_medfast(benchmark, cell):
    family, shape = CELLS[cell]
    n_threads = 1 if shape == "one thread" else None
    measure_cell(benchmark, cell, FAMILIES[family][0](n_threads=n_threads))


@pytest.mark.parametrize("cell", [cell for cell in CELLS if cell.endswith("usual")])
@pytest.mark.usefixtures("baseline")
def test_baseline(benchmark, cell):
    measure_cell(benchmark, cell, FAMILIES[CELLS[cell][0]][0]())
    benchmark.extra_info["peer"] = False


@cells
def test_sklearn(benchmark, cell):
    family, shape = CELLS[cell]
    model = FAMILIES[family][1]()
    if shape == "text columns":
        encoder = OrdinalEncoder(), list(range(0, 21, 3))
        model = make_pipeline(make_column_transformer(encoder, remainder="passthrough"), model)
    with threadpool_limits(1 if shape == "one thread" else None):
        measure_cell(benchmark, cell, model)
