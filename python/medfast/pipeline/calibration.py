"""Turning a model's scores into probabilities."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from medfast import _core
from medfast.data.arrays import Codes, Floats
from medfast.stats.newton import Objective, newton

# Calibration may flatten a model's scores, but never erases or reverses their order.
_LEAST_SLOPE = 0.01


@dataclass(frozen=True, eq=False)
class Calibration:
    """``softmax(slope * scores + offsets)``: Platt scaling, for any number of classes."""

    slope: float
    offsets: Floats

    @classmethod
    def fit(cls, scores: Floats, labels: Codes, weights: Floats | None = None) -> Self:
        """Fit to scores, rows × classes, that came from models which had not seen these rows."""
        n_classes = scores.shape[1]
        counts = np.bincount(labels, weights, n_classes)
        # Platt's targets stop short of 1, which keeps the slope finite on separable scores.
        smoothing = 1 / (counts[labels] + 2)
        others = (counts + 0.5) / (counts.sum() - counts[labels] + (n_classes - 1) / 2)[:, None]
        targets = np.where(np.arange(n_classes) == labels[:, None], 1 - smoothing[:, None], 0.0)
        targets += (targets == 0) * smoothing[:, None] * others
        priors = np.log(counts + 0.5)
        weights = np.ones(len(labels)) if weights is None else weights
        loss = _softmax_loss(scores.T.copy(), targets.T * weights, weights)
        fitted = newton(loss, np.append(0.0, priors))
        if fitted is None or fitted[0] < _LEAST_SLOPE:
            return cls(_LEAST_SLOPE, priors - _LEAST_SLOPE * scores.mean(axis=0))
        return cls(float(fitted[0]), fitted[1:])

    def apply(self, scores: Floats) -> Floats:
        """Probabilities, rows × classes."""
        return _core.softmax(self.slope * scores + self.offsets)


def fits_better(calibrated: Floats, own: Floats, labels: Codes, weights: Floats | float) -> bool:
    """Whether calibration gains more than its parameters would by chance (Akaike's criterion).

    Each row counts for its weight in patients.
    """
    rows = np.arange(len(labels))
    # The floor keeps one confident miss from deciding.
    new, old = (np.log(fitted[rows, labels] + 0.005) for fitted in (calibrated, own))
    return bool(np.sum(weights * (new - old)) > own.shape[1])


def squashed_log_odds(probabilities: Floats) -> Floats:
    """Scores to calibrate. Naive Bayes' log-odds run to hundreds, so their tails are drawn in."""
    tiny = np.finfo(float).tiny
    is_top = np.arange(probabilities.shape[1]) == probabilities.argmax(axis=1)[:, None]
    below_top = np.where(is_top, 0, probabilities).sum(axis=1, keepdims=True)
    rest = np.where(is_top, below_top, 1 - probabilities)  # 1 - p would round to 0 at the top
    return np.arcsinh(np.log(probabilities + tiny) - np.log(rest + tiny))


def _softmax_loss(scores: Floats, targets: Floats, weights: Floats) -> Objective:
    """Cross-entropy in the slope and the offsets. Both arrays are classes × rows."""
    wanted = np.append(np.vdot(scores, targets), targets.sum(axis=1))
    ridge = 1e-2  # fixes the offsets' free constant, and the slope of constant scores

    def objective(point: Floats) -> tuple[float, Floats, Floats]:
        odds = point[0] * scores + point[1:, None]
        peak = odds.max(axis=0)
        fitted = np.exp(odds - peak)
        total = fitted.sum(axis=0)
        fitted /= total
        weighted = fitted * scores
        means = np.vstack([weighted.sum(axis=0), fitted])
        expected = means @ weights
        moments = np.diag(expected)
        moments[0] = moments[:, 0] = (
            np.vstack([(weighted * scores).sum(axis=0), weighted]) @ weights
        )
        loss = (np.log(total) + peak) @ weights - wanted @ point + ridge / 2 * point @ point
        hessian = moments - (means * weights) @ means.T + ridge * np.eye(len(point))
        return loss, expected - wanted + ridge * point, hessian

    return objective
