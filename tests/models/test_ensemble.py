import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LogisticRegression
from sklearn.svm import SVC

from medfast.models.ensemble import freeze

MODELS = {
    "forest": lambda: RandomForestClassifier(10, random_state=0),
    "best-first": lambda: RandomForestClassifier(
        5, max_leaf_nodes=20, class_weight="balanced", random_state=0
    ),
    "boosting": lambda: HistGradientBoostingClassifier(max_iter=8),
    "logistic": LogisticRegression,
}


def table(n_rows, n_classes, seed=0, missing=0.0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n_rows, 5))
    y = np.array(list("abcd"))[(X[:, :n_classes] + rng.normal(size=(n_rows, n_classes))).argmax(1)]
    X[rng.random(X.shape) < missing] = np.nan
    X[(y == "a") & (rng.random(n_rows) < 5 * missing), 4] = np.nan
    return X, y


def assert_same(model, X):
    assert_allclose(freeze(model).predict_proba(X), model.predict_proba(X), atol=1e-13, rtol=0)


@pytest.mark.parametrize("name", MODELS)
@pytest.mark.parametrize("n_classes", [2, 4])
def test_gives_the_same_answers(name, n_classes):
    model = MODELS[name]().fit(*table(400, n_classes))
    X, _ = table(5000, n_classes, seed=1)
    assert_same(model, X)
    assert_array_equal(freeze(model).predict(X), model.predict(X))


@pytest.mark.parametrize("name", ["forest", "boosting"])
@pytest.mark.parametrize("in_training", [0, 0.1])
def test_missing_values(name, in_training):
    model = MODELS[name]().fit(*table(400, 3, missing=in_training))
    assert_same(model, table(500, 3, seed=1, missing=0.2)[0])


def test_values_that_float32_rounds_across_a_cut():
    X, y = table(60, 2)
    model = MODELS["forest"]().fit(X[:, :1], y)
    cuts = np.concatenate([tree.tree_.threshold for tree in model.estimators_]).astype(np.float32)
    edges = (cuts + np.spacing(cuts).astype(float) * np.arange(-1.5, 2, 0.5)[:, None]).ravel()
    assert_same(model, np.r_[edges, np.nextafter(edges, 9), np.nextafter(edges, -9)][:, None])


def test_boosting_on_categories():
    def frame(seed, n_sites):
        X, y = table(1500, 3, seed, missing=0.03)
        table_ = pd.DataFrame(X, columns=list("vwxyz"))
        table_["w"] = pd.Categorical((table_["w"] * 2).round())
        table_["x"] = pd.Categorical([f"site {n:.0f}" for n in (X[:, 2] * 15).round() % n_sites])
        return table_, y

    model = MODELS["boosting"]().fit(*frame(0, 40))
    assert len(freeze(model).branch_child_) > 0
    assert_same(model, frame(1, 45)[0])


@pytest.mark.parametrize("name", ["forest", "boosting"])
def test_trees_that_never_split(name):
    assert_same(MODELS[name]().fit(np.ones((6, 2)), [0, 1] * 3), np.eye(2))


@pytest.mark.parametrize("name", MODELS)
def test_state_is_plain(name):
    for value in vars(freeze(MODELS[name]().fit(*table(60, 3)))).values():
        assert value is None or type(value) in (np.ndarray, int) or value == []


def test_what_cannot_be_frozen_is_refused():
    X, y = table(60, 2)
    with pytest.raises(TypeError, match="SVC"):
        freeze(SVC().fit(X, y))
    with pytest.raises(NotFittedError):
        freeze(RandomForestClassifier())
    with pytest.raises(ValueError, match="several targets"):
        freeze(MODELS["forest"]().fit(X, np.c_[y, y]))


def test_a_damaged_root_is_refused():
    X, y = table(60, 2)
    frozen = freeze(MODELS["forest"]().fit(X, y))
    frozen.roots_[3] = len(frozen.feature_)
    with pytest.raises(ValueError, match="do not fit"):
        frozen.predict(X)


@pytest.mark.every_isa
@pytest.mark.parametrize("n_classes", [2, 3, 50])
def test_a_frozen_logistic_model_predicts_its_argmax_in_any_batch(n_classes):
    X = np.random.default_rng(0).normal(size=(1500, 7))
    model = LogisticRegression().fit(X, np.arange(1500) % n_classes)
    frozen, rows = freeze(model), np.vstack([X, 1e4 * X])
    shares = frozen.predict_proba(rows)
    assert_allclose(shares, model.predict_proba(rows), atol=1e-11)
    assert_array_equal(frozen.predict_proba(rows[777:778]), shares[777:778])
    assert_array_equal(frozen.predict(rows), shares.argmax(axis=1))
    frozen.intercept_ *= 0  # so that tiny rows have scores that differ by less than rounding
    assert_array_equal(frozen.predict(1e-17 * X), frozen.predict_proba(1e-17 * X).argmax(axis=1))
    with pytest.raises(ValueError, match="NaN"):
        frozen.predict(np.nan * X)
