"""Scores with intervals, from labels and probabilities."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from medfast.data.arrays import Floats
from medfast.evaluation.intervals import Estimate, bounded_interval, normal_interval, slope_interval
from medfast.evaluation.metrics import TITLES, Key, Predictions, measure
from medfast.evaluation.resampling import Resampling


@dataclass(frozen=True, eq=False)
class Scores:
    """Metrics with their 95% intervals, named as in `metrics.TITLES`.

    Attributes
    ----------
    metrics
        `auc`, `accuracy`, `balanced_accuracy`, `f1` and `brier`. With a positive class also its
        `sensitivity`, `specificity`, `ppv`, `npv`, `calibration_slope` and
        `calibration_intercept`; `f1` is then that class's too.
    per_class
        For each class against the rest: `auc`, `f1` and those six.
    confusion
        Rows by true class × predicted class, as the mean over repeats.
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
            "metrics": _plain(self.metrics),
            "per_class": {name: _plain(metrics) for name, metrics in self.per_class.items()},
            "confusion": self.confusion.tolist(),
            "notes": self.notes,
        }


class Sampled(NamedTuple):
    """A metric in each weighing, its variance, and the patients that it rests on."""

    values: Floats
    variance: float
    n_patients: float


@dataclass(frozen=True, eq=False)
class Sample:
    """One model's metrics under one `Resampling`, so that models can be paired."""

    metrics: dict[Key, Sampled]
    confusion: Floats
    #: The factor by which cross-validation's variances exceed the bootstrap's.
    inflation: float

    def scores(self, classes: Sequence[str]) -> Scores:
        """Each metric's value and interval."""
        tables: dict[int | None, dict[str, Estimate]] = {}
        for label in (None, *range(len(classes))):
            names = [name for name in TITLES if (name, label) in self.metrics]
            tables[label] = {name: self._estimate(name, label) for name in names}
        per_class = {name: tables[label] for label, name in enumerate(classes)}
        return Scores(tables[None], per_class, self.confusion, _notes(per_class, self.confusion))

    def _estimate(self, name: str, label: int | None) -> Estimate:
        values, variance, n_patients = self.metrics[name, label]
        value, variance = float(values[0]), variance * self.inflation
        if name == "calibration_slope":
            return slope_interval(value, variance)
        if name == "calibration_intercept":
            return normal_interval(value, variance)
        top = 2.0 if name == "brier" and len(self.confusion) > 2 else 1.0
        value = min(max(value, 0.0), top)
        return bounded_interval(value, variance, n_patients, top, of_ranks=name == "auc")


def score(
    labels: ArrayLike,
    probabilities: ArrayLike,
    classes: Sequence[str],
    *,
    positive: str | None = None,
    groups: ArrayLike | None = None,
    decisions: ArrayLike | None = None,
    folds: ArrayLike | None = None,
    metrics: Iterable[str] = TITLES,
    seed: int = 0,
    n_threads: int | None = None,
) -> Scores:
    """Score probabilities, with intervals that resample patients.

    Parameters
    ----------
    labels
        Each row's place in `classes`.
    probabilities
        Rows × classes, or repeats × rows × classes.
    positive
        The class whose sensitivity and so on are given among the table's metrics.
    groups
        Each row's patient. By default each row is one.
    decisions
        The predicted classes, where a threshold overrides the most probable.
    folds
        The fold that held each row out, if the probabilities are cross-validated. AUC then
        compares only rows of a fold, and intervals allow for the variation in training.
    metrics
        The metrics that are needed, if not all.

    Examples
    --------
    >>> risk = np.array([0.1, 0.4, 0.35, 0.8])
    >>> scores = score([0, 0, 1, 1], np.c_[1 - risk, risk], ["well", "ill"], positive="ill")
    >>> scores.metrics["auc"].value, scores.metrics["sensitivity"].value
    (0.75, 0.5)
    """
    codes = np.asarray(labels, dtype=np.int32)
    repeats = np.asarray(probabilities, dtype=float)
    if repeats.shape[-2:] != (len(codes), len(classes)) or repeats.size == 0:
        raise ValueError("probabilities must have a row for each label and a column for each class")
    if codes.min() < 0 or codes.max() >= len(classes):
        raise ValueError("each label must be a place in classes")
    repeats = repeats.reshape(-1, *repeats.shape[-2:])
    fold_codes = np.broadcast_to(np.asarray(0 if folds is None else folds), repeats.shape[:2])
    decided = repeats.argmax(axis=2) if decisions is None else np.asarray(decisions)
    place = None if positive is None else list(classes).index(positive)
    predictions = [
        Predictions(codes, shares, fold.astype(np.int32), place, decisions=called)
        for shares, fold, called in zip(
            repeats, fold_codes, decided.reshape(fold_codes.shape), strict=True
        )
    ]
    resampling = Resampling.draw(groups, len(codes), seed, n_threads)
    return sample(predictions, resampling, folds is not None, metrics).scores(classes)


def sample(
    repeats: Sequence[Predictions],
    resampling: Resampling,
    cross_validated: bool = True,
    names: Iterable[str] = TITLES,
) -> Sample:
    """The mean of each metric over the repeats of a cross-validation.

    Repeats bring no new patients, so they steady a value and leave its variance as it is.
    """
    n_rows, n_classes = repeats[0].probabilities.shape
    names = list(names)
    totals: Any = 0
    n_known: Any = 0
    confusion = np.zeros(n_classes**2)
    for rows in repeats:
        measures = measure(rows, resampling, names)
        values = np.array([item.values for item in measures.values()])
        n_patients = [item.n_rows * resampling.n_patients / n_rows for item in measures.values()]
        table = np.column_stack([values, variance(values[:, resampling.drawn]), n_patients])
        unknown = np.isnan(table)
        totals, n_known = totals + np.where(unknown, 0, table), n_known + ~unknown
        confusion += np.bincount(rows.labels * n_classes + rows.predicted, minlength=n_classes**2)
    with np.errstate(invalid="ignore"):
        means = totals / n_known
    metrics = {key: Sampled(row[:-2], *row[-2:]) for key, row in zip(measures, means, strict=True)}
    confusion = confusion.reshape(n_classes, n_classes) / len(repeats)
    inflation = _training_inflation(metrics.get(("auc", None))) if cross_validated else 1.0
    return Sample(metrics, confusion, inflation)


def variance(values: Floats) -> Floats:
    """The variance along the last axis, without the NaNs."""
    known = ~np.isnan(values)
    with np.errstate(invalid="ignore", divide="ignore"):
        mean = np.where(known, values, 0).sum(axis=-1) / known.sum(axis=-1)
        squares = np.where(known, values - mean[..., None], 0) ** 2
        return squares.sum(axis=-1) / np.maximum(known.sum(axis=-1) - 1, 0)


def _training_inflation(auc: Sampled | None) -> float:
    """Resampling predictions misses how each row also moves the fits of the other folds.

    That adds most to the variance where a model has learned little but noise. The constants are
    set by simulation.
    """
    if auc is not None and math.isinf(auc.n_patients):
        return 1.0
    is_known = auc is not None and auc.values[0] > 0.5 and auc.variance >= 0
    signal = (auc.values[0] - 0.5) ** 2 / max(auc.variance, 1e-12) if auc and is_known else 0
    return float(1.3 + 0.5 / (1 + signal / 25))


def _plain(metrics: dict[str, Estimate]) -> dict[str, dict[str, float | None]]:
    return {name: estimate.to_dict() for name, estimate in metrics.items()}


def _notes(per_class: dict[str, dict[str, Estimate]], confusion: Floats) -> list[str]:
    notes = []
    actual, called, total = confusion.sum(axis=1), confusion.sum(axis=0), confusion.sum()
    for label, (name, metrics) in enumerate(per_class.items()):
        lost: dict[str, list[str]] = {}
        for metric in (key for key, estimate in metrics.items() if math.isnan(estimate.value)):
            if actual[label] == 0 or math.isclose(actual[label], total):
                reason = f"{'no' if actual[label] == 0 else 'every'} row has that class"
            elif metric in ("ppv", "npv"):
                reason = f"it was {'always' if called[label] else 'never'} predicted"
            elif metric == "auc":
                reason = "no fold holds both that class and another"
            else:
                reason = "its probabilities are constant, or separate it perfectly"
            lost.setdefault(reason, []).append(TITLES[metric])
        for reason, titles in lost.items():
            notes.append(f"Not estimated for class {name}, because {reason}: {', '.join(titles)}.")
    return notes
