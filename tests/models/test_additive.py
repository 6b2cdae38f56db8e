import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit

from medfast import AdditiveClassifier, LogisticClassifier
from tests.reference.linear import curve_scores

pytestmark = pytest.mark.filterwarnings("error::sklearn.exceptions.ConvergenceWarning")


def draw(log_odds, seed=1):
    return (np.random.default_rng(seed).random(len(log_odds)) < expit(log_odds)).astype(int)


def shapes(X):
    """A U, a line, a logarithm of a skewed value, and nothing."""
    return np.c_[0.6 * X[:, 0] ** 2, 0.8 * X[:, 1], -0.7 * np.log(X[:, 2]), 0 * X[:, 3]]


def table(n_rows, seed=0):
    X = np.random.default_rng(seed).normal(size=(n_rows, 4))
    X[:, 2] = np.exp(1.5 * X[:, 2])
    return X, draw(shapes(X).sum(axis=1) - 1, seed + 1)


def with_gaps(X):
    return np.where(np.random.default_rng(5).random(X.shape) < 0.1, np.nan, X)


@pytest.mark.every_isa
def test_each_curve_is_close_to_the_true_one():
    X, y = table(8000)
    curves = AdditiveClassifier().fit(X, y).curves_
    for column, truth in enumerate(shapes(X).T):
        knots, values = curves.curve(column)
        fitted = np.interp(X[:, column], knots, values[:, 0])
        assert fitted.mean() == pytest.approx(0, abs=1e-9)
        assert np.abs(fitted - truth + truth.mean()).mean() < 0.07


def test_where_all_is_linear_it_is_nearly_logistic_regression():
    X = np.random.default_rng(0).normal(size=(600, 8))
    truth = X @ np.linspace(-1, 1, 8)
    additive, logistic = (
        np.std(model.fit(X, draw(truth)).decision_function(X) - truth)
        for model in (AdditiveClassifier(), LogisticClassifier())
    )
    assert additive < 1.25 * logistic


@pytest.mark.parametrize("n_classes", [2, 3])
def test_scores_are_the_stated_sum_of_curves(n_classes):
    X, y = table(400)
    y[X[:, 3] > 1] = n_classes - 1
    X = np.c_[with_gaps(X), np.ones(400), np.full(400, np.nan), np.arange(400) % 5]
    model = AdditiveClassifier(categorical_features=[6]).fit(X, y)
    rows = np.vstack([X, X * [1e9, -3, 7, 1, 2, 1, 1], np.full(7, np.nan)])
    expected = curve_scores(model.curves_, rows)
    assert_allclose(model.decision_function(rows).reshape(expected.shape), expected, atol=1e-12)
    assert_allclose(model.predict_proba(X).mean(axis=0), np.bincount(y) / 400, atol=1e-6)


def test_levels_and_gaps_have_their_own_effects():
    rng = np.random.default_rng(0)
    ward = rng.choice(["a", "b", "c"], 6000)
    lactate = np.where(rng.random(6000) < 0.3, np.nan, rng.normal(size=6000))
    y = draw(1.0 * (ward == "b") - 0.5 * (ward == "c") + np.nan_to_num(lactate, nan=-1.5))
    model = AdditiveClassifier().fit(pd.DataFrame({"ward": ward, "lactate": lactate}), y)
    new = pd.DataFrame({"ward": [*"abcza"], "lactate": [0, 0, 0, 0, np.nan]})
    a, b, c, unseen, untested = model.decision_function(new)
    assert_allclose([b - a, c - a, untested - a], [1, -0.5, -1.5], atol=0.2)
    assert unseen == pytest.approx(np.unique(ward, return_counts=True)[1] @ [a, b, c] / 6000)


def test_a_rare_value_and_a_thousand_levels_are_handled():
    rng = np.random.default_rng(0)
    X = np.c_[np.arange(20_000) < 20, rng.integers(1000, size=20_000)]
    model = AdditiveClassifier(categorical_features=[1]).fit(X, draw(5.0 * X[:, 0] - 2))
    assert np.diff(model.curves_.curve(0)[1].ravel()) > 2
    assert model.curves_.curve(1)[1].std() < 0.05


@pytest.mark.every_isa
def test_a_design_too_large_to_keep_gives_the_fit_of_its_weighted_rows():
    X, y = table(500)
    X = with_gaps(np.c_[X, np.arange(500) % 120, np.ones(500)])
    model = AdditiveClassifier(categorical_features=[4])
    weighted = model.fit(X, y, np.full(500, 130)).decision_function(X)
    repeated = model.fit(np.tile(X, (130, 1)), np.tile(y, 130)).decision_function(X)
    assert_allclose(repeated, weighted, atol=1e-6)


def test_the_fit_depends_on_no_row_order_unit_or_thread_count():
    X, y = table(3000)
    X = with_gaps(X)
    expected = AdditiveClassifier(n_threads=1).fit(X, y).predict_proba(X)
    assert_array_equal(AdditiveClassifier(n_threads=3).fit(X, y).predict_proba(X), expected)
    order, moved = (
        np.random.default_rng(2).permutation(3000),
        X * [1e-200, 1e200, 3, 1] + [0, 0, 9, 0],
    )
    model = AdditiveClassifier().fit(moved[order], y[order])
    assert_allclose(model.predict_proba(moved), expected, atol=1e-9)


def test_one_wild_value_is_just_the_largest():
    X, y = table(300)
    wild = X.copy()
    wild[X[:, 1].argmax(), 1] = 1e30
    fits = (AdditiveClassifier().fit(rows, y).predict_proba(rows) for rows in (X, wild))
    assert_allclose(*fits)


def test_repeated_patients_are_not_learnt_by_heart():
    patients = np.repeat(np.arange(60), 8)
    X, y = np.random.default_rng(0).normal(size=(60, 6))[patients], patients % 2
    assert AdditiveClassifier().fit(X, y).decision_function(X).std() > 2
    assert AdditiveClassifier().fit(X, y, groups=patients).decision_function(X).std() < 0.6


def test_visits_that_repeat_a_long_table_give_the_fit_of_one_visit_each():
    X, y = table(3000)
    patients = np.arange(3000).repeat(8)
    once = AdditiveClassifier().fit(X, y).decision_function(X)
    model = AdditiveClassifier().fit(X[patients], y[patients], groups=patients)
    assert_allclose(model.decision_function(X), once, atol=2e-3)


@pytest.mark.parametrize(("n_columns", "n_classes"), [(600, 2), (12, 40)])
def test_a_model_too_large_for_a_hessian_still_finds_the_signal(n_columns, n_classes):
    rng = np.random.default_rng(0)
    y = np.arange(400) % n_classes
    X = rng.normal(size=(400, n_columns))
    X[:, :12] += 2 * rng.normal(size=(n_classes, 12))[y]
    assert AdditiveClassifier().fit(X[:200], y[:200]).score(X[200:], y[200:]) > 0.85


def test_separated_classes_and_a_class_of_one_row_give_finite_answers():
    X, y = np.arange(41.0)[:, None], np.arange(41) // 20
    model = AdditiveClassifier().fit(X, y)
    assert np.isfinite(model.predict_log_proba(X)).all()
    assert_array_equal(model.predict(X[:38]), y[:38])
