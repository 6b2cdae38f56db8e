"""The metrics. Each is one definition here, and tuning, intervals and every output follow it."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np

from medfast import _core
from medfast.data.arrays import Floats, Mask
from medfast.data.follow_up import EVENT, times_at_risk
from medfast.stats import intervals
from medfast.stats.bootstrap import Bootstrap
from medfast.stats.intervals import Estimate
from medfast.stats.predictions import Predictions, Resampled

_LEAST_PROBABILITY = np.finfo(float).eps  # as in scikit-learn's log loss


class Measure(NamedTuple):
    """A metric in each replicate, and the rows that it rests on: infinitely many if it is exact."""

    values: Floats
    n_rows: float


#: A metric for each class against the rest, and under None for the whole table.
Measures: TypeAlias = dict[int | None, Measure]
Computation: TypeAlias = Callable[[Resampled], Measures]


@dataclass(frozen=True)
class Metric:
    """How a score is computed, bounded, ranked and written.

    Attributes
    ----------
    compute
        With a positive class, that class's measure is the table's.
    direction
        1 if models can be ranked by it and higher is better, -1 if lower is, and else 0.
    interval
        From a value, its variance and the patients that it rests on. It knows the bounds.
    needs
        Whether it depends on the "decisions", the "probabilities" or only their "order".
    style, digits
        A report writes a "rate" as a percentage. A "signed" value can be negative.
    is_per_class
        Whether only a positive class gives it a value for the table.
    needs_times
        Whether only an outcome with follow-up gives it a value.
    undefined
        Why it can lack a value for a class that some rows have and others do not.
    """

    name: str
    title: str
    compute: Computation
    direction: int = 0
    interval: Callable[[float, float, float], Estimate] = intervals.proportion_interval
    needs: Literal["decisions", "probabilities", "order"] = "decisions"
    style: Literal["rate", "number", "signed"] = "number"
    digits: int = 3
    is_per_class: bool = False
    needs_times: bool = False
    undefined: str = "its probabilities are constant, or separate it perfectly"
    #: The factor by which its range grows with more than two classes.
    multiclass_range: float = 1

    def measure(self, rows: Resampled) -> Measures:
        """The metric in each replicate."""
        with np.errstate(divide="ignore", invalid="ignore"):
            measures = self.compute(rows)
        if (positive := rows.outcome.positive) is not None and positive in measures:
            measures[None] = measures[positive]
        return measures

    def value(self, predictions: Predictions) -> float:
        """The metric of the whole table, with no interval."""
        rows = Resampled(predictions, Bootstrap.plain(len(predictions.outcome)))
        return float(self.measure(rows)[None].values[0])

    def estimate(
        self, value: float, variance: float, n_patients: float, n_classes: int
    ) -> Estimate:
        """A value with its interval."""
        scale = self.multiclass_range if n_classes > 2 else 1
        return self.interval(value / scale, variance / scale**2, n_patients).scaled(scale)


#: By name, in the order in which they are shown.
METRICS: dict[str, Metric] = {}


def metric(title: str, **traits: Any) -> Callable[[Computation], Computation]:
    """Define a metric by the function that computes it, whose name it takes."""

    def register(compute: Computation) -> Computation:
        METRICS[compute.__name__] = Metric(compute.__name__, title, compute, **traits)
        return compute

    return register


@metric(
    "AUC",
    direction=1,
    interval=intervals.rank_interval,
    needs="order",
    undefined="no fold holds both that class and another",
)
def auc(rows: Resampled) -> Measures:
    outcome, predictions, n_classes = rows.outcome, rows.predictions, rows.outcome.n_classes
    if outcome.weights is not None:
        is_case = outcome.labels == 1
        area = _concordance(rows, ~is_case, is_case, outcome.weights)
        return {0: area, 1: area, None: area}
    if n_classes == 2:
        label = 1 if outcome.positive is None else outcome.positive
        risks = predictions.probabilities[:, label : label + 1]
        areas = rows.bootstrap.auc(risks, outcome.labels != label, predictions.folds).repeat(2, 0)
    else:
        areas = rows.bootstrap.auc(predictions.probabilities, outcome.labels, predictions.folds)
    cells = predictions.folds.astype(np.intp) * n_classes + outcome.labels
    counts = np.bincount(cells, minlength=(predictions.folds.max() + 1) * n_classes)
    counts = counts.reshape(-1, n_classes)
    # An AUC rests on the rarer side of each fold.
    rarer = np.minimum(counts, counts.sum(axis=1, keepdims=True) - counts).sum(axis=0, dtype=float)
    if rows.bootstrap.n_resamples and predictions.is_constant(predictions.probabilities):
        rarer[:] = math.inf
    measures = _each_class(areas, rarer)
    return measures | {None: measures[0] if n_classes == 2 else _class_mean(measures)}


@metric("C-index", direction=1, interval=intervals.rank_interval, needs="order", needs_times=True)
def c_index(rows: Resampled) -> Measures:
    """Harrell's, over all of follow-up."""
    if (follow_up := rows.outcome.follow_up) is None:
        return {}
    times = times_at_risk(follow_up.times, follow_up.status)
    return {None: _concordance(rows, times, follow_up.status == EVENT, np.ones(len(times)))}


@metric("accuracy", direction=1, style="rate")
def accuracy(rows: Resampled) -> Measures:
    return {None: Measure(rows.counts.hits.sum(axis=0) / rows.counts.total, rows.n_rows)}


@metric("balanced accuracy", direction=1, style="rate")
def balanced_accuracy(rows: Resampled) -> Measures:
    mean, predicted = _class_mean(sensitivity(rows)), rows.predictions.predicted
    is_exact = rows.counts.actual[:, 0].all() and (predicted == predicted[0]).all()
    return {None: mean._replace(n_rows=math.inf) if is_exact else mean}


@metric("sensitivity", direction=1, style="rate", is_per_class=True)
def sensitivity(rows: Resampled) -> Measures:
    return _fractions(rows.counts.hits, rows.counts.actual)


@metric("specificity", direction=1, style="rate", is_per_class=True)
def specificity(rows: Resampled) -> Measures:
    return _fractions(rows.counts.rejections, rows.counts.total - rows.counts.actual)


@metric("PPV", style="rate", is_per_class=True, undefined="it was never predicted")
def ppv(rows: Resampled) -> Measures:
    return _fractions(rows.counts.hits, rows.counts.predicted)


@metric("NPV", style="rate", is_per_class=True, undefined="it was always predicted")
def npv(rows: Resampled) -> Measures:
    return _fractions(rows.counts.rejections, rows.counts.total - rows.counts.predicted)


@metric("F1", direction=1)
def f1(rows: Resampled) -> Measures:
    measures = _fractions(rows.counts.hits, (rows.counts.actual + rows.counts.predicted) / 2)
    return measures | {None: _class_mean(measures)}


@metric("Brier score", direction=-1, needs="probabilities", multiclass_range=2)
def brier(rows: Resampled) -> Measures:
    errors = rows.predictions.probabilities.copy()
    errors[np.arange(len(errors)), rows.outcome.labels] -= 1
    squares = np.einsum("ij,ij->i", errors, errors) / (2 if rows.outcome.n_classes == 2 else 1)
    return {None: Measure(rows.mean(squares), rows.n_rows)}


@metric("log loss", direction=-1, interval=intervals.loss_interval, needs="probabilities")
def log_loss(rows: Resampled) -> Measures:
    of_truth = rows.predictions.probabilities[np.arange(len(rows.outcome)), rows.outcome.labels]
    losses = -np.log(np.maximum(of_truth, _LEAST_PROBABILITY))
    return {None: Measure(rows.mean(losses), rows.n_rows)}


_CALIBRATION = {"needs": "probabilities", "style": "signed", "digits": 2, "is_per_class": True}


@metric("calibration slope", interval=intervals.slope_interval, **_CALIBRATION)
def calibration_slope(rows: Resampled) -> Measures:
    return _each_class(rows.calibration[0], [rows.n_rows] * rows.outcome.n_classes)


@metric("calibration intercept", interval=intervals.normal_interval, **_CALIBRATION)
def calibration_intercept(rows: Resampled) -> Measures:
    return _each_class(rows.calibration[1], [rows.n_rows] * rows.outcome.n_classes)


@metric(
    "observed/expected",
    interval=intervals.ratio_interval,
    needs="probabilities",
    digits=2,
    is_per_class=True,
    undefined="its probabilities are all zero",
)
def observed_expected(rows: Resampled) -> Measures:
    observed = rows.counts.actual / rows.counts.total
    # A row that was censored early has no class, but it has a risk.
    expected = rows.bootstrap.sums(rows.predictions.probabilities.T) / rows.bootstrap.total
    ratios = np.where(expected > 0, observed / expected, np.nan)
    return _each_class(ratios, expected[:, 0] * rows.n_rows)


def _concordance(rows: Resampled, times: Floats | Mask, is_event: Mask, weights: Floats) -> Measure:
    """How often, in pairs of one fold, the row with the earlier event has the higher risk."""
    predictions = rows.predictions
    risks = predictions.probabilities[:, 1]
    pairs = _core.metrics_pairs(risks, times, is_event, weights, predictions.folds)
    shares = rows.bootstrap.share_of_pairs(*pairs)
    if predictions.is_constant(risks):
        return Measure(np.where(np.isnan(shares), np.nan, 0.5), math.inf)
    # It rests on the rows that are in many pairs, which are those of the rarer side.
    return Measure(shares, (pairs[1].sum() / 2) ** 2 / np.square(pairs[1]).sum())


def _each_class(values: Floats, n_rows: Iterable[float]) -> Measures:
    return dict(enumerate(map(Measure, values, n_rows)))


def _fractions(part: Floats, whole: Floats) -> Measures:
    return _each_class(part / whole, whole[:, 0])


def _class_mean(measures: Measures) -> Measure:
    """The mean over the classes that have a value. One that a resample lacks keeps its value."""
    known = [item for item in measures.values() if not math.isnan(item.values[0])]
    if not known:
        return measures[0]
    values = np.array([item.values for item in known])
    mean = np.where(np.isnan(values), values[:, :1], values).mean(axis=0)
    return Measure(mean, len(known) / np.linalg.norm([1 / item.n_rows for item in known]))
