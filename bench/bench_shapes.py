from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
from sklearn import ensemble, linear_model, naive_bayes, neighbors, neural_network, svm, tree
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import KBinsDiscretizer, OrdinalEncoder, SplineTransformer
from threadpoolctl import threadpool_limits

import medfast
from bench.data import KINDS, VARIANTS, variant
from bench.markdown import GRID
from bench.support import predict_singly

NET = {"batch_size": 200, "max_iter": 3, "learning_rate_init": 0.01, "random_state": 0}
FOREST = {"n_estimators": 10, "random_state": 0}
BOOSTING = {"max_iter": 10, "early_stopping": False}


class Family(NamedTuple):
    ours: Callable
    theirs: Callable
    usual_rows: int
    #: The most that the peer fits in a few seconds.
    most_rows: int
    #: Whether ours takes text and missing values as they are.
    takes_any: bool = False
    n_classes: int = 3


def binned_bayes():
    return make_pipeline(KBinsDiscretizer(encode="ordinal"), naive_bayes.CategoricalNB())


def spline_logistic():
    return make_pipeline(SplineTransformer(), linear_model.LogisticRegression())


shallow_tree = partial(tree.DecisionTreeClassifier, max_depth=5)
FAMILIES = {
    "logistic": Family(
        partial(medfast.LogisticClassifier, 1.0), linear_model.LogisticRegression, 20_000, 1_000_000
    ),
    "additive": Family(medfast.AdditiveClassifier, spline_logistic, 5_000, 200_000, True),
    "points": Family(medfast.RiskScoreClassifier, shallow_tree, 5_000, 200_000, True, 2),
    "forest": Family(
        partial(medfast.RandomForestClassifier, **FOREST),
        partial(ensemble.RandomForestClassifier, n_jobs=-1, **FOREST),
        5_000,
        100_000,
        True,
    ),
    "boosting": Family(
        partial(medfast.GradientBoostingClassifier, **BOOSTING),
        partial(ensemble.HistGradientBoostingClassifier, **BOOSTING),
        5_000,
        1_000_000,
        True,
    ),
    "tree": Family(
        medfast.DecisionTreeClassifier, tree.DecisionTreeClassifier, 5_000, 50_000, True
    ),
    "knn": Family(medfast.KNNClassifier, neighbors.KNeighborsClassifier, 5_000, 1_000_000),
    "bayes": Family(medfast.NaiveBayesClassifier, naive_bayes.GaussianNB, 20_000, 1_000_000, True),
    "kernel bayes": Family(
        partial(medfast.NaiveBayesClassifier, density="kernel"), binned_bayes, 20_000, 1_000_000
    ),
    "soft set": Family(medfast.SoftSetClassifier, binned_bayes, 20_000, 1_000_000),
    "decision table": Family(medfast.DecisionTableClassifier, shallow_tree, 5_000, 200_000, True),
    "mlp": Family(
        partial(medfast.MLPClassifier, **NET),
        partial(neural_network.MLPClassifier, **NET),
        5_000,
        200_000,
    ),
    "svm": Family(medfast.SVMClassifier, svm.SVC, 2_000, 10_000),
}
UNTIDY = "many categories", "mostly missing"
SHAPES = [name.replace("10x", "most") for name in (*VARIANTS, *KINDS, *UNTIDY, "one thread")]
CELLS = {
    name + GRID + shape: (family, shape)
    for name, family in FAMILIES.items()
    for shape in SHAPES
    if (family.takes_any or shape not in UNTIDY) and (family.n_classes > 2 or shape != "50 classes")
}


def measure_model(measure, cell, model):
    family, shape = CELLS[cell]
    n_rows = family.most_rows if shape == "most rows" else family.usual_rows
    X, y = variant(shape, n_rows, family.n_classes)

    def check(predicted):  # against guessing every class equally often
        assert (predicted == y[: len(predicted)]).mean() > 1 / len(np.unique(y))

    if shape == "200 single rows":
        run = partial(predict_singly, model.fit(X, y).predict, X)
    else:
        run = lambda: model.fit(X, y).predict(X[:1000])  # noqa: E731
    measure(run, check=check, target=1)


class TestShapes:
    """Other shapes.

    medfast's time to fit a table that no kernel was tuned to and predict 1,000 of its rows, and the
    ratio to scikit-learn, which must not be quicker. The usual table has 21 columns, 3 classes and
    2,000 to 20,000 rows; the most rows are 10,000 to a million. Ensembles have ten trees or rounds.
    Where scikit-learn lacks the method, the peer is a quick model of that kind: splines with one
    fixed penalty for the additive model, `CategoricalNB` on quantile bins for kernel Bayes and the
    soft set, and a tree five levels deep for points and the decision table.
    """

    cells = CELLS

    def test_medfast(self, measure, cell):
        family, shape = CELLS[cell]
        measure_model(measure, cell, family.ours(n_threads=1 if shape == "one thread" else None))

    def test_sklearn(self, measure, cell):
        family, shape = CELLS[cell]
        model = family.theirs()
        if shape == "one thread" and "n_jobs" in model.get_params():
            model.set_params(n_jobs=None)
        if shape == "many categories":
            encoder = OrdinalEncoder(), list(range(0, 21, 3))
            model = make_pipeline(make_column_transformer(encoder, remainder="passthrough"), model)
        if shape == "mostly missing":
            model = make_pipeline(SimpleImputer(), model)
        with threadpool_limits(1 if shape == "one thread" else None):
            measure_model(measure, cell, model)
