import pickle

import numpy as np
import pytest
from scipy.optimize import approx_fprime
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning, NotFittedError
from sklearn.model_selection import cross_val_score

from medfast import CoxModel
from tests.reference import survival as reference


def arrays(n_rows=150, **settings):
    table, _ = reference.cohort(n_rows, **settings)
    return table.iloc[:, :4].to_numpy(), table.years.to_numpy(), table.status.to_numpy()


def fit(X, times, status, **parameters):
    return CoxModel(**parameters).fit(X, times, status == 1, competing=status == 2)


def gradient(coefficients, X, times, status):
    X = X - X.mean(axis=0)
    loss = lambda point: reference.cox_loss(X @ point, times, status)  # noqa: E731
    return (approx_fprime(coefficients, loss, 1e-6) + approx_fprime(coefficients, loss, -1e-6)) / 2


@pytest.mark.parametrize("digits", [0, 1, None])
@pytest.mark.parametrize("competing", [0, 0.3])
@pytest.mark.parametrize("alpha", [0, 5])
def test_the_fit_is_the_optimum_of_the_textbook_likelihood(digits, competing, alpha):
    data = arrays(100, digits=digits, competing=competing)
    found = fit(*data, alpha=alpha).coef_
    assert gradient(found, *data) + alpha * found == pytest.approx(0, abs=1e-5)


@pytest.mark.parametrize("l1_ratio", [0, 1])
def test_a_wide_table_meets_the_penalised_optimum(l1_ratio):
    X, times, status = arrays(30, digits=1, competing=0.1)
    X = np.c_[X[:, :1], np.random.default_rng(5).normal(size=(30, 59))]
    found = fit(X, times, status, alpha=3, l1_ratio=l1_ratio).coef_
    pull, is_used = -gradient(found, X, times, status) / 3, found != 0
    assert pull[is_used] == pytest.approx(
        (np.sign(found) if l1_ratio else found)[is_used], abs=1e-5
    )
    assert np.all(np.abs(pull[~is_used]) <= 1 + 1e-5)
    assert is_used.all() != l1_ratio


def test_it_agrees_with_scikit_survival():
    peer = pytest.importorskip("sksurv.linear_model")
    for digits, alpha in [(1, 0), (1, 10), (None, 0)]:
        X, times, status = arrays(300, digits=digits)
        y = np.rec.fromarrays([status == 1, times])
        ours = CoxModel(alpha).fit(X, y)
        theirs = peer.CoxPHSurvivalAnalysis(alpha, ties="efron", tol=1e-14).fit(X, y)
        assert ours.coef_ == pytest.approx(theirs.coef_, abs=1e-7)
        assert ours.score(X, y) == pytest.approx(theirs.score(X, y))
    # Its baseline is Breslow's, which is Efron's where no times tie.
    survival = [curve([1, 2]) for curve in theirs.predict_survival_function(X[:5])]
    assert 1 - ours.predict_risk(X[:5], [1, 2]) == pytest.approx(np.array(survival))


@pytest.mark.parametrize("digits", [0, None])
@pytest.mark.parametrize("competing", [0, 0.3])
def test_with_no_information_the_risk_is_the_cumulative_incidence(digits, competing):
    _, times, status = arrays(1000, digits=digits, competing=competing)
    risk = fit(np.ones((1000, 1)), times, status).predict_risk([[1]], 2)
    assert risk == pytest.approx([reference.aalen_johansen(times, status, 2)], abs=2e-3)


def test_units_offsets_order_and_threads_change_nothing():
    X, times, status = arrays(6000, digits=2, competing=0.2)
    model, order = fit(X, times, status, alpha=None), np.random.default_rng(0).permutation(6000)
    assert np.array_equal(fit(X, times, status, alpha=None, n_threads=1).coef_, model.coef_)
    moved = X * [1e-9, 1, 1e9, 1] + [0, 1.7e9, 0, 0]
    other = fit(moved[order], 365 * times[order], status[order], alpha=None)
    assert other.predict_risk(moved, 730) == pytest.approx(model.predict_risk(X, 2), abs=1e-6)


def test_the_chosen_penalty_shrinks_noise_even_when_patients_repeat():
    _, times, status = arrays(120)
    noise, rows = np.random.default_rng(3).normal(size=(120, 30)), np.arange(480) // 4
    spread = CoxModel().fit(noise, times, status).predict(noise).std()
    assert CoxModel(None).fit(noise, times, status).predict(noise).std() < spread / 3
    repeated = CoxModel(None).fit(noise[rows], times[rows], status[rows], groups=rows)
    assert repeated.predict(noise).std() < spread / 3


@pytest.mark.parametrize("shape", [(100, 200), (300, 5000)])
def test_a_wide_table_with_no_penalty_stops_soon_and_says_so(shape):
    rng = np.random.default_rng(0)
    X, times = rng.normal(size=shape), rng.exponential(size=shape[0])
    with pytest.warns(ConvergenceWarning, match="no optimum"):
        assert CoxModel().fit(X, times, np.arange(len(X)) % 3 > 0).n_iter_ < 200


def test_on_a_long_table_the_chosen_penalty_is_as_good_as_the_best_for_new_rows():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(12_000, 100))
    truth = X @ rng.normal(0, 0.03, 100)
    times, events = rng.exponential(np.exp(-truth)), np.arange(len(X)) % 2
    chosen, *fixed = (
        np.std(CoxModel(alpha).fit(X[:6000], times[:6000], events[:6000]).predict(X) - truth)
        for alpha in (None, 0, 300, 1000, 3000)
    )
    assert chosen < 1.07 * min(fixed) < fixed[0]


def test_duplicate_and_constant_columns_leave_the_risks_as_they_are():
    X, times, status = arrays()
    wider = np.c_[X, X[:, 0], np.full(len(X), 7)]
    assert fit(wider, times, status).predict(wider) == pytest.approx(
        fit(X, times, status).predict(X), abs=1e-6
    )


@pytest.mark.parametrize("is_ordering", [True, False])
def test_a_column_with_no_finite_coefficient_gets_a_warning_and_finite_risks(is_ordering):
    X, times, status = arrays()
    X = np.c_[X, -times if is_ordering else (status == 0) & (np.arange(len(X)) % 4 == 0)]
    with pytest.warns(ConvergenceWarning):
        model = fit(X, times, status)
    assert np.isfinite(model.predict_risk(X, [0, 2])).all()


@pytest.mark.parametrize(
    ("times", "event", "error"),
    [
        ([1, -2, 3], [1, 0, 1], "not negative"),
        ([1, np.nan, 3], [1, 0, 1], "finite"),
        ([1, 2, 3], [1, 2, 2], "only 0 and 1"),
        ([1, 2, 3], [0, 0, 0], "at least one event"),
        ([1, 2], [1, 0, 1], "time has shape"),
        ([1, 2, 3], None, "time and event"),
    ],
)
def test_bad_follow_up_is_refused_and_leaves_no_fit(times, event, error):
    model = CoxModel()
    with pytest.raises(ValueError, match=error):
        model.fit([[0], [1], [2]], times, event)
    with pytest.raises(NotFittedError):
        model.predict([[0]])


def test_it_works_with_scikit_learns_tools():
    X, times, status = arrays(400)
    y = np.rec.fromarrays([status == 1, times])
    assert cross_val_score(CoxModel(), X, y).mean() == pytest.approx(0.69, abs=0.05)
    model = clone(CoxModel(1)).fit(X, y)
    copy = pickle.loads(pickle.dumps(model))
    assert np.array_equal(copy.predict_risk(X, 2), model.predict_risk(X, 2))
    with pytest.raises(ValueError, match="within follow-up"):
        model.predict_risk(X, 99)
    with pytest.raises(ValueError, match="NaN"):
        model.fit(X * np.nan, y)
