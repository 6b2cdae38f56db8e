"""Scores that a page may show: none that describes only a few patients."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from medfast.data.arrays import Mask
from medfast.data.disclosure import MIN_PATIENTS
from medfast.stats.intervals import Estimate
from medfast.stats.metrics import METRICS
from medfast.stats.operating_point import OperatingPoint
from medfast.stats.scores import Scores
from medfast.study.results import StudyResult, Subgroup
from medfast.study.sites import AcrossSites, Site

Part = TypeVar("Part", Subgroup, Site)


def shareable(result: StudyResult) -> StudyResult:
    """The study with each of its scores `withheld`."""
    design, positive = result.design, result.cohort.positive
    patients = design.data.patient_counts(design.tested[design.outcome.known])
    scores, threshold = withheld(result.recommended_scores, patients, positive), result.threshold
    if threshold and positive is not None:
        point = OperatingPoint.of(scores, positive)
        threshold = replace(threshold, scores=scores, operating_point=point)
    return replace(
        result,
        models={
            name: replace(model, scores=withheld(model.scores, patients, positive))
            for name, model in result.models.items()
        },
        recommended_scores=scores,
        caveats=result.caveats + few_patients_note(patients),
        threshold=threshold,
        subgroups=[of_part(part, positive) for part in result.subgroups],
        by_site=result.by_site and of_sites(result.by_site, positive),
    )


def count_patients(patients: NDArray[np.integer] | None, rows: Mask) -> int:
    """How many people these rows belong to. Without `patients`, each row is one."""
    return int(np.count_nonzero(rows if patients is None else np.bincount(patients[rows])))


def few_patients_note(patients: Sequence[int]) -> list[str]:
    """Why a page has gaps, if some class has too few `patients`."""
    note = f"A class of fewer than {MIN_PATIENTS} patients has its scores and curves withheld."
    return [note] * any(0 < count < MIN_PATIENTS for count in patients)


def withheld(scores: Scores, patients: Sequence[int], positive: str | None) -> Scores:
    """`scores` with NaN for what rests on too few of each class's `patients`."""
    n_called = scores.confusion.sum(axis=0)
    metrics, per_class = scores.metrics, {}
    for (name, own), n_own, called in zip(
        scores.per_class.items(), patients, n_called, strict=True
    ):
        n_rest = sum(patients) - n_own
        bases = {
            "sensitivity": n_own,
            "specificity": n_rest,
            "ppv": called,
            "npv": n_called.sum() - called,
        }
        hidden = {
            metric: Estimate(math.nan)
            for metric in own
            if bases.get(metric, min(n_own, n_rest)) < MIN_PATIENTS
        }
        per_class[name] = own | hidden
        if name == positive:
            metrics = metrics | {m: nan for m, nan in hidden.items() if METRICS[m].is_per_class}
    is_few = np.less(patients, MIN_PATIENTS) & np.greater(patients, 0)
    confusion = np.where(is_few[:, None], math.nan, scores.confusion)
    return replace(scores, metrics=metrics, per_class=per_class, confusion=confusion)


def of_sites(by_site: AcrossSites, positive: str | None) -> AcrossSites:
    """Each site's scores `withheld`."""
    return replace(by_site, sites=[of_part(site, positive) for site in by_site.sites])


def of_part(part: Part, positive: str | None) -> Part:
    """A subgroup or a site with its scores `withheld`."""
    scores = withheld(part.scores, part.patients, positive)
    if positive is not None and math.isnan(scores.per_class[positive]["auc"].value):
        # Beside the larger side's rate, a score of both sides would give away the smaller one's.
        mixed = (name for name in scores.metrics if name not in ("sensitivity", "specificity"))
        scores = replace(scores, metrics=scores.metrics | dict.fromkeys(mixed, Estimate(math.nan)))
    return replace(part, scores=scores)
