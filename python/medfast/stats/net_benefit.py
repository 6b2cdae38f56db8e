"""Net benefit at one threshold, as a metric with an interval (Vickers and Elkin's measure)."""

from dataclasses import replace

import numpy as np

from medfast.stats.intervals import normal_interval
from medfast.stats.metrics import Measure, Measures, Metric
from medfast.stats.predictions import Predictions, Resampled

NET_BENEFIT = "net_benefit"


def net_benefit_at(threshold: float) -> Metric:
    """True positives per row, less false ones at the threshold's odds, if a class is positive.

    Examples
    --------
    >>> from medfast.data.outcome import Outcome
    >>> outcome = Outcome(np.array([0, 0, 1, 1]), ["well", "ill"], positive=1)
    >>> risk = np.array([0.1, 0.4, 0.35, 0.8])
    >>> net_benefit_at(0.2).value(Predictions(outcome, np.c_[1 - risk, risk], np.zeros(4, int)))
    0.4375
    """

    def compute(rows: Resampled) -> Measures:
        if (positive := rows.outcome.positive) is None:
            return {}
        is_treated = rows.predictions.probabilities[:, positive] >= threshold
        worth = np.where(rows.outcome.labels == positive, 1, -threshold / (1 - threshold))
        return {None: Measure(rows.mean(np.where(is_treated, worth, 0.0)), rows.n_rows)}

    return Metric(
        NET_BENEFIT, "net benefit", compute, 1, normal_interval, "probabilities", "signed"
    )


def treating_everyone(predictions: Predictions) -> Predictions:
    """The same rows, each above any threshold."""
    return replace(predictions, probabilities=np.ones_like(predictions.probabilities))
