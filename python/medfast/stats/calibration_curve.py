"""The observed risk as a smooth function of the predicted one, with a 95% band.

The events are regressed on a natural cubic spline of the predicted log-odds, so that perfect
calibration is a straight line and one of the curves that can be fitted. Unlike a local average, it
stays between 0 and 1, and does not depend on how rows are grouped.

The band is pointwise. Its variance is the sandwich estimate over patients, which allows for
repeated rows and for weights. Where all rows are of one class that estimate shrinks to nothing,
just where least is known, so the likelihood's own variance is used if it is larger.
"""

from typing import NamedTuple

import numpy as np
from scipy.interpolate import CubicSpline
from scipy.optimize import minimize
from scipy.special import expit, logit

from medfast.data.arrays import Codes, Floats, Mask
from medfast.stats.intervals import Z

_MARGIN = 1e-4  # the curve is drawn on the scale of probability, where smaller risks are one point
_PRIOR_VARIANCE = 100  # of the log-odds at a knot; it keeps a separated fit finite
#: The knots' quantiles, by the least number of rows on the rarer side that they need. Two knots
#: give a straight line.
_KNOTS = {100: [0.05, 0.35, 0.65, 0.95], 20: [0.1, 0.5, 0.9], 0: [0.0, 1.0]}


class CalibrationCurve(NamedTuple):
    """The observed risk, and its band, at each of some predicted risks."""

    observed: Floats
    low: Floats
    high: Floats


def calibration_curve(
    events: Mask,
    risks: Floats,
    at: Floats,
    weights: Floats | None = None,
    patients: Codes | None = None,
) -> CalibrationCurve:
    """The curve `at` these predicted risks."""
    row_weights = np.ones(len(events)) if weights is None else weights
    log_odds = _log_odds(risks)
    knots = _knots(log_odds, events)
    basis = _basis(log_odds, knots)

    def loss(point: Floats) -> tuple[float, Floats]:
        fitted = basis @ point
        deviance = float(row_weights @ (np.logaddexp(0, fitted) - events * fitted))
        gradient = (row_weights * (expit(fitted) - events)) @ basis
        pull = point / _PRIOR_VARIANCE
        return deviance + float(point @ pull) / 2, gradient + pull

    def hessian(point: Floats) -> Floats:
        fitted = expit(basis @ point)
        information = (basis.T * (row_weights * fitted * (1 - fitted))) @ basis
        return information + np.eye(len(point)) / _PRIOR_VARIANCE

    best = minimize(loss, knots, method="trust-exact", jac=True, hess=hessian).x
    covariance = np.linalg.inv(hessian(best))
    scores = basis.T * (row_weights * (events - expit(basis @ best)))
    if patients is not None:
        scores = np.array([np.bincount(patients, score) for score in scores])
    sandwich = covariance @ scores @ scores.T @ covariance

    wanted = _basis(_log_odds(at), knots)
    variances = [np.sum(wanted @ matrix * wanted, axis=1) for matrix in (covariance, sandwich)]
    center, reach = wanted @ best, Z * np.sqrt(np.max(variances, axis=0))
    return CalibrationCurve(expit(center), expit(center - reach), expit(center + reach))


def _log_odds(risks: Floats) -> Floats:
    return logit(np.clip(risks, _MARGIN, 1 - _MARGIN))


def _knots(log_odds: Floats, events: Mask) -> Floats:
    n_rarer = min(events.sum(), (~events).sum())
    quantiles = next(places for least, places in _KNOTS.items() if n_rarer >= least)
    # Rounding joins the knots that differ only by the fold whose fit gave them.
    knots = np.unique(np.quantile(log_odds, quantiles).round(1))
    return knots if len(knots) > 2 else np.unique(np.quantile(log_odds, [0, 1]).round(1))


def _basis(log_odds: Floats, knots: Floats) -> Floats:
    """Rows × knots: the splines that are 1 at one knot and 0 at the others, straight beyond."""
    if len(knots) == 1:
        return np.ones((len(log_odds), 1))
    splines = CubicSpline(knots, np.eye(len(knots)), bc_type="natural")
    inside = np.clip(log_odds, knots[0], knots[-1])
    return splines(inside) + splines(inside, 1) * (log_odds - inside)[:, None]
