"""Scores with intervals, from predictions."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import scipy  # loads `special` on first use, which a prediction never makes

from medfast.data.arrays import Floats
from medfast.stats.bootstrap import Bootstrap, variance
from medfast.stats.intervals import Estimate
from medfast.stats.jackknife import WithoutSite, with_sites
from medfast.stats.metrics import METRICS
from medfast.stats.predictions import Predictions, Resampled

#: A metric's name, and its class or None for the whole table.
Key: TypeAlias = tuple[str, int | None]


@dataclass(frozen=True, eq=False)
class Scores:
    """Metrics with their 95% intervals.

    Attributes
    ----------
    metrics
        `auc`, `accuracy`, `balanced_accuracy`, `f1`, `brier` and `log_loss`. With a positive class
        also its `sensitivity`, `specificity`, `ppv`, `npv`, `calibration_slope`,
        `calibration_intercept` and `observed_expected`; `f1` is then that class's too. With a
        horizon all allow for censoring, and there is `c_index`.
    per_class
        For each class against the rest: `auc`, `f1` and those seven.
    confusion
        Rows by true class × predicted class, as the mean over repeats. With a horizon, estimates.
    notes
        What could not be estimated, and why.
    """

    metrics: dict[str, Estimate]
    per_class: dict[str, dict[str, Estimate]]
    confusion: Floats
    notes: list[str]

    def to_dict(self) -> dict[str, Any]:
        """Plain values for JSON, with None for NaN."""
        return {
            "metrics": plain(self.metrics),
            "per_class": {name: plain(metrics) for name, metrics in self.per_class.items()},
            "confusion": self.confusion.tolist(),
            "notes": self.notes,
        }


class Distribution(NamedTuple):
    """A metric in each replicate, its variance, and the patients that it rests on."""

    values: Floats
    variance: float
    n_patients: float


@dataclass(frozen=True, eq=False)
class Replicates:
    """One model's metrics under one `Bootstrap`, so that models can be paired."""

    metrics: dict[Key, Distribution]
    classes: list[str]
    confusion: Floats
    #: The factor by which cross-validation's variances exceed the bootstrap's.
    inflation: float
    #: Each metric without each site in turn, if intervals must allow for other sites.
    without_site: dict[Key, WithoutSite] = field(default_factory=dict)
    #: The variance that some metrics gain because the folds' fits disagree.
    between_fits: dict[Key, float] = field(default_factory=dict)

    def estimate(self, key: Key) -> Estimate:
        """One metric's value and interval."""
        values, spread, n_patients = self.metrics[key]
        # The sample is worth fewer patients by the same factor, which matters where there are few.
        spread, n_patients = spread * self.inflation, n_patients / self.inflation
        spread = with_sites(spread + self.between_fits.get(key, 0), self.without_site.get(key))
        return METRICS[key[0]].estimate(float(values[0]), spread, n_patients, len(self.classes))

    def scores(self) -> Scores:
        """Each metric's value and interval."""
        tables: dict[int | None, dict[str, Estimate]] = {}
        for name, label in self.metrics:
            tables.setdefault(label, {})[name] = self.estimate((name, label))
        per_class = {name: tables.get(label, {}) for label, name in enumerate(self.classes)}
        return Scores(tables[None], per_class, self.confusion, _notes(per_class, self.confusion))


def replicate(
    repeats: Sequence[Predictions],
    bootstrap: Bootstrap,
    *,
    cross_validated: bool,
    metrics: Iterable[str] = METRICS,
) -> Replicates:
    """The mean of each metric over the repeats of a cross-validation, or that of one test set.

    Repeats bring no new patients, so they steady a value and leave its variance as it is.

    Examples
    --------
    >>> from medfast.data.outcome import Outcome
    >>> outcome = Outcome(np.array([0, 0, 1, 1]), ["well", "ill"], positive=1)
    >>> risk = np.array([0.1, 0.4, 0.35, 0.8])
    >>> rows = Predictions(outcome, np.c_[1 - risk, risk], folds=np.zeros(4, int))
    >>> scores = replicate([rows], Bootstrap.draw(None, 4, 0), cross_validated=False).scores()
    >>> scores.metrics["auc"].value, scores.metrics["sensitivity"].value
    (0.75, 0.5)
    """
    outcome, names = repeats[0].outcome, list(metrics)
    tables = (_distributions(Resampled(rows, bootstrap), names) for rows in repeats)
    found = next(tables) if len(repeats) == 1 else _mean(tables)
    n_classes = outcome.n_classes
    cells = (outcome.labels * n_classes + rows.predicted for rows in repeats)
    counts: Any = sum(np.bincount(cell, outcome.weights, n_classes**2) for cell in cells)
    confusion = counts.reshape(n_classes, n_classes) / len(repeats)
    inflation = _training_inflation(found.get(("auc", None))) if cross_validated else 1.0
    return Replicates(found, outcome.classes, confusion, inflation)


def between_fits(model: Replicates, predictions: Predictions) -> dict[Key, float]:
    """How much more the folds' decisions differ than sampling explains, as a variance.

    A tree or a weak model can trade much sensitivity for specificity from one fit to the next, and
    the fit to all rows will be one more such draw. A few folds scatter widely by chance, so only
    what lies beyond the 95th percentile of that scatter counts.
    """
    folds, n_folds = predictions.folds, int(predictions.folds.max()) + 1
    weights = np.column_stack([np.ones(n_folds, np.uint8), np.eye(n_folds, dtype=np.uint8)])
    rows = Resampled(predictions, Bootstrap(folds, weights, len(folds)))
    metrics = (METRICS[name] for name in dict.fromkeys(name for name, _ in model.metrics))
    names = [m.name for m in metrics if m.is_per_class and m.needs == "decisions"]
    by_fold = {
        (name, label): measure.values[1:]
        for name in names
        for label, measure in METRICS[name].measure(rows).items()
    }
    sampling = n_folds * np.array([model.metrics[key].variance for key in by_fold])
    by_chance = sampling * scipy.special.chdtri(n_folds - 1, 0.05) / (n_folds - 1)
    excess = np.fmax(variance(np.array([*by_fold.values()])) - by_chance, 0)
    return dict(zip(by_fold, np.nan_to_num(excess, posinf=0).tolist(), strict=True))


def plain(metrics: dict[str, Estimate]) -> dict[str, dict[str, float | None]]:
    """Metrics for JSON."""
    return {name: estimate.to_dict() for name, estimate in metrics.items()}


def _distributions(rows: Resampled, names: list[str]) -> dict[Key, Distribution]:
    """A metric at a time, since with hundreds of classes each takes many megabytes."""
    found, patients_per_row = {}, rows.bootstrap.n_patients / len(rows.outcome)
    drawn = rows.bootstrap.drawn
    for name in names:
        if measures := METRICS[name].measure(rows):
            spreads = variance(np.array([item.values[drawn] for item in measures.values()]))
            for (label, (values, n_rows)), spread in zip(measures.items(), spreads, strict=True):
                found[name, label] = Distribution(values, spread, n_rows * patients_per_row)
    return found


def _mean(repeats: Iterable[dict[Key, Distribution]]) -> dict[Key, Distribution]:
    """Each number's mean over the repeats in which it is known."""
    totals: dict[Key, Floats] = {}
    n_known: dict[Key, Any] = {}
    for repeat in repeats:
        for key, (values, *rest) in repeat.items():
            is_known = ~np.isnan(numbers := np.append(values, rest))
            totals[key] = totals.get(key, 0) + np.where(is_known, numbers, 0)
            n_known[key] = n_known.get(key, 0) + is_known.astype(np.int16)
    with np.errstate(invalid="ignore"):
        means = ((key, total / n_known[key]) for key, total in totals.items())
        return {key: Distribution(mean[:-2], *mean[-2:]) for key, mean in means}


def _training_inflation(auc: Distribution | None) -> float:
    """Resampling predictions misses how each row also moves the fits of the other folds.

    That adds most to the variance where a model has learned little but noise. There it doubles, as
    each pair of rows then counts once in each row's fold. The lower end is set by simulation.
    """
    if auc is not None and math.isinf(auc.n_patients):
        return 1.0
    is_known = auc is not None and auc.values[0] > 0.5 and auc.variance >= 0
    signal = (auc.values[0] - 0.5) ** 2 / max(auc.variance, 1e-12) if auc and is_known else 0
    return float(1.5 + 0.5 / (1 + signal / 25))


def _notes(per_class: dict[str, dict[str, Estimate]], confusion: Floats) -> list[str]:
    if not confusion.any():
        return ["Not estimated, because no row was followed to the horizon: every score at it."]
    notes = []
    for (name, metrics), n_rows in zip(per_class.items(), confusion.sum(axis=1), strict=True):
        absent = "no row has that class" if n_rows == 0 else None
        absent = "every row has that class" if math.isclose(n_rows, confusion.sum()) else absent
        lost: dict[str, list[str]] = {}
        for metric in (METRICS[key] for key, item in metrics.items() if math.isnan(item.value)):
            lost.setdefault(absent or metric.undefined, []).append(metric.title)
        for reason, titles in lost.items():
            notes.append(f"Not estimated for class {name}, because {reason}: {', '.join(titles)}.")
    return notes
