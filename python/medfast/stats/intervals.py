"""95% intervals from a bootstrap variance.

Percentile intervals fail where clinical scores tend to lie: twelve cases, all found, give a
sensitivity of 1 in every resample. So a bounded score gets the quantiles of a beta distribution
with its bootstrap mean and variance, after adding a pseudo-patient who is half right and half
wrong. For a proportion of independent rows that is Jeffreys' interval. For AUC, which is a mean of
ranks, that patient has a random rank. bench/coverage measures how well this does.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple, Self

import scipy  # loads `special` on first use, which a prediction never makes

Z = 1.959963984540054
# Resampled slopes are one Newton step from the fit, which understates their variance this much.
_SLOPE_CURVATURE = 1.3


@dataclass(frozen=True)
class Estimate:
    """A value and its 95% interval. What could not be estimated is NaN."""

    value: float
    low: float = math.nan
    high: float = math.nan

    def scaled(self, factor: float) -> Self:
        """The estimate of this quantity times a positive `factor`."""
        return type(self)(factor * self.value, factor * self.low, factor * self.high)

    def to_dict(self) -> dict[str, float | None]:
        """`value`, `low` and `high`, with None for what is not finite."""
        return {name: float(x) if math.isfinite(x) else None for name, x in vars(self).items()}


def normal_interval(value: float, variance: float, n_patients: float = 0) -> Estimate:
    """For a value with no bound near it."""
    reach = Z * math.sqrt(variance)
    return Estimate(value, value - reach, value + reach)


def slope_interval(value: float, variance: float, n_patients: float = 0) -> Estimate:
    """For a calibration slope, whose error grows with its size. So it is normal in asinh."""
    reach = Z * math.sqrt(_SLOPE_CURVATURE * variance / (1 + value**2))
    center, reach = math.asinh(value), min(reach, 20)
    return Estimate(value, math.sinh(center - reach), math.sinh(center + reach))


def ratio_interval(value: float, variance: float, n_expected: float) -> Estimate:
    """For observed over expected events, whose logarithm is normal. For none, Poisson's limit."""
    if value == 0:
        return Estimate(value, value, -math.log(0.025) / n_expected)
    if not value < math.inf:
        return Estimate(math.nan)
    factor = math.exp(min(Z * math.sqrt(variance) / value, 20))
    return Estimate(value, value / factor, value * factor)


def proportion_interval(value: float, variance: float, n_patients: float) -> Estimate:
    """For a mean from 0 to 1 over `n_patients`. Infinitely many make it exact."""
    return _beta_interval(value, variance, n_patients, _Prior(1, 1 / 2, 1 / 4))


def rank_interval(value: float, variance: float, n_patients: float) -> Estimate:
    """For a mean of ranks from 0 to 1, as AUC is."""
    return _beta_interval(value, variance, n_patients, _Prior(1, 1 / 2, 1 / 12))


def loss_interval(value: float, variance: float, n_patients: float) -> Estimate:
    """For a mean of losses from 0 up: a gamma distribution's quantiles."""
    if math.isnan(value + variance):
        return Estimate(value)
    value = max(value, 0.0)
    # A confident miss is what a small sample most likely lacks, so the pseudo-patient may be one.
    mean, spread = _Prior(1, 1, 4).pool(value, variance, n_patients)
    low, high = scipy.special.gammaincinv(mean**2 / spread, [0.025, 0.975]) * spread / mean
    return Estimate(value, min(float(low), value), max(float(high), value))


class _Prior(NamedTuple):
    """A pseudo-count of patients, and the mean and variance of their scores."""

    n_patients: float
    mean: float
    variance: float

    def pool(self, value: float, variance: float, n_patients: float) -> tuple[float, float]:
        """The mean over real patients and pseudo-patients, and that mean's variance."""
        weight = self.n_patients / (n_patients + self.n_patients)
        mean = value + weight * (self.mean - value)
        of_real = n_patients * variance + (value - mean) ** 2
        of_pseudo = self.variance + (self.mean - mean) ** 2
        pooled = (1 - weight) * of_real + weight * of_pseudo
        return mean, pooled / (n_patients + self.n_patients + 1)


def _beta_interval(value: float, variance: float, n_patients: float, prior: _Prior) -> Estimate:
    value = min(max(value, 0.0), 1.0)
    if math.isinf(n_patients):
        return Estimate(value, value, value)
    if math.isnan(value + variance):
        return Estimate(value)
    mean, spread = prior.pool(value, variance, n_patients)
    size = max(mean * (1 - mean) / spread - 1, 1.0)
    low, high = scipy.special.betaincinv(mean * size, (1 - mean) * size, [0.025, 0.975])
    return Estimate(value, min(float(low), value), max(float(high), value))


def predictive_values(
    sensitivity: Estimate, specificity: Estimate, prevalence: float
) -> tuple[Estimate, Estimate]:
    """PPV and NPV by Bayes' rule, where the positive class has this prevalence."""
    return (
        _posterior(sensitivity, specificity, prevalence),
        _posterior(specificity, sensitivity, 1 - prevalence),
    )


def likelihood_ratios(sensitivity: Estimate, specificity: Estimate) -> tuple[Estimate, Estimate]:
    """Those of a positive and of a negative result. An empty cell still leaves one finite limit."""
    return (
        _ratio(sensitivity, _complement(specificity)),
        _ratio(_complement(sensitivity), specificity),
    )


def _complement(rate: Estimate) -> Estimate:
    return Estimate(1 - rate.value, 1 - rate.high, 1 - rate.low)


def _ratio(top: Estimate, bottom: Estimate) -> Estimate:
    if not top.value + bottom.value > 0:
        return Estimate(math.nan)
    inverse_of_most = _least_ratio(bottom, top)
    return Estimate(
        top.value / bottom.value if bottom.value else math.inf,
        _least_ratio(top, bottom),
        1 / inverse_of_most if inverse_of_most else math.inf,
    )


def _posterior(hit: Estimate, other_hit: Estimate, prior: float) -> Estimate:
    false_alarm = _complement(other_hit)
    if not hit.value + false_alarm.value > 0:
        return Estimate(math.nan)
    odds = prior / max(1 - prior, math.ulp(1.0))  # 1 less a tiny prevalence rounds to 1
    least, inverse_of_most = _least_ratio(hit, false_alarm), _least_ratio(false_alarm, hit)
    return Estimate(
        odds * hit.value / (odds * hit.value + false_alarm.value),
        odds * least / (odds * least + 1),
        odds / (odds + inverse_of_most),
    )


def _least_ratio(top: Estimate, bottom: Estimate) -> float:
    """The lower limit of a ratio, from the limits of its independent parts (Fieller's method)."""
    lower = top.low * (2 * top.value - top.low)
    upper = bottom.high * (2 * bottom.value - bottom.high)
    product = top.value * bottom.value
    denominator = product + math.sqrt(max(product**2 - lower * upper, 0))
    return lower / denominator if denominator else 0.0
