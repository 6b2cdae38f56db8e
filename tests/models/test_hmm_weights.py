"""A sequence counts as often as its weight."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone

from medfast import CategoricalHMM, HMMClassifier
from medfast.models.hmm.markov_chain import HiddenMarkovModel

KINDS = ["categorical", "diag", "spherical", "full", "tied"]
each_kind = pytest.mark.parametrize("kind", KINDS)


def problem(kind):
    """A model, 30 short sequences with gaps, and three classes. One dimension is constant."""
    rng, y = np.random.default_rng(0), np.arange(30) % 3
    X = []
    for label in y:
        states = (rng.random(rng.integers(4, 12)) < 0.2 + 0.3 * label).cumsum() % 2
        if kind == "categorical":
            steps, missing = states + rng.integers(3, size=len(states)), -1
        else:
            steps, missing = 2.0 * states[:, None] + rng.normal(size=(len(states), 3)), np.nan
            steps[:, 2] = 0.1
        X.append(np.where(rng.random(steps.shape) < 0.1, missing, steps))
    covariance_type = "diag" if kind == "categorical" else kind
    return HMMClassifier(covariance_type=covariance_type, n_iter=15, random_state=0), X, y


@each_kind
def test_whole_weights_are_repeated_sequences(kind, monkeypatch):
    model, X, y = problem(kind)
    if kind != "categorical":  # whose starts do not depend on the steps
        draw, steps = HiddenMarkovModel._starts, np.random.default_rng(0).normal(size=(50, 3))

        def same_starts(self, *given):
            return draw(self, *(given if self.n_components == 1 else (steps, np.array([50]), 3)))

        monkeypatch.setattr(HiddenMarkovModel, "_starts", same_starts)
    counts = np.random.default_rng(1).integers(4, size=len(y))
    copies = np.arange(len(y)).repeat(counts)
    found = clone(model).fit(X, y, counts).predict_proba(X)
    repeated = clone(model).fit([X[index] for index in copies], y[copies])
    assert_allclose(found, repeated.predict_proba(X), atol=1e-8)
    assert np.abs(found - model.fit(X, y).predict_proba(X)).max() > 0.01


def test_smoothing_centres_on_the_mean_of_all_steps():
    X, y = np.random.default_rng(0).exponential(size=(40, 100, 2)), np.arange(40) % 2
    model = HMMClassifier(1, smoothing=1e12, n_iter=1, random_state=0).fit(X, y)
    assert_allclose(model.models_[0].means_[0], X.mean(axis=(0, 1)), rtol=1e-6)


@each_kind
def test_a_sequence_without_weight_is_no_sequence(kind):
    model, X, y = problem(kind)
    weights = np.random.default_rng(0).uniform(0.1, 3, len(y))
    spoilt = clone(model).fit([X[0] + 1000, *X], [0, *y], [0, *weights])
    assert_array_equal(spoilt.predict_proba(X), model.fit(X, y, weights).predict_proba(X))


@each_kind
@pytest.mark.parametrize("priors", [None, "uniform"])
def test_a_class_without_weight_is_never_predicted(kind, priors):
    model, X, y = problem(kind)
    found = model.set_params(priors=priors).fit(X, y, y != 2).predict_proba(X)
    others = model.fit([X[index] for index in np.flatnonzero(y != 2)], y[y != 2])
    assert_array_equal(found[:, 2], 0)
    assert_allclose(found[:, :2], others.predict_proba(X), atol=1e-12)


@each_kind
def test_weights_that_sum_to_one_still_stand_for_all_the_sequences(kind):
    model, X, y = problem(kind)
    found = clone(model).fit(X, y, np.full(30, 1 / 30)).predict_proba(X)
    assert_allclose(found, model.fit(X, y).predict_proba(X), atol=1e-8)


@each_kind
def test_weights_far_apart_give_probabilities(kind):
    model, X, y = problem(kind)
    weights = np.r_[5e-324, 1e14, 1e-300, np.ones(27)]
    assert_allclose(model.fit(X, y, weights).predict_proba(X).sum(axis=1), 1)


@pytest.mark.parametrize("implementation", ["scaling", "log"])
def test_real_repeats_weigh_the_counts(implementation):
    model = CategoricalHMM(implementation=implementation, random_state=0)
    model.fit([0, 0, 1], [2, 1], repeats=[0.25, 1.5])
    assert_allclose(model.emissionprob_, [[0.25, 0.75]])


@pytest.mark.parametrize("bad", [[-1], [np.nan], [np.inf], [1e16], [1, 1]])
def test_bad_weights_are_named(bad):
    model, X, y = problem("categorical")
    with pytest.raises(ValueError, match="sample_weight"):
        model.fit(X, y, np.r_[np.ones(29), bad])
    with pytest.raises(ValueError, match="repeats"):
        CategoricalHMM().fit([0, 1], repeats=bad)
