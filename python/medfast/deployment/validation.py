"""Scoring a frozen model on another site's table."""

import os
from dataclasses import replace
from itertools import repeat
from typing import Any

import numpy as np

from medfast.data.arrays import Floats
from medfast.data.finding import Finding
from medfast.data.outcome import Outcome
from medfast.deployment.intake import probabilities_of
from medfast.deployment.shift import measure_shift
from medfast.deployment.site_table import SiteTable
from medfast.deployment.trained import TrainedModel
from medfast.files import write_html
from medfast.options import CompareOptions
from medfast.report.strict_json import with_nulls
from medfast.report.validation_text import validation_lines
from medfast.stats.scores import plain
from medfast.study.external import ValidationResult, evaluate
from medfast.study.sites import site_keys
from medfast.tables.wording import printable


class Validation(ValidationResult):
    """What `Model.validate` or `score` found. `ValidationResult` lists the attributes."""

    def to_dict(self) -> dict[str, Any]:
        """What `medfast validate --json` prints."""
        counts = np.bincount(self.labels, minlength=len(self.classes)).tolist()
        facts = {
            "rows": len(self.labels),
            "model": self.model,
            "target": self.target,
            "classes": dict(zip(self.classes, counts, strict=True)),
            "positive": self.positive,
            "verdict": self.verdict,
            "caveats": self.caveats,
            "follow_up": self.follow_up and self.follow_up.to_dict(),
            "risk_groups": [group.to_dict() for group in self.risk_groups],
            "threshold": self.threshold,
            **(self.operating_point.to_dict() if self.operating_point else {}),
            **self.scores.to_dict(),
            "notes": self.notes,
            "net_benefit": self.utility and self.utility.to_dict(),
            "at_prevalence": self.at_prevalence and self.at_prevalence.to_dict(),
            "subgroups": [subgroup.to_dict() for subgroup in self.subgroups],
            **site_keys(self.by_site),
            "expected": plain(self.expected),
            "shifts": [vars(shift) for shift in self.shifts],
            "findings": [finding.to_dict() for finding in self.findings],
        }
        return with_nulls(facts)

    def to_html(self) -> str:
        """The report: one page that works offline and holds no patient's row."""
        from medfast.report.validation_page import validation_html

        return validation_html(self)

    def save_report(self, path: str | os.PathLike[str]) -> None:
        """Write the report to an HTML file."""
        write_html(path, self.to_html())

    def __repr__(self) -> str:
        return "\n".join(map(printable, validation_lines(self)))


def validate(model: TrainedModel, table: SiteTable, options: CompareOptions) -> Validation:
    """See `Model.validate`."""
    probabilities = probabilities_of(model, table.data.values)
    findings = list(table.findings)
    if _was_recalibrated_on(model, table.data.outcome, probabilities):
        message = (
            "This seems to be the table that the model was recalibrated on. Calibration on it is "
            "too good: quote the cross-validated scores."
        )
        findings.append(Finding("recalibration-table", [], message))
    if options.threshold is None:
        options = replace(options, threshold=model.threshold)
    outside = model.ranges.exclude(table.values).mean(axis=1).tolist()
    return Validation(
        **vars(evaluate(table.data, probabilities, options, table.levels)),
        model=model.name,
        title=model.title,
        target=table.target,
        findings=findings,
        expected=model.metrics,
        training_counts=model.class_counts,
        shifts=list(
            map(measure_shift, model.columns, table.values, outside, repeat(model.codebook))
        ),
        codebook=model.codebook.renamed(model.target, table.target),
    )


def _was_recalibrated_on(model: TrainedModel, outcome: Outcome, probabilities: Floats) -> bool:
    """Only on those rows do the probabilities add up to each class's count."""
    if model.recalibration is None or model.recalibration.rows != len(outcome):
        return False
    expected = np.average(probabilities, axis=0, weights=outcome.weights)
    return np.allclose(expected, outcome.prevalence(), rtol=0, atol=1e-6)
