"""Moving a finished model's probabilities to another site: logistic recalibration.

The new log-odds are a slope times the old ones, plus an offset. The offset is free, since a few
dozen rows tell the prevalence. The slope needs some hundred events, so a prior holds it near 1
until the rows say otherwise: a small site gets little more than its own intercept.
"""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax

from medfast.data.arrays import Floats
from medfast.pipeline.calibration import LEAST_SLOPE, Calibration
from medfast.pipeline.grids import Settings
from medfast.pipeline.learner import Examples, Learner
from medfast.pipeline.predictors import Predictor

#: The prior's standard deviation: slopes from a half to one and a half are no surprise.
SLOPE_SPREAD = 0.5


@dataclass(frozen=True, eq=False)
class Recalibrated(Predictor):
    """New logits from inputs that are a model's logits."""

    calibration: Calibration

    def raw(self, inputs: Floats) -> Floats:
        return self.calibration.slope * inputs + self.calibration.offsets


def fit_recalibration(settings: Settings, examples: Examples, seed: int) -> Recalibrated:
    """The most probable slope and offsets, for examples of every class."""
    logits, outcome = examples.inputs, examples.outcome
    logits = logits - logits.mean(axis=1, keepdims=True)
    center = logits.mean(axis=0)  # around which the slope and the offsets barely interact
    logits -= center
    weights = np.ones(len(logits)) if outcome.weights is None else outcome.weights
    weights = weights * outcome.efficiency
    targets = np.eye(outcome.n_classes)[outcome.labels]

    def loss(point: Floats) -> tuple[float, Floats]:
        log_fitted = log_softmax(point[0] * logits + point[1:], axis=1)
        residuals = (np.exp(log_fitted) - targets) * weights[:, None]
        surprise = (point[0] - 1) / SLOPE_SPREAD
        value = surprise**2 / 2 - weights @ (targets * log_fitted).sum(axis=1)
        by_slope = np.vdot(residuals, logits) + surprise / SLOPE_SPREAD
        return value / weights.sum(), np.append(by_slope, residuals.sum(axis=0)) / weights.sum()

    bounds = [(LEAST_SLOPE, None)] + [(None, None)] * outcome.n_classes
    start, tolerances = np.append(1, center), {"ftol": 1e-14, "gtol": 1e-9}
    best = minimize(loss, start, method="L-BFGS-B", jac=True, bounds=bounds, options=tolerances).x
    offsets = best[1:] - best[0] * center
    return Recalibrated(Calibration(float(best[0]), offsets - offsets[0]))


#: A study's model, for a dataset whose columns are a finished model's logits.
RECALIBRATION = Learner(
    "recalibration",
    "Logistic recalibration",
    fit_recalibration,
    inputs="raw",
    scale="logits",
    calibrate="if tuned",
)
