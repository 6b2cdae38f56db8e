import numpy as np
import pytest
from scipy.special import expit, logit

from medfast.stats.calibration_curve import calibration_curve

AT = np.array([0.1, 0.3, 0.5, 0.7])


def truth(risks):
    return expit(0.6 * logit(risks) - 0.4)


def test_the_curve_finds_a_bend_and_censoring_weights_undo_a_bias():
    rng = np.random.default_rng(0)
    risks = expit(rng.normal(0, 1.2, 40_000))
    events = rng.random(40_000) < risks**2
    assert calibration_curve(events, risks, AT).observed == pytest.approx(AT**2, abs=0.015)
    weights = np.where(events, 1.0, 2.0 * (rng.random(40_000) < 0.5))
    assert calibration_curve(events, risks, AT, weights).observed == pytest.approx(AT**2, abs=0.015)


@pytest.mark.parametrize("n_visits", [1, 4])
def test_the_band_covers_the_truth_also_when_patients_repeat(n_visits):
    rng, covered = np.random.default_rng(0), []
    patients = np.arange(200).repeat(n_visits)
    for _ in range(150):
        risks = expit(rng.normal(-0.5, 1.3, 200))
        events = rng.random(200) < truth(risks)
        curve = calibration_curve(events[patients], risks[patients], AT, patients=patients)
        covered.append((curve.low < truth(AT)) & (truth(AT) < curve.high))
    assert 0.92 < np.mean(covered) < 0.99


def test_separated_and_constant_risks_give_a_finite_curve_with_a_band():
    events = np.arange(40) >= 30
    curve = calibration_curve(events, np.where(events, 1.0, 0.0), np.array([0.0, 1.0]))
    assert curve.observed == pytest.approx([0, 1], abs=0.02)
    assert curve.high[0] > 0.05
    assert curve.low[1] < 0.9
    curve = calibration_curve(events, np.full(40, 0.4), np.array([0.4]))
    assert curve.low[0] < curve.observed[0] == pytest.approx(0.25, abs=0.002)
