"""The report of a frozen model's scores on another table."""

from dataclasses import replace
from functools import partial

import numpy as np

from medfast.data.dataset import patients_by_class
from medfast.report import curves, incidence, performance, phrases
from medfast.report.exhibits import Plot
from medfast.report.matrices import draw_matrices
from medfast.report.naming import named_groups, named_sites, named_time
from medfast.report.page import render
from medfast.report.site_plot import site_exhibits
from medfast.report.withholding import few_patients_note, of_part, of_sites, withheld
from medfast.stats.bootstrap import N_RESAMPLES
from medfast.stats.operating_point import OperatingPoint
from medfast.study.external import LARGE_DIFFERENCE, LARGE_SHARE, ValidationResult

MAX_SHIFTS = 60


def validation_html(result: ValidationResult) -> str:
    """One page that works offline, prints well and holds no patient's row."""
    classes, positive, outcome = result.classes, result.positive, result.outcome
    codebook, patients = result.codebook, patients_by_class(outcome, result.patients, outcome.known)
    class_name = partial(codebook.level, result.target)
    names, positive_name = [*map(class_name, classes)], positive and class_name(positive)
    scores = withheld(result.scores, patients, positive)
    result = replace(
        result,
        scores=scores,
        subgroups=[of_part(part, positive) for part in result.subgroups],
        by_site=result.by_site and named_sites(of_sites(result.by_site, positive), codebook),
    )
    risks = curves.by_class(
        result.labels, result.probabilities, names, positive_name, outcome.weights, result.patients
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
        labels=codebook,
        class_name=class_name,
        caveats=result.caveats + few_patients_note(patients),
        follow_up=result.follow_up and named_time(result.follow_up, codebook),
        point=OperatingPoint.of(scores, positive) if mark and positive is not None else None,
        shown_classes=[
            classes[at] for at in curves.shown_classes(outcome.labels, outcome.positive)
        ],
        sites=result.by_site and site_exhibits(result.by_site),
        counts=dict(zip(classes, counts, strict=True)),
        hundreds=performance.hundreds(scores, positive, class_name),
        curves=performance.curve_plots(
            risks, performance.class_lines(risks, len(classes), positive_name), mark
        ),
        confusion=Plot(
            "Confusion",
            "Rows, shaded by their share of the true class."
            + " They are weighted to allow for censoring." * bool(result.follow_up),
            partial(draw_matrices, {result.model: scores.confusion}, names),
        ),
        risk_groups=incidence.exhibits(named_groups(result.risk_groups, codebook)),
        shifts=shifts[:MAX_SHIFTS],
        shifted=[shift.column for shift in shifts if shift.size >= 1],
        large_difference=LARGE_DIFFERENCE,
        large_share=LARGE_SHARE,
        n_resamples=N_RESAMPLES,
    )
