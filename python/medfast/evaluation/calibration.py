"""Turning a model's scores into probabilities, and measuring how well that went."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, logit

from medfast import _core
from medfast.data.arrays import Codes, Floats

# A loss at a point, with its gradient and Hessian.
Objective: TypeAlias = Callable[[Floats], tuple[float, Floats, Floats]]

# Probabilities are kept this far from 0 and 1 before their log-odds are regressed on.
_MARGIN = 1e-6
# Calibration may flatten a model's scores, but never erases or reverses their order.
_LEAST_SLOPE = 0.01
_BLOCK_ROWS = 8192  # whose intermediate arrays stay in the cache


@dataclass(frozen=True, eq=False)
class Calibration:
    """``softmax(slope * scores + offsets)``: Platt scaling, for any number of classes."""

    slope: float
    offsets: Floats

    @classmethod
    def fit(cls, scores: Floats, labels: Codes) -> Self:
        """Fit to scores, rows × classes, that came from models which had not seen these rows."""
        n_classes = scores.shape[1]
        counts = np.bincount(labels, minlength=n_classes)
        # Platt's targets stop short of 1, which keeps the slope finite on separable scores.
        doubt = 1 / (counts[labels] + 2)
        others = (counts + 0.5) / (counts.sum() - counts[labels] + (n_classes - 1) / 2)[:, None]
        targets = np.where(np.arange(n_classes) == labels[:, None], 1 - doubt[:, None], 0.0)
        targets += (targets == 0) * doubt[:, None] * others
        priors = np.log(counts + 0.5)
        fitted = _newton(_softmax_loss(scores.T.copy(), targets.T.copy()), np.append(0.0, priors))
        if fitted is None or fitted[0] < _LEAST_SLOPE:
            return cls(_LEAST_SLOPE, priors - _LEAST_SLOPE * scores.mean(axis=0))
        return cls(float(fitted[0]), fitted[1:])

    def apply(self, scores: Floats) -> Floats:
        """Probabilities, rows × classes."""
        return _core.softmax(self.slope * scores + self.offsets)


def fits_better(calibrated: Floats, own: Floats, labels: Codes, weight: float) -> bool:
    """Whether calibration gains more than its parameters would by chance (Akaike's criterion).

    A row counts for `weight` of a patient.
    """
    rows = np.arange(len(labels))
    # The floor keeps one confident miss from deciding.
    new, old = (np.log(shares[rows, labels] + 0.005).sum() for shares in (calibrated, own))
    return bool(weight * (new - old) > own.shape[1])


def squashed_log_odds(probabilities: Floats) -> Floats:
    """Scores to calibrate. Naive Bayes' log-odds run to hundreds, so their tails are drawn in."""
    tiny = np.finfo(float).tiny
    is_top = np.arange(probabilities.shape[1]) == probabilities.argmax(axis=1)[:, None]
    below_top = np.where(is_top, 0, probabilities).sum(axis=1, keepdims=True)
    rest = np.where(is_top, below_top, 1 - probabilities)  # 1 - p would round to 0 at the top
    return np.arcsinh(np.log(probabilities + tiny) - np.log(rest + tiny))


def slope_and_intercept(probabilities: Floats, events: NDArray[np.bool_]) -> tuple[Floats, Floats]:
    """The calibration slope and intercept of one class, and each row's influence on the two.

    The slope is that of a logistic regression of the events on the predicted log-odds, and the
    intercept is that regression's with the slope held at 1. NaN where there is no finite fit.
    """
    values, influence = np.full(2, np.nan), np.zeros((2, len(events)))
    if events.all() or not events.any():
        return values, influence
    log_odds = logit(np.clip(probabilities, _MARGIN, 1 - _MARGIN))
    ones = np.ones(len(events))
    fits = {1: (ones[None], log_odds)}
    cases, others = log_odds[events], log_odds[~events]
    if cases.min() < others.max() and others.min() < cases.max():
        fits[0] = (np.array([log_odds, ones]), 0 * ones)
    for place, (design, offset) in fits.items():
        objective = _logistic_loss(design, offset, events)
        # Most models are nearly calibrated, and a slope of 1 then saves half the steps.
        start = np.array([1.0, 0.0] if place == 0 else [0.0])
        if place == 0 and objective(start)[0] > len(events) * np.log(2):
            start[0] = 0
        if (fitted := _newton(objective, start)) is not None:
            residuals = events - expit(fitted @ design + offset)
            values[place] = fitted[0]
            influence[place] = np.linalg.pinv(objective(fitted)[2])[0] @ design * residuals
    return values, influence


def _logistic_loss(design: Floats, offset: Floats, events: NDArray[np.bool_]) -> Objective:
    def of_rows(point: Floats, rows: slice) -> tuple[float, Floats, Floats]:
        inputs, outcomes = design[:, rows], events[rows]
        log_odds = point @ inputs + offset[rows]
        small = np.exp(-np.abs(log_odds))
        top = 1 / (1 + small)
        fitted = np.where(log_odds > 0, top, small * top)
        loss = np.maximum(log_odds, 0).sum() - np.log(top).sum() - log_odds @ outcomes
        return loss, inputs @ (fitted - outcomes), (inputs * (small * top * top)) @ inputs.T

    def objective(point: Floats) -> Any:
        blocks = (slice(at, at + _BLOCK_ROWS) for at in range(0, len(events), _BLOCK_ROWS))
        return tuple(map(sum, zip(*(of_rows(point, rows) for rows in blocks), strict=True)))

    return objective


def _softmax_loss(scores: Floats, targets: Floats) -> Objective:
    """Cross-entropy in the slope and the offsets. Both arrays are classes × rows."""
    wanted = np.append(np.vdot(scores, targets), targets.sum(axis=1))
    ridge = 1e-2  # fixes the offsets' free constant, and the slope of constant scores

    def objective(point: Floats) -> tuple[float, Floats, Floats]:
        odds = point[0] * scores + point[1:, None]
        peak = odds.max(axis=0)
        shares = np.exp(odds - peak)
        total = shares.sum(axis=0)
        shares /= total
        weighted = shares * scores
        means = np.vstack([weighted.sum(axis=0), shares])
        expected = means.sum(axis=1)
        moments = np.diag(expected)
        moments[0] = moments[:, 0] = np.append(np.vdot(weighted, scores), weighted.sum(axis=1))
        loss = (np.log(total) + peak).sum() - wanted @ point + ridge / 2 * point @ point
        hessian = moments - means @ means.T + ridge * np.eye(len(point))
        return loss, expected - wanted + ridge * point, hessian

    return objective


def _newton(objective: Objective, point: Floats) -> Floats | None:
    """The minimum of a convex loss, or None if it was not found."""
    loss, gradient, hessian = objective(point)
    for _ in range(60):
        try:
            step = np.linalg.solve(hessian, gradient)
        except np.linalg.LinAlgError:
            return None
        if gradient @ step < 1e-5:
            return point - step
        for _ in range(40):
            trial = objective(point - step)
            if trial[0] <= loss:
                break
            step /= 2
        point, (loss, gradient, hessian) = point - step, trial
    return None
