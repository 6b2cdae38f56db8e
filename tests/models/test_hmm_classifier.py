import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.model_selection import GridSearchCV

from medfast import CategoricalHMM, GaussianHMM, HMMClassifier
from tests.reference.hmm import forward_backward


def courses(kind, n_sequences=60, seed=0):
    """Both classes spend equal time in two states, and differ only in how often they switch."""
    rng = np.random.default_rng(seed)
    y = rng.choice(["calm", "restless"], n_sequences, p=[0.6, 0.4])
    X = []
    for label in y:
        switches = rng.random(rng.integers(30, 50)) < (0.1 if label == "calm" else 0.7)
        states = (rng.integers(2) + switches.cumsum()) % 2
        if kind == "categorical":
            X.append(2 * states + rng.integers(2, size=len(states)))
        else:
            X.append(4.0 * states[:, None] + rng.normal(size=(len(states), 2)))
    return X, y


@pytest.mark.parametrize(
    ("kind", "make"), [("categorical", CategoricalHMM), ("gaussian", GaussianHMM)]
)
def test_classes_that_differ_only_in_order(kind, make):
    model = HMMClassifier(random_state=0).fit(*courses(kind))
    X, y = courses(kind, seed=1)
    assert type(model.models_[0]) is make
    assert model.score(X, y) > 0.95
    scores = [[forward_backward(one, sequence)[0] for one in model.models_] for sequence in X[:4]]
    assert_allclose(model.matching_scores(X[:4]), scores)
    joint = np.exp(scores) * model.class_prior_
    assert_allclose(model.predict_proba(X[:4]), joint / joint.sum(axis=1, keepdims=True))


@pytest.mark.parametrize("covariance_type", ["full", "tied"])
def test_classes_that_differ_only_in_correlation(covariance_type):
    rng = np.random.default_rng(0)
    y = np.arange(80) % 2
    X = rng.normal(size=(80, 12, 2))
    X[:, :, 1] = 0.5 * X[:, :, 1] + np.where(y, 1, -1)[:, None] * X[:, :, 0]
    model = HMMClassifier(1, covariance_type=covariance_type, random_state=0).fit(X[:40], y[:40])
    assert model.score(X[40:], y[40:]) == 1


def test_priors_decide_when_nothing_is_observed():
    X, y = [[0, 1], [1], [1, 1], [0]], [0, 1, 1, 1]
    assert_allclose(HMMClassifier().fit(X, y).predict_proba([[-1, -1]]), [[0.25, 0.75]])
    assert_allclose(HMMClassifier(priors="uniform").fit(X, y).predict_proba([[np.nan]]), 0.5)


def test_unseen_symbols_score_finitely_inside_the_alphabet():
    X, y = [[0, 0, 0], [3, 3]], ["a", "b"]
    assert np.isfinite(HMMClassifier().fit(X, y).matching_scores([[1, 2], [3, 0]])).all()
    assert np.isfinite(HMMClassifier(n_features=5).fit(X, y).matching_scores([[4]])).all()
    with pytest.raises(ValueError, match="symbol 4 is outside the alphabet"):
        HMMClassifier().fit(X, y).predict([[4]])


@pytest.mark.parametrize("covariance_type", ["diag", "spherical", "full", "tied"])
def test_units_and_constant_dimensions_change_nothing(covariance_type):
    X, y = courses("gaussian", 20)
    short = [sequence[:3] for sequence in X]

    def probabilities(change, later=None):
        model = HMMClassifier(covariance_type=covariance_type, random_state=0).fit(
            list(map(change, X)), y
        )
        return model.predict_proba(list(map(later or change, short)))

    plain = probabilities(np.array)
    assert_allclose(probabilities(lambda values: values * [1e-6, 1e3]), plain, atol=1e-6)
    with_seven, with_eight = (lambda v, c=c: np.insert(v, 2, c, axis=1) for c in (7, 8))
    assert_allclose(probabilities(with_seven, with_eight), plain, atol=1e-6)


def test_arrays_frames_and_lists_agree():
    X, y = courses("categorical", 20)
    array = np.array([sequence[:30] for sequence in X])
    first, *others = (
        HMMClassifier(emission="categorical", random_state=0).fit(form, y).predict_proba(form)
        for form in (array, array.tolist(), array[:, :, None], pd.DataFrame(array), array * 1.0)
    )
    for other in others:
        assert_array_equal(other, first)


def test_ragged_sequences_in_a_grid_search():
    search = GridSearchCV(HMMClassifier(random_state=0), {"n_components": [1, 2]}, cv=2)
    assert search.fit(*courses("gaussian", 30)).best_params_ == {"n_components": 2}


@pytest.mark.parametrize(
    ("X", "options", "message"),
    [
        ([[0], [1], [0]], {}, "3 sequences but 2 labels"),
        ([[0], []], {}, "item 1"),
        ([0, 1], {}, "list of sequences"),
        ([], {}, "no sequences"),
        ([np.ones((2, 2)), np.ones((2, 3))], {}, "only their lengths may differ"),
        ([[0.5], [1]], {"emission": "categorical"}, "must be integers"),
        ([[0.0], [1.0]], {"n_features": 2}, "emission='categorical'"),
        ([[0], [1]], {"covariance_type": "round"}, "covariance_type"),
        ([[0], [1]], {"smoothing": 0}, "smoothing"),
        ([[0], [1]], {"priors": "equal"}, "priors"),
    ],
)
def test_bad_input_is_named(X, options, message):
    with pytest.raises(ValueError, match=message):
        HMMClassifier(**options).fit(X, [0, 1])
