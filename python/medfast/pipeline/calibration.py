"""Turning a model's scores into probabilities."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from medfast import _core
from medfast.data.arrays import Codes, Floats

# Calibration may flatten a model's scores, but never erases or reverses their order.
LEAST_SLOPE = 0.01


@dataclass(frozen=True, eq=False)
class Calibration:
    """``softmax(slope * scores + offsets)``: Platt scaling, for any number of classes."""

    slope: float
    offsets: Floats

    @classmethod
    def fit(cls, scores: Floats, labels: Codes, weights: Floats | None = None) -> Self:
        """Fit to scores, rows × classes, that came from models which had not seen these rows."""
        fitted = _core.linear_fit_platt(scores, labels, weights, None)
        if fitted[0] < LEAST_SLOPE:
            priors = np.log(np.bincount(labels, weights, scores.shape[1]) + 0.5)
            return cls(LEAST_SLOPE, priors - LEAST_SLOPE * scores.mean(axis=0))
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


def complements(probabilities: Floats) -> Floats:
    """1 - p. That would round to 0 for a row's top class, which gets the sum of the others."""
    is_top = np.arange(probabilities.shape[1]) == probabilities.argmax(axis=1)[:, None]
    below_top = np.where(is_top, 0, probabilities).sum(axis=1, keepdims=True)
    return np.where(is_top, below_top, 1 - probabilities)


def squashed_log_odds(probabilities: Floats) -> Floats:
    """Scores to calibrate. Naive Bayes' log-odds run to hundreds, so their tails are drawn in."""
    tiny, rest = np.finfo(float).tiny, complements(probabilities)
    return np.arcsinh(np.log(probabilities + tiny) - np.log(rest + tiny))
