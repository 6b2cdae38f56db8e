"""The parts that the reports of a study and of a validation share."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from medfast.report import curves
from medfast.report.exhibits import Plot
from medfast.stats.scores import Scores

MAX_ARRAYS = 4
MIN_ROWS = 10  # fewer say too little about a hundred


class Hundred(NamedTuple):
    """How many of a hundred rows of one kind are classified correctly."""

    kind: str
    n_correct: int


def hundreds(
    scores: Scores, positive: str | None, name: Callable[[str], str] = str
) -> list[Hundred]:
    """Sensitivity and specificity, or each class's sensitivity, as natural frequencies."""
    sizes = dict(zip(scores.per_class, np.nansum(scores.confusion, axis=1).round(), strict=True))
    rates = [(name(kind), scores.per_class[kind]["sensitivity"], n) for kind, n in sizes.items()]
    if positive is not None:
        n_positive = sizes.pop(positive)
        rest = name(next(iter(sizes))) if len(sizes) == 1 else f"not {name(positive)}"
        rates = [
            (name(positive), scores.metrics["sensitivity"], n_positive),
            (rest, scores.metrics["specificity"], sum(sizes.values())),
        ]
    if len(rates) > MAX_ARRAYS:
        return []
    return [Hundred(kind, round(100 * rate.value)) for kind, rate, n in rates if n >= MIN_ROWS]


def curve_plots(
    series: Sequence[curves.Risks], subject: str, mark: curves.Mark | None = None
) -> list[Plot]:
    """The four curves with their captions. `subject` says what the lines are."""
    if not series:
        return []
    where = f"the threshold, {mark.threshold:.3g}." if mark else ""
    return [
        Plot(
            "ROC curve",
            f"{subject} The dashed line is chance." + (where and f" The dot is {where}"),
            partial(curves.roc, series, mark),
        ),
        Plot(
            "Precision-recall curve",
            "Dashed: the prevalence, which is the PPV of guessing.",
            partial(curves.precision_recall, series),
        ),
        Plot(
            "Calibration",
            "A spline on the predicted log-odds, with a 95% band. On the dashed line, "
            "probabilities can be taken at face value. Below: how they spread in the class and "
            "outside it, on a square-root scale.",
            partial(curves.calibration, series),
        ),
        Plot(
            "Decision curve",
            "A model helps at the thresholds where it lies above both acting on everyone (dashed) "
            "and acting on no one (zero)." + (where and f" Dotted: {where}"),
            partial(curves.decision_curve, series, mark),
        ),
    ]


def class_lines(series: Sequence[curves.Risks], n_classes: int, positive: str | None) -> str:
    """What the lines of `curves.by_class` are."""
    if positive is not None:
        return f"Class “{positive}” against the rest."
    if n_classes > len(series):
        return f"The {len(series)} largest of {n_classes} classes, each against the rest."
    return "Each class against the rest."
