import itertools

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import load_wine
from sklearn.model_selection import cross_val_score
from sklearn.naive_bayes import BernoulliNB

from medfast import CategoricalHMM, FisherHMMClassifier, FisherSelector
from tests.reference.fisher import wilks_lambda
from tests.reference.hmm import forward_backward


def findings(n_rows=400, n_columns=6, seed=0):
    """Yes-or-no columns that are independent within each of three classes."""
    rng = np.random.default_rng(seed)
    y = rng.choice(3, n_rows, p=[0.5, 0.3, 0.2])
    return (rng.random((n_rows, n_columns)) < rng.uniform(0.1, 0.9, (3, n_columns))[y]) * 1.0, y


@pytest.fixture
def patients():
    table = pd.DataFrame(
        {
            "age": [30, 40, 50, 60, np.nan, 70],
            "sex": ["F", "M", "F", "M", "M", None],
            "pain": pd.Categorical(["a", "b", "c", "c", "a", "c"]),
        }
    )
    return table, ["no", "no", "yes", "yes", "no", "yes"]


@pytest.mark.parametrize("n_components", [None, 3, [2, 5]])
def test_steps_are_the_selected_indicators(n_components):
    X, y = findings()
    model = FisherHMMClassifier(4, n_components, random_state=0).fit(X, y)
    assert_array_equal(model.ranking_, FisherSelector(4).fit(X, y).ranking_)
    sequences = model.sequences(X)
    assert_array_equal(sequences, X[:, model.ranking_] + [0, 2, 4, 6])
    scores = [[forward_backward(one, steps)[0] for one in model.models_] for steps in sequences[:9]]
    assert_allclose(model.matching_scores(X)[:9], scores)


@pytest.mark.parametrize("n_columns", [6, 20])
def test_independent_findings_give_naive_bayes(n_columns):
    X, y = findings(n_columns=n_columns)
    model = FisherHMMClassifier(n_columns, n_init=1, random_state=0).fit(X, y)
    assert_allclose(model.predict_proba(X), BernoulliNB(alpha=0.1).fit(X, y).predict_proba(X))


def test_hidden_states_learn_that_findings_go_together():
    X, y = findings(600, 3)
    X[y == 0, 1] = X[y == 0, 2] = X[y == 0, 0]
    model = FisherHMMClassifier(3, random_state=0).fit(X, y)
    assert [one.n_components for one in model.models_] == [6, 3, 3]
    every_pattern = np.array(list(itertools.product([0, 1], repeat=3)))
    likelihoods = np.exp(model.matching_scores(every_pattern))
    assert_allclose(likelihoods.sum(axis=0), 1)
    assert likelihoods[[0, -1], 0].sum() > 0.98


@pytest.mark.every_isa
@pytest.mark.parametrize(("n_columns", "width"), [(1, 1), (6, 2), (13, 3)])
def test_a_layered_model_is_baum_welchs_on_the_full_matrices(n_columns, width):
    rng = np.random.default_rng(1)
    y, kinds = np.arange(3000) % 2, rng.integers(width, size=3000)
    chances = np.where((np.arange(n_columns) + kinds[:, None]) % width == 0, 0.9, 0.1)
    X = np.where(rng.random(chances.shape) < 0.05, np.nan, rng.random(chances.shape) < chances)
    model = FisherHMMClassifier(n_columns, random_state=3).fit(X, y)
    layered, sequences = model.models_[0], model.sequences(X[y == 0])
    assert layered.n_components == width * n_columns

    steps = np.arange(n_columns).repeat(width)
    own_symbols = steps[:, None] == np.arange(2 * n_columns) // 2
    full = CategoricalHMM(**layered.get_params())
    full.set_params(init_params="e", emissionprob_prior=np.where(own_symbols, 1.1, 1))
    full.startprob_ = (steps == 0) / width
    full.transmat_ = ((steps[:, None] + 1) % n_columns == steps) / width
    full.fit(sequences.ravel(), [n_columns] * len(sequences))
    for name in ("startprob_", "transmat_", "emissionprob_"):
        assert_allclose(getattr(layered, name), getattr(full, name), atol=1e-9)
    assert layered.monitor_.iter == full.monitor_.iter


@given(seed=st.integers(0, 1000))
def test_a_learnt_cut_has_the_least_wilks_lambda(seed):
    rng = np.random.default_rng(seed)
    y = np.arange(30) % 3
    X = np.rint(3 * rng.normal(size=(30, 1)) + y[:, None])
    best = min(wilks_lambda((cut < X) * 1.0, y) for cut in np.unique(X)[:-1])
    assert_allclose(FisherHMMClassifier(n_components=1).fit(X, y).wilks_lambda_, [best])


def test_learnt_indicators_of_a_mixed_table(patients):
    model = FisherHMMClassifier(random_state=0).fit(*patients)
    names = ["age > 45", "sex == M", "pain == a", "pain == b", "pain == c"]
    assert model.indicator_names_.tolist() == names
    assert model.predict(patients[0]).tolist() == patients[1]
    unknown = pd.DataFrame({"age": [np.nan], "sex": ["X"], "pain": [None]})
    assert_allclose(model.predict_proba(unknown), 0.5)


def test_given_indicators(patients):
    conditions = [("age", operator, 40) for operator in (">", ">=", "<", "<=", "==")]
    conditions += [(0, "between", (40, 50)), ("sex", "==", "F")]
    model = FisherHMMClassifier(indicators=conditions).fit(*patients)
    expected = [[0, 0, 1, 1, 0, 0, 1], [0, 1, 0, 1, 1, 1, 0], [1, 1, 0, 0, 0, 1, 1]]
    assert_array_equal(model.indicate(patients[0])[:3], expected)
    named = FisherHMMClassifier(indicators={"old": ("age", ">", 45)}).fit(*patients)
    assert named.indicator_names_.tolist() == ["old"]
    with pytest.warns(UserWarning, match="No training row has sex == f"):
        FisherHMMClassifier(indicators=[("sex", "==", "f")]).fit(*patients)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"indicators": [("weight", ">", 1)]}, "'weight', which the table does not have"),
        ({"indicators": [("age", "~", 1)]}, "operator"),
        ({"indicators": [("age", ">", "old")]}, "must be a number"),
        ({"indicators": [("age", "between", 1)]}, r"takes \(low, high\)"),
        ({"indicators": [("sex", ">", "F")]}, "holds categories"),
        ({"indicators": ["age > 40"]}, r"\(column, operator, value\)"),
        ({"indicators": []}, "empty"),
        ({"n_components": [2, 0]}, "n_components"),
        ({"n_features": 0}, "n_features"),
    ],
)
def test_bad_options_are_named(patients, options, message):
    with pytest.raises(ValueError, match=message):
        FisherHMMClassifier(**options).fit(*patients)


def test_a_constant_table_gives_the_priors():
    model = FisherHMMClassifier().fit(np.ones((4, 2)), [0, 1, 1, 1])
    assert_allclose(model.predict_proba([[1, 1], [5, 0]]), [[0.25, 0.75]] * 2)


def test_scores_on_signal_and_on_noise():
    X, y = load_wine(return_X_y=True)
    assert cross_val_score(FisherHMMClassifier(random_state=0), X, y).mean() > 0.9
    noise = np.random.default_rng(0).normal(size=(80, 300))
    assert cross_val_score(FisherHMMClassifier(5, random_state=0), noise, [0, 1] * 40).mean() < 0.65
