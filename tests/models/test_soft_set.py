import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from numpy.testing import assert_allclose, assert_array_equal

from medfast import SoftSetClassifier
from tests.models.test_bayes import table
from tests.reference import rules as reference


@pytest.mark.parametrize("weights", ["evidence", "count"])
@pytest.mark.parametrize("missing", [0, 0.2])
def test_matches_the_reference(weights, missing):
    X, y = table(300, missing=missing)
    new = np.r_[X, 2 * table(100, seed=1)[0]]
    values = SoftSetClassifier(weights).fit(X, y).choice_values(new)
    assert_allclose(values, reference.choice_values(X, y, new, weights), atol=1e-6)


def test_a_constant_column_leaves_the_priors():
    X, y = np.ones((4, 1)), [0, 1, 1, 1]
    assert_allclose(SoftSetClassifier().fit(X, y).predict_proba([[1], [3]]), [[0.25, 0.75]] * 2)
    assert SoftSetClassifier("count").fit(X, y).predict([[1]]) == 1


def test_a_narrow_class_inside_a_wide_one_is_found():
    X = np.r_[np.linspace(-1, 1, 40), np.linspace(-20, 20, 60)][:, None]
    model = SoftSetClassifier().fit(X, ["narrow"] * 40 + ["wide"] * 60)
    assert model.predict([[0], [9]]).tolist() == ["narrow", "wide"]


def test_units_and_threads_do_not_matter():
    X, y = table(5000)
    expected = SoftSetClassifier(n_threads=1).fit(X, y).predict_proba(X)
    assert_array_equal(
        SoftSetClassifier(n_threads=3).fit(X * 1e9, y).predict_proba(X * 1e9), expected
    )


@given(arrays(float, (7, 2), elements=st.floats(allow_infinity=False)))
def test_probabilities_always_sum_to_one(X):
    model = SoftSetClassifier().fit(X, [0, 0, 0, 0, 1, 1, 2])
    assert_allclose(model.predict_proba(np.r_[X, -X]).sum(axis=1), 1)


def test_the_table_can_be_read():
    X = pd.DataFrame({"age": [1, 2, 3, 7, 8, 9]})
    conditions = SoftSetClassifier().fit(X, list("aaabbb")).table_
    assert list(conditions) == ["low", "high", "share_a", "share_b"]
    assert conditions.loc["age", "b", "fences"].tolist() == [6, 10, 0.125, 0.875]
    assert conditions.loc["age", "a", "quartiles"].tolist()[:2] == [1.5, 2.5]


@pytest.mark.parametrize("name", ["low_", "high_", "memberships_"])
def test_damaged_state_is_refused(name):
    X, y = table(50)
    model = SoftSetClassifier().fit(X, y)
    setattr(model, name, getattr(model, name)[1:])
    with pytest.raises(ValueError, match="do not fit"):
        model.predict(X)


def test_prediction_follows_a_change_of_weights_or_memberships():
    X, y = table(300)
    model = SoftSetClassifier().fit(X, y).set_params(weights="count")
    assert_array_equal(
        model.predict_proba(X), SoftSetClassifier("count").fit(X, y).predict_proba(X)
    )
    model.set_params(weights="evidence").predict(X)
    model.memberships_ = np.full_like(model.memberships_, 0.5)
    assert_allclose(model.predict_proba(X[:1])[0], model.class_prior_)
