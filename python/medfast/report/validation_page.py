"""The report of a frozen model's scores on another table."""

import math
from functools import partial

import numpy as np

from medfast.report import curves, incidence, performance, phrases
from medfast.report.exhibits import Plot
from medfast.report.matrices import draw_matrices
from medfast.report.page import render
from medfast.stats.bootstrap import N_RESAMPLES
from medfast.stats.intervals import Estimate
from medfast.study.external import LARGE_DIFFERENCE, LARGE_SHARE, ValidationResult

MAX_SHIFTS = 60


def validation_html(result: ValidationResult) -> str:
    """One page that works offline, prints well and holds no patient's row."""
    classes, positive = result.classes, result.positive
    risks = curves.by_class(result.labels, result.probabilities, classes, positive, result.weights)
    counts = np.bincount(result.labels, minlength=len(classes)).tolist()
    shifts = sorted(result.shifts, key=lambda shift: -shift.size)
    changed_units = [item.shareable for item in result.findings if item.kind == "unit-change"]
    return render(
        "validation.html",
        result=result,
        words=phrases,
        model=result.title,
        verdict=" ".join([_verdict(result), *changed_units]),
        counts=dict(zip(classes, counts, strict=True)),
        hundreds=performance.hundreds(result.scores, positive),
        curves=performance.curve_plots(
            risks, performance.class_lines(risks, len(classes), positive)
        ),
        confusion=Plot(
            "Confusion",
            "Rows, shaded by their share of the true class."
            + " They are weighted to allow for censoring." * bool(result.follow_up),
            partial(draw_matrices, {result.model: result.scores.confusion}, classes),
        ),
        risk_groups=incidence.exhibits(result.risk_groups),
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
    ends = phrases.interval(now)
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
