"""The report of a frozen model's scores on another table."""

from dataclasses import replace
from functools import partial

import numpy as np

from medfast.report import curves, incidence, performance, phrases
from medfast.report.exhibits import Plot
from medfast.report.matrices import draw_matrices
from medfast.report.page import render
from medfast.report.site_plot import site_plot
from medfast.report.withholding import of_part, of_sites
from medfast.stats.bootstrap import N_RESAMPLES
from medfast.study.external import LARGE_DIFFERENCE, LARGE_SHARE, ValidationResult

MAX_SHIFTS = 60


def validation_html(result: ValidationResult) -> str:
    """One page that works offline, prints well and holds no patient's row."""
    classes, positive, outcome = result.classes, result.positive, result.outcome
    result = replace(
        result,
        subgroups=[of_part(part, positive) for part in result.subgroups],
        by_site=result.by_site and of_sites(result.by_site, positive),
    )
    risks = curves.by_class(
        result.labels, result.probabilities, classes, positive, outcome.weights, result.patients
    )
    counts = np.bincount(result.labels, minlength=len(classes)).tolist()
    shifts = sorted(result.shifts, key=lambda shift: -shift.size)
    rates, mark = result.scores.metrics, None
    if result.threshold is not None:
        mark = curves.Mark(result.threshold, rates["sensitivity"].value, rates["specificity"].value)
    return render(
        "validation.html",
        result=result,
        words=phrases,
        model=result.title,
        labels=result.codebook,
        shown_classes=[
            classes[at] for at in curves.shown_classes(outcome.labels, outcome.positive)
        ],
        site_plot=result.by_site and site_plot(result.by_site),
        counts=dict(zip(classes, counts, strict=True)),
        hundreds=performance.hundreds(result.scores, positive),
        curves=performance.curve_plots(
            risks, performance.class_lines(risks, len(classes), positive), mark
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
