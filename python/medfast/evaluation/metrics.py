"""The metrics, each computed for every weighing of the rows at once."""

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from medfast.data.arrays import Codes, Floats
from medfast.evaluation.calibration import slope_and_intercept
from medfast.evaluation.resampling import Resampling

TITLES = {
    "auc": "AUC",
    "accuracy": "accuracy",
    "balanced_accuracy": "balanced accuracy",
    "sensitivity": "sensitivity",
    "specificity": "specificity",
    "ppv": "PPV",
    "npv": "NPV",
    "f1": "F1",
    "brier": "Brier score",
    "calibration_slope": "calibration slope",
    "calibration_intercept": "calibration intercept",
}
UNBOUNDED = ("calibration_slope", "calibration_intercept")

#: A metric's name, and its class or None for the whole table.
Key: TypeAlias = tuple[str, int | None]


@dataclass(frozen=True, eq=False)
class Predictions:
    """True labels beside a model's probabilities, rows × classes.

    `decisions` are the predicted classes, where those are not the most probable ones.
    """

    labels: Codes
    probabilities: Floats
    folds: Codes
    positive: int | None = None
    decisions: NDArray[np.integer] | None = field(default=None, kw_only=True)

    @property
    def n_classes(self) -> int:
        return self.probabilities.shape[1]

    @property
    def predicted(self) -> NDArray[np.integer]:
        return self.probabilities.argmax(axis=1) if self.decisions is None else self.decisions

    def is_constant(self, values: NDArray[np.number]) -> bool:
        """Whether `values` say nothing about a row but its fold."""
        a_row = np.zeros(self.folds.max() + 1, np.intp)
        a_row[self.folds] = np.arange(len(self.folds))
        return bool((values == values.take(a_row[self.folds], axis=0)).all())


class Measure(NamedTuple):
    """A metric in each weighing, and the rows that it rests on: infinitely many if it is exact."""

    values: Floats
    n_rows: float


Family: TypeAlias = Callable[[Predictions, Resampling], Iterator[tuple[Key, Measure]]]


def measure(
    predictions: Predictions, resampling: Resampling, names: Iterable[str] = TITLES
) -> dict[Key, Measure]:
    """These metrics, and those that come with them, for the table and for each class."""
    measures: dict[Key, Measure] = {}
    with np.errstate(divide="ignore", invalid="ignore"):
        for family in dict.fromkeys(_FAMILIES.get(name, _from_counts) for name in names):
            measures.update(family(predictions, resampling))
    if predictions.positive is not None:
        for (name, label), value in list(measures.items()):
            if label == predictions.positive and name != "auc":
                measures[name, None] = value
    return measures


def merit(metric: str) -> int:
    """1 where a higher value is better, and -1 where a lower one is."""
    return -1 if metric == "brier" else 1


def value_of(metric: str, predictions: Predictions) -> float:
    """One metric of the whole table, with no interval."""
    resampling = Resampling.plain(len(predictions.labels))
    return float(measure(predictions, resampling, [metric])[metric, None].values[0])


def _from_counts(rows: Predictions, resampling: Resampling) -> Iterator[tuple[Key, Measure]]:
    n_classes, predicted = rows.n_classes, rows.predicted
    right = np.where(predicted == rows.labels, predicted, n_classes)
    actual, called, hits = resampling.counts([rows.labels, predicted, right], n_classes)
    total = actual.sum(axis=0)
    rejections = total - actual - called + hits
    fractions = {
        "sensitivity": (hits, actual),
        "specificity": (rejections, total - actual),
        "ppv": (hits, called),
        "npv": (rejections, total - called),
        "f1": (hits, (actual + called) / 2),
    }
    per_class = {
        name: list(map(Measure, part / whole, whole[:, 0]))
        for name, (part, whole) in fractions.items()
    }
    for name, measures in per_class.items():
        yield from _each_class(name, measures)
    yield ("accuracy", None), Measure(hits.sum(axis=0) / total, total[0])
    yield ("f1", None), _class_mean(per_class["f1"])
    balanced = _class_mean(per_class["sensitivity"])
    is_exact = actual[:, 0].all() and (predicted == predicted[0]).all()
    yield ("balanced_accuracy", None), balanced._replace(n_rows=math.inf) if is_exact else balanced


def _auc(rows: Predictions, resampling: Resampling) -> Iterator[tuple[Key, Measure]]:
    if rows.n_classes == 2:
        label = 1 if rows.positive is None else rows.positive
        scores = rows.probabilities[:, label : label + 1]
        areas = resampling.auc(scores, rows.labels != label, rows.folds).repeat(2, axis=0)
    else:
        areas = resampling.auc(rows.probabilities, rows.labels, rows.folds)
    cells = rows.folds.astype(np.intp) * rows.n_classes + rows.labels
    counts = np.bincount(cells, minlength=(rows.folds.max() + 1) * rows.n_classes)
    counts = counts.reshape(-1, rows.n_classes)
    # An AUC rests on the rarer side of each fold.
    rarer = np.minimum(counts, counts.sum(axis=1, keepdims=True) - counts).sum(axis=0, dtype=float)
    if resampling.n_resamples and rows.is_constant(rows.probabilities):
        rarer[:] = math.inf
    measures = list(map(Measure, areas, rarer))
    yield from _each_class("auc", measures)
    yield ("auc", None), measures[0] if rows.n_classes == 2 else _class_mean(measures)


def _brier(rows: Predictions, resampling: Resampling) -> Iterator[tuple[Key, Measure]]:
    errors = rows.probabilities - np.eye(rows.n_classes)[rows.labels]
    squares = np.einsum("ij,ij->i", errors, errors) / (2 if rows.n_classes == 2 else 1)
    yield ("brier", None), Measure(resampling.sums([squares])[0] / resampling.total, len(squares))


def _calibration(rows: Predictions, resampling: Resampling) -> Iterator[tuple[Key, Measure]]:
    # A regression per resample would cost far more than all else, so each is one Newton step.
    columns = list(enumerate(rows.probabilities.T))
    fits = [slope_and_intercept(shares, rows.labels == label) for label, shares in columns]
    shifts = resampling.sums(np.concatenate([influence for _, influence in fits]))
    shifts = (shifts - shifts[:, :1]) * (len(rows.labels) / resampling.total)
    for (label, shares), (values, _) in zip(columns, fits, strict=True):
        if rows.is_constant(shares):
            values[0] = math.nan
        for place, name in enumerate(UNBOUNDED):
            yield (name, label), Measure(values[place] + shifts[2 * label + place], len(shares))


def _each_class(name: str, measures: list[Measure]) -> Iterator[tuple[Key, Measure]]:
    return (((name, label), value) for label, value in enumerate(measures))


def _class_mean(measures: list[Measure]) -> Measure:
    """The mean over the classes that have a value. One that a resample lacks keeps its value."""
    known = [item for item in measures if not math.isnan(item.values[0])]
    if not known:
        return measures[0]
    values = np.array([item.values for item in known])
    mean = np.where(np.isnan(values), values[:, :1], values).mean(axis=0)
    return Measure(mean, len(known) / np.linalg.norm([1 / item.n_rows for item in known]))


_FAMILIES: dict[str, Family] = {"auc": _auc, "brier": _brier} | dict.fromkeys(
    UNBOUNDED, _calibration
)
