"""Which model is best, by how much, and what choosing it is worth.

The highest of many scores flatters its model. So in each resample the model that is best on the
drawn patients is scored on the patients that were left out: the bootstrap bias correction of
Tsamardinos, Greasidou and Borboudakis (2018), which needs no more fits.
"""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from medfast.data.arrays import Floats
from medfast.evaluation.intervals import Estimate, normal_interval
from medfast.evaluation.metrics import merit
from medfast.evaluation.resampling import N_LEFT_OUT, Resampling
from medfast.evaluation.scoring import Sample, Sampled, variance


@dataclass(frozen=True, eq=False)
class Ranking:
    """Models in order, best first.

    Attributes
    ----------
    differences
        Each model's ranking metric minus the best's.
    corrected
        The metrics of choosing the best.
    gain
        How much better than `majority` that choice is.
    """

    order: list[str]
    differences: dict[str, Estimate]
    corrected: Sample
    gain: Estimate


def rank(samples: dict[str, Sample], metric: str, resampling: Resampling) -> Ranking:
    """Rank models, among them `majority`, that were sampled with `resampling.with_left_out()`."""
    sign = merit(metric)
    values = {name: sample.metrics[metric, None].values for name, sample in samples.items()}
    # Of models that tie, as several do at an AUC of 1, the one with the best probabilities leads.
    merits = {name: sign * values[name].round(10) for name in samples}
    for name, sample in samples.items():
        if brier := sample.metrics.get(("brier", None)):
            merits[name] -= 1e-11 * brier.values
    order = sorted(samples, key=lambda name: -merits[name][0])
    best = order[0]
    differences = {}
    for name in order:
        paired = values[name] - values[best]
        inflation = max(samples[name].inflation, samples[best].inflation)
        spread = inflation * float(variance(paired[resampling.drawn]))
        differences[name] = normal_interval(float(paired[0]), spread)

    drawn = np.array([merits[name][resampling.drawn][:N_LEFT_OUT] for name in order])
    winners = np.nan_to_num(drawn, nan=-np.inf).argmax(axis=0)
    corrected = {
        key: _correct([samples[name].metrics[key] for name in order], winners, resampling)
        for key in samples[best].metrics
        if all(key in sample.metrics for sample in samples.values())
    }
    # The choice cannot be worth more than the best that there was to choose.
    own = corrected[metric, None].values
    own[0] = sign * min(sign * own[0], sign * values[best][0])

    gains = sign * (own - values["majority"])
    inflation = samples[next((name for name in order if name != "majority"), best)].inflation
    spread = inflation * _left_out_variance(gains[resampling.left_out])
    gain = normal_interval(float(gains[0]), spread)
    return Ranking(order, differences, Sample(corrected, samples[best].confusion, inflation), gain)


def _correct(ranked: list[Sampled], winners: NDArray[np.intp], resampling: Resampling) -> Sampled:
    """One metric of the resamples' winners, on the patients left out."""
    best, resamples = ranked[0], np.arange(len(winners))
    if not winners.any():
        return best._replace(values=best.values.copy())
    left_out = np.array([item.values[resampling.left_out] for item in ranked])
    chosen = left_out[winners, resamples]
    # Taken as a shift from the best's own value, most of the resampling noise cancels.
    shifts = chosen - left_out[0]
    shifts = shifts[~np.isnan(shifts)]
    values = best.values.copy()
    values[0] += shifts.mean() if len(shifts) else 0
    values[resampling.left_out] = chosen
    finite = [item.n_patients for item in ranked if math.isfinite(item.n_patients)]
    n_patients = best.n_patients if math.isfinite(best.n_patients) else min(finite or [math.inf])
    return Sampled(values, float(np.fmax(best.variance, _left_out_variance(chosen))), n_patients)


def _left_out_variance(values: Floats) -> float:
    """A share 1 / e of the patients is left out, so their means vary e - 1 times too much."""
    return float(variance(values)) / (math.e - 1)
