"""The report of a frozen model's scores on another table."""

import math
from dataclasses import dataclass
from functools import partial

import numpy as np

from medfast.data.arrays import Codes, Floats
from medfast.data.finding import Finding
from medfast.evaluation.catalog import MODELS
from medfast.evaluation.intervals import Estimate
from medfast.evaluation.resampling import N_RESAMPLES
from medfast.evaluation.scoring import Scores
from medfast.report import wording
from medfast.report.exhibits import Plot
from medfast.report.page import render

MAX_SHIFTS = 60
LARGE_DIFFERENCE = 0.5  # standard deviations
LARGE_SHARE = 0.2  # of the rows, newly missing or outside the training values


@dataclass(frozen=True)
class ColumnShift:
    """How one feature differs from the training table. What is unknown is NaN.

    Attributes
    ----------
    training, current
        A short summary in each table, such as "54.4 (9.04)" for a mean and standard deviation.
        It is printed, so it must hold no rare category.
    difference
        The standardised difference: positive where a number has risen, never negative for
        categories.
    missing_training, missing_current
        The share of rows without a value.
    outside
        The share of rows beyond the training range, or with an unseen category.
    """

    column: str
    training: str
    current: str
    difference: float
    missing_training: float
    missing_current: float
    outside: float

    @property
    def size(self) -> float:
        """The worst of the three kinds of shift, on a scale where 1 is large."""
        newly_missing = self.missing_current - self.missing_training
        shares = np.array([newly_missing, self.outside]) / LARGE_SHARE
        return float(np.nanmax([0, abs(self.difference) / LARGE_DIFFERENCE, *shares]))


@dataclass(frozen=True, eq=False, repr=False)
class ValidationResult:
    """A saved model, scored on rows that it was not trained on.

    Attributes
    ----------
    model
        Its name in the catalog.
    labels, probabilities
        Each row's place in `classes`, and rows × classes.
    expected
        The cross-validated metrics that the model carries; it may lack some or all.
    training_counts
        The training rows of each class.
    threshold
        The probability from which a row is called positive, if the model has one.
    """

    model: str
    target: str
    classes: list[str]
    positive: str | None
    labels: Codes
    probabilities: Floats
    scores: Scores
    expected: dict[str, Estimate]
    training_counts: dict[str, int]
    shifts: list[ColumnShift]
    findings: list[Finding]
    threshold: float | None = None
    seed: int = 0


def validation_html(result: ValidationResult) -> str:
    """One page that works offline, prints well and holds no patient's row."""
    # Matplotlib is slow to import, and a validation needs it only for this page.
    from medfast.report import curves, performance
    from medfast.report.matrices import draw_matrices

    classes, positive = result.classes, result.positive
    risks = curves.by_class(result.labels, result.probabilities, classes, positive)
    counts = np.bincount(result.labels, minlength=len(classes)).tolist()
    shifts = sorted(result.shifts, key=lambda shift: -shift.size)
    return render(
        "validation.html",
        result=result,
        words=wording,
        model=MODELS[result.model].title,
        verdict=_verdict(result),
        counts=dict(zip(classes, counts, strict=True)),
        hundreds=performance.hundreds(result.scores, positive),
        curves=performance.curve_plots(
            risks, performance.class_lines(risks, len(classes), positive)
        ),
        confusion=Plot(
            "Confusion",
            "Rows, shaded by their share of the true class.",
            partial(draw_matrices, {result.model: result.scores.confusion}, classes),
        ),
        shifts=shifts[:MAX_SHIFTS],
        shifted=[shift.column for shift in shifts if shift.size >= 1],
        large_difference=LARGE_DIFFERENCE,
        large_share=LARGE_SHARE,
        n_resamples=N_RESAMPLES,
    )


def _verdict(result: ValidationResult) -> str:
    now, before = result.scores.metrics["auc"], result.expected.get("auc", Estimate(math.nan))
    if math.isnan(now.value):
        return (
            "These rows are all of one class, so how well the model separates classes is unknown."
        )
    ends = wording.interval(now)
    found = f"On these rows the AUC is {now.value:.3f}" + (ends and f" (95% interval {ends})")
    found += ", which could be chance." if now.low <= 0.5 <= now.high else "."
    if math.isnan(before.low + now.low):
        return found
    # The tables are independent, so the intervals' facing arms add in squares.
    lower, upper = sorted((now, before), key=lambda estimate: estimate.value)
    reach = math.hypot(lower.high - lower.value, upper.value - upper.low)
    change = "lower than" if lower is now else "higher than"
    if upper.value - lower.value <= reach:
        change = "not clearly different from"
    return f"{found} That is {change} the {before.value:.3f} found in development."
