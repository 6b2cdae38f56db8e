"""A whole weight is that many copies of a row, and a weight of 0 is no row."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone

import medfast
from tests.estimators import answers, noisy_table

Tree = medfast.DecisionTreeClassifier
FULL_BATCH = {"batch_size": 10**6, "max_iter": 15, "dropout": 0, "l1_ratio": 0, "random_state": 0}
MIXED = [
    Tree(),
    Tree("entropy", max_features=2, random_state=0),
    Tree("gain_ratio", confidence=0.25),
    Tree(max_leaf_nodes=9, class_weight={0: 2}),
    Tree(ccp_alpha=0.005, min_weight_fraction_leaf=0.03),
    medfast.NaiveBayesClassifier(var_smoothing=0.1),
    medfast.NaiveBayesClassifier("kernel"),
    medfast.DecisionTableClassifier(),
    medfast.KNNClassifier(metric="gower"),
    medfast.FisherHMMClassifier(random_state=0),
    medfast.FisherHMMClassifier(4, [2, 3], priors="uniform", n_iter=20, random_state=0),
]
NUMERIC = [
    medfast.SoftSetClassifier(),
    medfast.SVMClassifier(probability=True, class_weight="balanced"),
    medfast.MLPClassifier(8, **FULL_BATCH),
    medfast.MLPClassifier(8, alpha=3, class_weight="balanced", **FULL_BATCH),
    medfast.MLPClassifier(4, "tanh", solver="lbfgs", **FULL_BATCH | {"max_iter": 5}),
    medfast.RoughNetClassifier(8, solver="sgd", **FULL_BATCH),
    medfast.NeutrosophicRoughNetClassifier(8, n_pairs=1, solver="sgd", **FULL_BATCH),
]
each_model = pytest.mark.parametrize("model", MIXED + NUMERIC, ids=lambda m: type(m).__name__)
pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")


def table_for(model, seed=0):
    X, y = noisy_table(200, 4)
    frame, rng = pd.DataFrame(X.round(1)).add_prefix("x"), np.random.default_rng(seed)
    if model in MIXED:
        frame["x0"] = frame["x0"].mask(rng.random(200) < 0.1)
        frame["site"] = [f"s{code}" for code in y + rng.geometric(0.4, 200)]
    return frame, y


@each_model
@pytest.mark.parametrize("seed", range(3))
def test_whole_weights_are_repeated_rows(model, seed):
    X, y = table_for(model, seed)
    counts = np.random.default_rng(seed).integers(4, size=len(y))
    rows = np.arange(len(y)).repeat(counts)
    weighted, repeated = clone(model).fit(X, y, counts), clone(model).fit(X.iloc[rows], y[rows])
    tolerance = 1e-4 if hasattr(model, "dropout") else 1e-9  # networks train in float32
    assert_allclose(answers(weighted, X), answers(repeated, X), atol=tolerance)
    assert np.abs(answers(weighted, X) - answers(clone(model).fit(X, y), X)).max() > 1e-3


@each_model
def test_a_row_without_weight_is_no_row(model):
    X, y = table_for(model)
    weights = np.random.default_rng(0).uniform(-1, 3, len(y)).clip(0)
    kept = weights > 0
    spoilt = X.assign(x1=X["x1"].where(kept, 1000))
    expected = answers(clone(model).fit(X[kept], y[kept], weights[kept]), X)
    assert_allclose(answers(clone(model).fit(spoilt, y, weights), X), expected, atol=1e-9)


@pytest.mark.parametrize("model", [*MIXED, NUMERIC[0]], ids=lambda m: type(m).__name__)
def test_a_class_without_weight_is_never_predicted(model):
    X, y = table_for(model)
    fitted, others = clone(model).fit(X, y, y != 1), clone(model).fit(X[y != 1], y[y != 1])
    assert_array_equal(fitted.predict_proba(X)[:, 1], 0)
    assert_allclose(fitted.predict_proba(X)[:, [0, 2]], others.predict_proba(X), atol=1e-12)


@pytest.mark.parametrize("model", [*MIXED[:3], *MIXED[-3:], NUMERIC[0], NUMERIC[2]])
def test_weights_that_sum_to_one_still_stand_for_all_the_rows(model):
    X, y = table_for(model)
    found = answers(clone(model).fit(X, y, np.full(len(y), 2.0**-8)), X)
    assert_allclose(found, answers(clone(model).fit(X, y), X), atol=1e-6)


def test_a_heavy_row_does_not_vouch_for_itself_in_a_decision_table():
    rng = np.random.default_rng(0)
    X, y = rng.integers(6, size=(300, 8)), rng.integers(2, size=300)
    table = medfast.DecisionTableClassifier(categorical_features=range(8))
    assert table.fit(X, y, rng.uniform(1.1, 3, 300)).search_score_ < 0.7


@pytest.mark.parametrize("seed", range(5))
def test_fisher_cuts_and_selects_as_on_repeated_rows(seed):
    model = MIXED[-2]
    X, y = table_for(model, seed)
    rng = np.random.default_rng(seed)
    X["ward"] = [f"w{code}" for code in rng.integers(45, size=len(y))]  # more than get indicators
    counts = rng.integers(5, size=len(y))
    rows = rng.permutation(np.arange(len(y)).repeat(counts))
    weighted, repeated = clone(model).fit(X, y, counts), clone(model).fit(X.iloc[rows], y[rows])
    assert_array_equal(weighted.indicator_names_, repeated.indicator_names_)
    for name in ("ranking_", "f_values_", "wilks_lambda_", "directions_", "class_prior_"):
        assert_allclose(getattr(weighted, name), getattr(repeated, name), atol=1e-9)


@pytest.mark.parametrize("model", MIXED[-2:])
def test_fisher_takes_a_row_in_parts_and_is_not_swayed_by_a_faint_one(model):
    X, y = table_for(model)
    parts = np.random.default_rng(0).uniform(0.1, 1.9, len(y))
    faint = X[:20].assign(x1=1000.0 + np.arange(20))
    found = clone(model).fit(
        pd.concat([X, X, faint]), np.r_[y, y, y[:20]], np.r_[parts, 4 - parts, np.full(20, 1e-200)]
    )
    assert_allclose(answers(found, X), answers(clone(model).fit(X, y, 4), X), atol=1e-9)


@each_model
@pytest.mark.parametrize("bad", [-1, np.nan, np.inf, 1e300])
def test_bad_weights_are_named(model, bad):
    X, y = table_for(model)
    with pytest.raises(ValueError, match="sample_weight"):
        clone(model).fit(X, y, np.append(np.ones(len(y) - 1), bad))
