"""Random-effects meta-analysis of one metric over sites.

Each site's true score is taken to be normal around a mean, with a standard deviation tau, on a
scale without bounds: the logit of an AUC or a rate, the logarithm of a ratio or a loss. Tau is
Paule and Mandel's: the value at which the sites scatter just as much as their weights expect.
With a handful of sites tau is barely known, so the mean's interval takes Student's t. That is the
interval of Hartung and Knapp, in the form that is never narrower than the plain one. The range for
a new site adds tau to the mean's error, and gives up one more degree of freedom for it.
"""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy.special import expit, logit, stdtrit

from medfast.data.arrays import Floats
from medfast.stats.intervals import Estimate, Z, loss_interval, ratio_interval
from medfast.stats.jackknife import MIN_SITES
from medfast.stats.metrics import Metric

_UNKNOWN = Estimate(math.nan)


@dataclass(frozen=True)
class Pooled:
    """A metric over the sites at which it could be estimated.

    Attributes
    ----------
    mean
        The score at a typical site, with its 95% interval. It needs two sites.
    new_site
        The same value, with the range that holds a new site's true score 95 times in 100. That
        needs three.
    tau
        The standard deviation between sites, on the scale of the pooling.
    """

    n_sites: int
    mean: Estimate = _UNKNOWN
    new_site: Estimate = _UNKNOWN
    tau: float = math.nan

    def to_dict(self) -> dict[str, Any]:
        """The mean as an estimate, with `prediction_low`, `prediction_high`, `tau` and `sites`."""
        new_site = self.new_site.to_dict()
        return self.mean.to_dict() | {
            "prediction_low": new_site["low"],
            "prediction_high": new_site["high"],
            "tau": None if math.isnan(self.tau) else self.tau,
            "sites": self.n_sites,
        }


class _Scale(NamedTuple):
    forward: Callable[[Any], Any]
    back: Callable[[Any], Any]


def pool(estimates: Iterable[Estimate], metric: Metric, n_classes: int = 2) -> Pooled:
    """Pool the sites' estimates of a metric. Those that have no interval are passed over.

    Examples
    --------
    >>> from medfast.stats.metrics import METRICS
    >>> sites = [Estimate(0.8, 0.75, 0.84), Estimate(0.7, 0.64, 0.75), Estimate(0.76, 0.7, 0.81)]
    >>> pooled = pool(sites, METRICS["auc"])
    >>> round(pooled.mean.value, 2), pooled.new_site.low < pooled.mean.low
    (0.75, True)
    """
    scale = _scale(metric, n_classes)
    effects = [_effect(estimate, scale) for estimate in estimates if estimate.low < estimate.high]
    effects = [effect for effect in effects if np.isfinite(effect).all()]
    if (n_sites := len(effects)) < 2:
        return Pooled(n_sites)
    values, variances = np.transpose(effects)
    tau_squared = between_variance(values, variances)
    weights = 1 / (variances + tau_squared)
    mean, mean_variance = np.average(values, weights=weights), 1 / weights.sum()

    def around_mean(variance: float, degrees_of_freedom: int) -> Estimate:
        reach = stdtrit(degrees_of_freedom, 0.975) * math.sqrt(variance)
        with np.errstate(over="ignore"):
            return Estimate(*map(float, scale.back(mean + np.array([0, -reach, reach]))))

    typical = around_mean(mean_variance, n_sites - 1)
    new_site = Estimate(typical.value)
    if n_sites >= MIN_SITES:
        new_site = around_mean(mean_variance + tau_squared, n_sites - 2)
    return Pooled(n_sites, typical, new_site, math.sqrt(tau_squared))


def between_variance(values: Floats, variances: Floats) -> float:
    """Paule and Mandel's estimate of tau squared."""
    # The scatter is convex and falls with tau squared, so Newton's steps from 0 never overshoot.
    tau_squared = 0.0
    for _ in range(200):
        weights = 1 / (variances + tau_squared)
        squares = (values - np.average(values, weights=weights)) ** 2
        excess = weights @ squares - (len(values) - 1)
        if excess < 1e-10:
            break
        tau_squared += float(excess / (weights**2 @ squares))
    return tau_squared


def _scale(metric: Metric, n_classes: int) -> _Scale:
    """The scale on which the metric has no bounds."""
    if metric.style == "signed":
        return _Scale(np.asarray, np.asarray)
    if metric.interval in (loss_interval, ratio_interval):
        return _Scale(np.log, np.exp)
    high = metric.multiclass_range if n_classes > 2 else 1
    return _Scale(lambda value: logit(value / high), lambda effect: high * expit(effect))


def _effect(estimate: Estimate, scale: _Scale) -> tuple[float, float]:
    """An estimate on the scale, and the variance that its interval implies."""
    with np.errstate(divide="ignore"):
        value, low, high = scale.forward(np.array([estimate.value, estimate.low, estimate.high]))
    if math.isfinite(high - low):
        return value, ((high - low) / (2 * Z)) ** 2
    # An AUC of 1, or no events at all, lies at infinity. It is moved a quarter of the way along
    # its interval, much as half a count is added to an empty cell, so that the site still counts.
    inner = estimate.low if math.isfinite(low) else estimate.high
    value, end = scale.forward(np.array([0.75 * estimate.value + 0.25 * inner, inner]))
    return value, ((value - end) / Z) ** 2
