import numpy as np
import pytest
from scipy import stats
from scipy.optimize import brentq
from scipy.special import expit, logit, softmax
from sklearn import metrics
from sklearn.linear_model import LogisticRegression

from medfast.data.outcome import Outcome
from medfast.pipeline.calibration import Calibration, squashed_log_odds
from medfast.stats.bootstrap import Bootstrap
from medfast.stats.intervals import Estimate, predictive_values
from medfast.stats.predictions import Predictions
from medfast.stats.scores import replicate
from medfast.study.schemes import KFold
from tests.stats.scoring import score


def predictions(n_rows, n_classes, seed=0):
    """Labels, and their true probabilities."""
    rng = np.random.default_rng(seed)
    scores = 1.5 * rng.normal(size=(n_rows, n_classes))
    return (scores + rng.gumbel(size=scores.shape)).argmax(axis=1), softmax(scores, axis=1)


def values(estimates):
    return {name: estimate.value for name, estimate in estimates.items()}


def width(estimate):
    return estimate.high - estimate.low


@pytest.mark.parametrize("positive", [0, 1])
def test_two_classes_agree_with_scikit_learn(positive):
    labels, shares = predictions(400, 2)
    y, risk = labels == positive, shares[:, positive]
    called, odds = risk > 0.5, logit(risk)
    slope = LogisticRegression(C=1e12, tol=1e-10).fit(odds[:, None], y).coef_[0, 0]
    expected = {
        "auc": metrics.roc_auc_score(y, risk),
        "accuracy": metrics.accuracy_score(y, called),
        "balanced_accuracy": metrics.balanced_accuracy_score(y, called),
        "sensitivity": metrics.recall_score(y, called),
        "specificity": metrics.recall_score(~y, ~called),
        "ppv": metrics.precision_score(y, called),
        "npv": metrics.precision_score(~y, ~called),
        "f1": metrics.f1_score(y, called),
        "brier": metrics.brier_score_loss(y, risk),
        "log_loss": metrics.log_loss(y, risk),
        "calibration_slope": slope,
        "calibration_intercept": brentq(lambda a: (expit(odds + a) - y).sum(), -5, 5),
        "observed_expected": y.sum() / risk.sum(),
    }
    found = score(labels, shares, ["a", "b"], positive="ab"[positive]).metrics
    assert values(found) == pytest.approx(expected, abs=1e-6)
    assert all(item.low < item.value < item.high for item in found.values())


def test_several_classes_agree_with_scikit_learn():
    labels, shares = predictions(400, 4)
    called, scores = shares.argmax(axis=1), score(labels, shares, "abcd")
    assert values(scores.metrics) == pytest.approx(
        {
            "auc": metrics.roc_auc_score(labels, shares, multi_class="ovr"),
            "accuracy": metrics.accuracy_score(labels, called),
            "balanced_accuracy": metrics.balanced_accuracy_score(labels, called),
            "f1": metrics.f1_score(labels, called, average="macro"),
            "brier": ((shares - np.eye(4)[labels]) ** 2).sum(axis=1).mean(),
            "log_loss": metrics.log_loss(labels, shares),
        }
    )
    ppv = [scores.per_class[name]["ppv"].value for name in "abcd"]
    assert ppv == pytest.approx(metrics.precision_score(labels, called, average=None))
    assert (scores.confusion == metrics.confusion_matrix(labels, called)).all()


@pytest.mark.parametrize("n_found", [12, 10, 0])
def test_a_proportion_gets_jeffreys_interval(n_found):
    labels, called = np.arange(100) < 12, np.arange(100) < n_found
    found = score(labels, np.eye(2)[called * 1], "ab", positive="b").metrics["sensitivity"]
    low, high = stats.beta(n_found + 0.5, 12.5 - n_found).interval(0.95)
    assert (found.low, found.high) == pytest.approx((low, high), abs=0.03)


def test_copies_of_a_patient_do_not_narrow_intervals():
    labels, shares = predictions(100, 2)
    rows = np.arange(100).repeat(9)
    once = score(labels, shares, "ab", positive="b").metrics
    for name, estimate in score(
        labels[rows], shares[rows], "ab", positive="b", groups=rows
    ).metrics.items():
        assert width(estimate) == pytest.approx(width(once[name]), rel=1e-4), name


def test_150_000_rows_do_not_overflow():
    labels, shares = predictions(150_000, 2)
    found = score(labels, shares, "ab", positive="b").metrics
    assert found["auc"].value == pytest.approx(metrics.roc_auc_score(labels, shares[:, 1]))
    accuracy = found["accuracy"].value
    expected = 2 * 1.96 * (accuracy * (1 - accuracy) / 150_000) ** 0.5
    assert width(found["accuracy"]) == pytest.approx(expected, rel=0.08)
    assert all(0 < width(item) < 0.04 for item in found.values())


def test_what_cannot_be_estimated_is_said():
    scores = score([0, 0, 0], [[0.9, 0.1], [0.8, 0.2], [0.7, 0.3]], ["well", "ill"], positive="ill")
    assert scores.to_dict()["metrics"]["auc"] == {"value": None, "low": None, "high": None}
    assert scores.metrics["specificity"].value == 1
    assert "class ill, because no row has that class: AUC, sensitivity" in scores.notes[1]


def test_predictive_values_follow_bayes_rule():
    ppv, npv = predictive_values(Estimate(0.9, 0.8, 0.96), Estimate(0.8, 0.7, 0.88), 0.1)
    assert (ppv.value, npv.value) == pytest.approx((1 / 3, 72 / 73))
    assert 0.08 / 0.35 < ppv.low < 0.09 / 0.36  # between one and both rates at their worst
    perfect, _ = predictive_values(Estimate(0.9, 0.8, 0.96), Estimate(1, 0.9, 1), 0.1)
    assert (perfect.low, perfect.value, perfect.high) == pytest.approx((0.5, 1, 1), abs=0.01)


def test_calibration_recovers_true_probabilities():
    labels, shares = predictions(20_000, 3)
    distorted = 4 * np.log(shares) + [2, 0, -1]
    calibration = Calibration.fit(distorted, labels)
    assert calibration.slope == pytest.approx(0.25, abs=0.01)
    assert np.abs(calibration.apply(distorted) - shares).max() < 0.03


def test_calibration_keeps_the_order_of_useless_and_perfect_scores():
    labels = np.arange(20) % 2
    assert Calibration.fit(np.eye(2)[1 - labels], labels).slope > 0
    shares = Calibration.fit(np.eye(2)[labels], labels).apply(np.eye(2))
    assert shares[0, 0] == pytest.approx(11 / 12, abs=0.01)
    near_one = squashed_log_odds(np.array([[1e-30, 1], [1e-40, 1], [0, 1]]))[:, 1]
    assert np.all(np.diff(near_one) > 0)


@pytest.mark.parametrize(("shifts", "is_widened"), [([0] * 5, False), ([-2, -1, 0, 1, 2], True)])
def test_fits_that_disagree_widen_the_interval_of_sensitivity(shifts, is_widened):
    labels, risks = predictions(2000, 2)
    folds = np.arange(2000, dtype=np.int32) % 5
    risk = expit(logit(risks[:, 1]) + np.take(shifts, folds))
    rows = Predictions(Outcome(labels, ["a", "b"], 1), np.c_[1 - risk, risk], folds)
    bootstrap = Bootstrap.draw(None, 2000, 0)
    alone = replicate([rows], bootstrap, cross_validated=True).estimate(("sensitivity", None))
    widened = KFold(5).replicate([rows], bootstrap).estimate(("sensitivity", None))
    assert (width(widened) > 4 * width(alone)) if is_widened else (widened == alone)
