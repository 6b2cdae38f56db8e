"""How far probabilities are from meaning what they say."""

import numpy as np
import scipy  # loads `special` on first use, which a prediction never makes
from numpy.typing import NDArray

from medfast import _core
from medfast.data.arrays import Floats

# Probabilities are kept this far from 0 and 1 before their log-odds are regressed on.
_MARGIN = 1e-6


def slope_and_intercept(
    probabilities: Floats, events: NDArray[np.bool_], weights: Floats | None = None
) -> tuple[Floats, Floats]:
    """The calibration slope and intercept of one class, and each row's influence on the two.

    The slope is that of a logistic regression of the events on the predicted log-odds, and the
    intercept is that regression's with the slope held at 1. NaN where there is no finite fit.
    """
    values, influence = np.full(2, np.nan), np.zeros((2, len(events)))
    log_odds = scipy.special.logit(np.clip(probabilities, _MARGIN, 1 - _MARGIN))
    ones = np.ones(len(events))
    weights = ones if weights is None else weights
    cases, others = log_odds[events & (weights > 0)], log_odds[~events & (weights > 0)]
    if not len(cases) or not len(others):
        return values, influence
    is_separated = cases.min() >= others.max() or others.min() >= cases.max()
    fits = {1: (np.empty((len(events), 0)), log_odds)}
    if not is_separated:
        fits[0] = (log_odds[:, None], np.zeros(len(events)))
    for place, (columns, offsets) in fits.items():
        training = _core.LinearTraining(events, 2, weights=weights, offsets=offsets, alphas=[0])
        fitted = _core.linear_fit_logistic(columns, training, n_threads=None)
        point = np.append(fitted["slopes"], fitted["intercepts"])
        design = np.vstack([columns.T, ones])
        risks = scipy.special.expit(point @ design + offsets)
        hessian = (design * (weights * risks * (1 - risks))) @ design.T
        values[place] = point[0]
        influence[place] = np.linalg.pinv(hessian)[0] @ design * (weights * (events - risks))
    return values, influence
