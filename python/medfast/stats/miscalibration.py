"""How far probabilities are from meaning what they say."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, logit

from medfast.data.arrays import Floats
from medfast.stats.newton import Objective, newton

# Probabilities are kept this far from 0 and 1 before their log-odds are regressed on.
_MARGIN = 1e-6
_BLOCK_ROWS = 8192  # whose intermediate arrays stay in the cache


def slope_and_intercept(
    probabilities: Floats, events: NDArray[np.bool_], weights: Floats | None = None
) -> tuple[Floats, Floats]:
    """The calibration slope and intercept of one class, and each row's influence on the two.

    The slope is that of a logistic regression of the events on the predicted log-odds, and the
    intercept is that regression's with the slope held at 1. NaN where there is no finite fit.
    """
    values, influence = np.full(2, np.nan), np.zeros((2, len(events)))
    log_odds = logit(np.clip(probabilities, _MARGIN, 1 - _MARGIN))
    ones = np.ones(len(events))
    weights = ones if weights is None else weights
    cases, others = log_odds[events & (weights > 0)], log_odds[~events & (weights > 0)]
    if not len(cases) or not len(others):
        return values, influence
    fits = {1: (ones[None], log_odds)}
    if cases.min() < others.max() and others.min() < cases.max():
        fits[0] = (np.array([log_odds, ones]), 0 * ones)
    for place, (design, offset) in fits.items():
        objective = _logistic_loss(design, offset, events, weights)
        # Most models are nearly calibrated, and a slope of 1 then saves half the steps.
        start = np.array([1.0, 0.0] if place == 0 else [0.0])
        if place == 0 and objective(start)[0] > len(events) * np.log(2):
            start[0] = 0
        if (fitted := newton(objective, start)) is not None:
            residuals = weights * (events - expit(fitted @ design + offset))
            values[place] = fitted[0]
            influence[place] = np.linalg.pinv(objective(fitted)[2])[0] @ design * residuals
    return values, influence


def _logistic_loss(
    design: Floats, offset: Floats, events: NDArray[np.bool_], weights: Floats
) -> Objective:
    def of_rows(point: Floats, rows: slice) -> tuple[float, Floats, Floats]:
        inputs, outcomes, weighted = design[:, rows], events[rows], design[:, rows] * weights[rows]
        log_odds = point @ inputs + offset[rows]
        small = np.exp(-np.abs(log_odds))
        top = 1 / (1 + small)
        fitted = np.where(log_odds > 0, top, small * top)
        loss = weights[rows] @ (np.maximum(log_odds, 0) - np.log(top) - log_odds * outcomes)
        return loss, weighted @ (fitted - outcomes), (weighted * (small * top * top)) @ inputs.T

    def objective(point: Floats) -> Any:
        blocks = (slice(at, at + _BLOCK_ROWS) for at in range(0, len(events), _BLOCK_ROWS))
        return tuple(map(sum, zip(*(of_rows(point, rows) for rows in blocks), strict=True)))

    return objective
