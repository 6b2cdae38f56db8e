import warnings

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.calibration import calibration_curve
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import roc_auc_score
from sklearn.preprocessing import scale
from sklearn.svm import SVC
from sklearn.utils.estimator_checks import check_estimator

from medfast import SVMClassifier
from medfast.papers import datasets
from tests.models.test_svm import solvers, table
from tests.reference import svm as reference

pytestmark = pytest.mark.filterwarnings("error:The SVM's")


@pytest.mark.parametrize(
    ("options", "offset", "factor"),
    [
        ({"kernel": "linear"}, 1e6, 1),
        ({"kernel": "linear"}, 1e6, 1e6),
        ({"kernel": "poly", "gamma": 1, "max_iter": 10**5}, 1e6, 1e3),
        ({"kernel": "linear", "solver": "pso"}, 1e6, 1e6),
        ({"max_iter": 5}, 0, 1),
    ],
)
def test_says_when_it_did_not_converge(options, offset, factor):
    X, y = table(n_rows=100)
    with pytest.warns(ConvergenceWarning, match="did not converge"):
        model = SVMClassifier(**options).fit(X * factor + offset, y)
    assert not model.converged_
    assert np.isfinite(model.decision_function(X)).all()


def test_whole_weights_are_repeated_rows_and_zero_removes_a_class():
    X, y = table(n_classes=3)
    counts = np.random.default_rng(0).integers(4, size=len(y)) * (y != 1)
    weighted = SVMClassifier(probability=True).fit(X, y, counts)
    repeated = SVMClassifier(probability=True).fit(X.repeat(counts, axis=0), y.repeat(counts))
    assert weighted.classes_.tolist() == [0, 2]
    assert_allclose(weighted.predict_proba(X), repeated.predict_proba(X), atol=1e-12)
    assert np.abs(repeated.dual_coef_).max() <= 1


def test_probabilities_are_calibrated():
    X, y = table(n_rows=4000, n_columns=3)
    model = SVMClassifier(probability=True).fit(X[:1000], y[:1000])
    decisions, is_positive = model.decision_function(X[1000:]), y[1000:] == 1
    assert_allclose(model.sigmoids_[0], reference.platt(decisions, is_positive), atol=0.25)
    observed, predicted = calibration_curve(
        is_positive, model.predict_proba(X[1000:])[:, 1], strategy="quantile"
    )
    assert_allclose(observed, predicted, atol=0.1)


def test_calibration_does_not_trust_the_training_rows():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(200, 30)), np.arange(200) % 2
    model = SVMClassifier(C=100, probability=True).fit(np.tile(X, (3, 1)), np.tile(y, 3))
    probabilities = model.predict_proba(X)[:, 1]
    assert_allclose(probabilities, 0.5, atol=0.15)
    assert roc_auc_score(y, probabilities) == 1  # the ranking is never turned round


def test_a_class_of_one_row_is_calibrated_on_the_training_rows():
    X, y = table(n_rows=30)
    y = np.arange(30) == 0
    model = SVMClassifier(C=10, probability=True).fit(X, y)
    assert_allclose(model.sigmoids_[0], reference.platt(model.decision_function(X), y), atol=1e-3)


@pytest.mark.parametrize("prevalences", [[0.88, 0.12], [0.7, 0.2, 0.1]])
@pytest.mark.parametrize("class_weight", ["balanced", {1: 8}])
def test_class_weight_moves_the_margin_but_not_the_mean_probability(prevalences, class_weight):
    rng = np.random.default_rng(0)
    y = rng.choice(len(prevalences), 800, p=prevalences)
    X = rng.normal(size=(800, 3)) + np.eye(3)[y]
    model = SVMClassifier(probability=True, class_weight=class_weight).fit(X, y)
    assert_allclose(model.predict_proba(X).mean(axis=0), np.bincount(y) / 800, atol=0.02)
    peer = SVC(class_weight=class_weight, break_ties=True).fit(X, y)
    assert_allclose(model.intercept_, peer.intercept_, atol=0.01)
    assert np.mean(model.predict(X) == peer.predict(X)) > 0.99


def test_sample_weights_reach_the_probabilities():
    X, y = table(n_rows=600, n_columns=2)
    weights = np.where(y == 1, 0.25, 1.5)
    risks = SVMClassifier(probability=True).fit(X, y, weights).predict_proba(X)[:, 1]
    assert_allclose(np.average(risks, weights=weights), np.average(y, weights=weights), atol=0.02)


def test_probabilities_only_on_request():
    X, y = table()
    model = SVMClassifier().fit(X, y)
    assert not hasattr(model, "predict_proba")
    with pytest.raises(ValueError, match="without probabilities"):
        model.set_params(probability=True).predict_proba(X)


def test_swarm_is_a_useful_classifier_on_cardiotocograms(paper_data):
    data = datasets.fetal_health(paper_data)
    X, y = scale(data.X), data.y
    model = SVMClassifier(solver="pso", random_state=0).fit(X[::2], y[::2])
    assert model.score(X[1::2], y[1::2]) > 0.89


@pytest.mark.parametrize(
    "options",
    [
        {"C": 0},
        {"C": np.inf},
        {"kernel": "sigmoid"},
        {"gamma": -1},
        {"gamma": "big"},
        {"solver": "sgd"},
        {"tol": 0},
        {"degree": -1},
        {"class_weight": {0: -1}},
        {"inertia": (1, 2, 3), "solver": "pso"},
        {"block_size": 0},
    ],
)
def test_bad_options_are_named(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        SVMClassifier(**options).fit(*table())


@pytest.mark.parametrize(
    "name", ["support_vectors_", "n_support_", "dual_coef_", "intercept_", "sigmoids_"]
)
def test_fitted_arrays_of_the_wrong_shape_are_refused(name):
    X, y = table(n_classes=3)
    model = SVMClassifier(probability=True).fit(X, y)
    setattr(model, name, getattr(model, name)[:-1])
    with pytest.raises(ValueError, match=r"do not match|without probabilities"):
        model.predict(X)


def test_no_steps_leave_a_model_that_still_predicts():
    X, y = table()
    with pytest.warns(ConvergenceWarning):
        model = SVMClassifier(max_iter=0).fit(X, y)
    assert_array_equal(model.decision_function(X), 0)


@solvers
def test_conventions(solver):
    with warnings.catch_warnings(action="ignore"):
        check_estimator(SVMClassifier(solver=solver))
