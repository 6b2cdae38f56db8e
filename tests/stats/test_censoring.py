import numpy as np
import pytest
from scipy import stats
from scipy.optimize import brentq
from scipy.special import expit, logit
from sklearn import metrics
from sklearn.linear_model import LogisticRegression

from medfast.data.follow_up import Endpoint, FollowUp
from medfast.data.outcome import Outcome
from medfast.stats.bootstrap import Bootstrap, variance
from medfast.stats.metrics import METRICS
from medfast.stats.predictions import Predictions, Resampled
from medfast.stats.risk_groups import risk, risk_groups
from medfast.stats.scores import replicate
from tests.reference import survival as reference

HORIZON = 2.0


def outcome_of(times, status, horizon=HORIZON):
    follow_up = FollowUp(
        Endpoint("years", horizon, ["0"]), np.array(times, float), np.array(status)
    )
    return Outcome.by_horizon(follow_up, ["0", "1"])


def predictions(n_rows, seed=0, n_folds=1, **settings):
    table, true_risk = reference.cohort(n_rows, seed, **settings)
    risks = true_risk(HORIZON).round(2).clip(0.01, 0.99)
    folds = np.arange(n_rows, dtype=np.int32) % n_folds
    return Predictions(outcome_of(table.years, table.status), np.c_[1 - risks, risks], folds)


def scores_of(rows):
    bootstrap = Bootstrap.draw(None, len(rows.outcome), 0)
    return replicate([rows], bootstrap, cross_validated=False).scores()


@pytest.mark.parametrize("digits", [0, 1, None])
@pytest.mark.parametrize("competing", [0, 0.3])
def test_weights_give_the_cumulative_incidence(digits, competing):
    outcome = predictions(200, competing=competing, digits=digits).outcome
    times, status = outcome.follow_up.times, outcome.follow_up.status
    expected = reference.aalen_johansen(times, status, HORIZON)
    assert outcome.weights == pytest.approx(reference.weights(times, status, HORIZON))
    assert outcome.weights.sum() == pytest.approx(200)
    assert outcome.prevalence()[1] == pytest.approx(expected)
    assert risk(outcome.follow_up, np.arange(200)).value == pytest.approx(expected)
    at, curve = outcome.follow_up.incidence()
    assert curve == pytest.approx([reference.aalen_johansen(times, status, t) for t in at])


def test_what_happens_on_the_horizon_itself_is_known():
    outcome = outcome_of([1, 2, 2, 3, 3], [0, 1, 0, 1, 0])
    assert outcome.labels.tolist() == [0, 1, 0, 0, 0]
    assert outcome.weights == pytest.approx([0, 1.25, 1.25, 1.25, 1.25])


def test_a_part_learns_censoring_from_its_own_rows_alone():
    outcome, rows = predictions(200).outcome, np.arange(120)
    times, status = outcome.follow_up.times[rows], outcome.follow_up.status[rows]
    assert outcome.take(rows).weights == pytest.approx(reference.weights(times, status, HORIZON))


def test_metrics_are_the_weighted_ones():
    rows = predictions(400, competing=0.2, digits=1)
    y, weights, risks = rows.outcome.labels, rows.outcome.weights, rows.probabilities[:, 1]
    follow_up, called, odds = rows.outcome.follow_up, risks > 0.5, logit(risks)
    weighted = {"sample_weight": weights}
    slope = LogisticRegression(C=1e12, tol=1e-10).fit(odds[:, None], y, **weighted).coef_[0, 0]
    observed = reference.aalen_johansen(follow_up.times, follow_up.status, HORIZON)
    expected = {
        "auc": metrics.roc_auc_score(y, risks, **weighted),
        "c_index": reference.c_index(risks, follow_up.times, follow_up.status, rows.folds),
        "accuracy": metrics.accuracy_score(y, called, **weighted),
        "balanced_accuracy": metrics.balanced_accuracy_score(y, called, **weighted),
        "sensitivity": metrics.recall_score(y, called, **weighted),
        "specificity": metrics.recall_score(1 - y, ~called, **weighted),
        "ppv": metrics.precision_score(y, called, **weighted),
        "npv": metrics.precision_score(1 - y, ~called, **weighted),
        "f1": metrics.f1_score(y, called, **weighted),
        "brier": metrics.brier_score_loss(y, risks, **weighted),
        "log_loss": metrics.log_loss(y, risks, **weighted),
        "calibration_slope": slope,
        "calibration_intercept": brentq(lambda a: weights @ (expit(odds + a) - y), -5, 5),
        "observed_expected": observed / risks.mean(),
    }
    scores = scores_of(rows)
    assert {name: x.value for name, x in scores.metrics.items()} == pytest.approx(
        expected, abs=1e-6
    )
    assert all(x.low < x.value < x.high for x in scores.metrics.values())
    assert scores.confusion == pytest.approx(metrics.confusion_matrix(y, called, **weighted))


def test_the_c_index_compares_only_rows_of_one_fold():
    rows = predictions(300, n_folds=4, competing=0.2, digits=1)
    follow_up, risks = rows.outcome.follow_up, rows.probabilities[:, 1]
    expected = reference.c_index(risks, follow_up.times, follow_up.status, rows.folds)
    assert METRICS["c_index"].value(rows) == pytest.approx(expected)


def test_metrics_agree_with_scikit_survival():
    peer = pytest.importorskip("sksurv.metrics")
    rows = predictions(500)
    times, event = rows.outcome.follow_up.times, rows.outcome.follow_up.status == 1
    y, risks = np.rec.fromarrays([event, times]), rows.probabilities[:, 1]
    expected = {
        "auc": peer.cumulative_dynamic_auc(y, y, risks, HORIZON)[0][0],
        "brier": peer.brier_score(y, y, 1 - risks, HORIZON)[1][0],
        "c_index": peer.concordance_index_censored(event, times, risks)[0],
    }
    assert {name: METRICS[name].value(rows) for name in expected} == pytest.approx(expected)


def test_without_censoring_the_auc_varies_as_under_exact_resampling():
    rows = predictions(300, censoring=1e-9)
    plain = Predictions(Outcome(rows.outcome.labels, ["0", "1"], 1), rows.probabilities, rows.folds)
    bootstrap = Bootstrap.draw(None, 300, 0)
    found, exact = (METRICS["auc"].measure(Resampled(x, bootstrap))[None] for x in (rows, plain))
    assert found.values[0] == pytest.approx(exact.values[0])
    assert variance(found.values) == pytest.approx(variance(exact.values), rel=0.02)
    assert np.corrcoef(found.values, exact.values)[0, 1] > 0.99


def test_rows_that_never_reach_the_horizon_get_only_a_c_index():
    rows = predictions(200)
    early = np.flatnonzero(rows.outcome.follow_up.times < 1)
    last = early[rows.outcome.follow_up.times[early].argmax()]
    rows.outcome.follow_up.status[last] = 0
    scores = scores_of(rows.take(early))
    assert [name for name, x in scores.metrics.items() if not np.isnan(x.value)] == ["c_index"]
    assert "followed to the horizon" in scores.notes[0]


def test_a_groups_interval_follows_greenwoods_formula():
    follow_up = predictions(3000, digits=2).outcome.follow_up
    data = stats.CensoredData.right_censored(follow_up.times, follow_up.status == 0)
    limits = stats.ecdf(data).cdf.confidence_interval()
    found = risk(follow_up, np.arange(3000))
    expected = float(limits.low.evaluate(HORIZON)), float(limits.high.evaluate(HORIZON))
    assert (found.low, found.high) == pytest.approx(expected, abs=3e-4)
    doubled = risk(follow_up.take(np.arange(6000) // 2), np.arange(6000) // 2)
    assert (doubled.low, doubled.high) == pytest.approx((found.low, found.high))


def test_risk_groups_rise_and_keep_equal_risks_together():
    rows = predictions(4000, competing=0.3)
    groups = risk_groups(rows.outcome.follow_up, rows.probabilities)
    assert [g.predicted for g in groups] == pytest.approx(
        [g.observed.value for g in groups], abs=0.05
    )
    assert len(groups) == 4
    assert sum(group.to_dict()["rows"] for group in groups) == 4000
    assert np.all(np.diff([group.predicted for group in groups]) > 0.05)
    assert len(risk_groups(rows.outcome.follow_up, np.full((4000, 2), 0.5))) == 1
