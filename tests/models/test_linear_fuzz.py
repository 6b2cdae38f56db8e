"""Awkward tables, through every model of the linear solver."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.exceptions import ConvergenceWarning

from medfast import AdditiveClassifier, CoxModel, LogisticClassifier, RiskScoreClassifier

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")


def awkward_table(rng):
    n_rows, n_columns = rng.choice([4, 9, 70, 400]), rng.choice([1, 3, 12, 70])
    y = rng.permutation(np.append([0, 1], rng.random(n_rows - 2) < rng.choice([0.02, 0.5])))
    noise = rng.normal(size=(n_rows, n_columns))
    kinds = [
        noise,
        noise.round(),
        noise > 2,
        np.exp(9 * noise),
        0 * noise,
        noise[:, :1],
        y[:, None],
    ]
    X = np.choose(rng.integers(len(kinds), size=n_columns), kinds)
    X = X * 10.0 ** rng.choice([-150, 0, 0, 150], n_columns) + rng.choice([0, 0, 1e9], n_columns)
    return X, y, rng.integers(n_rows // 2, size=n_rows) if rng.random() < 0.3 else None


@pytest.mark.every_isa
@pytest.mark.parametrize("model", [LogisticClassifier, AdditiveClassifier, RiskScoreClassifier])
def test_the_mean_risk_is_the_share_of_events(model):
    for seed in range(60):
        rng = np.random.default_rng(seed)
        X, y, groups = awkward_table(rng)
        if model is LogisticClassifier:
            settings = {"l1_ratio": rng.choice([0, 0.5, 1]), "cv": rng.choice([None, 3])}
        else:
            settings = {"categorical_features": rng.random(X.shape[1]) < 0.2}
            X[rng.random(X.shape) < rng.choice([0, 0.1, 0.9])] = np.nan
        weights = rng.choice([0.5, 1, 20], len(y))
        risks = model(**settings).fit(X, y, weights, groups).predict_proba(X)[:, 1]
        assert_allclose(weights @ risks, weights @ y, rtol=1e-3, err_msg=f"seed {seed}")


@pytest.mark.parametrize("n_rows", [300, 30_000])
@pytest.mark.parametrize("n_marked", [5, 40])
@pytest.mark.parametrize("are_ill", [False, True])
def test_a_rare_category_of_one_outcome_gets_a_warning_on_a_long_table_too(
    n_rows, n_marked, are_ill
):
    rng = np.random.default_rng(0)
    is_marked = np.arange(n_rows) < n_marked
    X, y = np.c_[rng.normal(size=(n_rows, 3)), is_marked], rng.random(n_rows) < 0.1
    times = rng.random(n_rows) + ~(is_marked & are_ill)
    y[is_marked] = are_ill
    with pytest.warns(ConvergenceWarning, match="no finite optimum"):
        LogisticClassifier(0).fit(X, y)
    with pytest.warns(ConvergenceWarning, match="no optimum"):
        CoxModel().fit(X, times, y)


def test_a_risk_by_a_time_is_a_chance_that_never_falls():
    for seed in range(60):
        rng = np.random.default_rng(seed)
        X, events, groups = awkward_table(rng)
        times = rng.exponential(size=len(X)).round(rng.choice([0, 9]))
        competing = (rng.random(len(X)) < rng.choice([0, 0.3])) & (events == 0)
        model = CoxModel(rng.choice([0, 1, None]), rng.choice([0, 1]), standardize=True)
        model.fit(X, times, events, competing=competing, groups=groups)
        risks = model.predict_risk(X, np.sort(times))
        assert (np.diff(risks, prepend=0, append=1) >= 0).all(), f"seed {seed}"
