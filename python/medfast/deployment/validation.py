"""Scoring a frozen model on another site's table."""

import itertools
import math
import os
from typing import Any

import numpy as np

from medfast.data.arrays import Codes, Mask
from medfast.data.finding import Finding
from medfast.data.notation import Notation
from medfast.data.outcome import Outcome
from medfast.deployment.intake import Intake, model_errors, pipeline_rows, request_for
from medfast.deployment.shift import is_unchanged, measure_shift
from medfast.deployment.site_follow_up import asks_for_follow_up, read_site_follow_up
from medfast.deployment.site_labels import read_classes
from medfast.deployment.trained import TrainedModel
from medfast.deployment.units import RangeCheck
from medfast.errors import InputError
from medfast.files import HTML, check_output, write_html
from medfast.options import Names, StudyOptions, TableOptions
from medfast.report.terminal import risk_group_lines, score_lines
from medfast.stats.bootstrap import Bootstrap
from medfast.stats.metrics import METRICS
from medfast.stats.predictions import Predictions
from medfast.stats.risk_groups import risk_groups
from medfast.stats.scores import replicate
from medfast.study.external import ValidationResult
from medfast.study.protocol import checked
from medfast.tables.audit import groups as grouping
from medfast.tables.audit.profiles import Profile, profile_column
from medfast.tables.audit.resemblance import Panel
from medfast.tables.cells.missing import likely_missing
from medfast.tables.cells.parser import ColumnParser
from medfast.tables.formats.raw import RawTable
from medfast.tables.names import find_column
from medfast.tables.reading import Source, read_whole
from medfast.tables.wording import counted, quoted


class Validation(ValidationResult):
    """What `Model.validate` found. `ValidationResult` lists the attributes."""

    def to_dict(self) -> dict[str, Any]:
        """What `medfast validate --json` prints."""
        counts = np.bincount(self.labels, minlength=len(self.classes)).tolist()
        return {
            "rows": len(self.labels),
            "model": self.model,
            "target": self.target,
            "classes": dict(zip(self.classes, counts, strict=True)),
            "positive": self.positive,
            "follow_up": self.follow_up and self.follow_up.to_dict(),
            "risk_groups": [group.to_dict() for group in self.risk_groups],
            "threshold": self.threshold,
            **self.scores.to_dict(),
            "expected": {name: estimate.to_dict() for name, estimate in self.expected.items()},
            "shifts": [
                {k: None if isinstance(v, float) and not math.isfinite(v) else v for k, v in items}
                for items in (vars(shift).items() for shift in self.shifts)
            ],
            "findings": [finding.to_dict() for finding in self.findings],
        }

    def to_html(self) -> str:
        """The report: one page that works offline and holds no patient's row."""
        from medfast.report.validation_page import validation_html

        return validation_html(self)

    def save_report(self, path: str | os.PathLike[str]) -> None:
        """Write the report to an HTML file."""
        write_html(path, self.to_html())

    def __repr__(self) -> str:
        title = f"{self.model} on {counted(len(self.labels), 'row')}"
        title += f", for {self.target} {self.follow_up.endpoint}" if self.follow_up else ""
        lines = list(score_lines(title, self.scores, self.positive))
        lines += ["", *risk_group_lines(self.risk_groups)] * bool(self.risk_groups)
        for finding in self.findings:
            if finding.kind == "unit-change":
                lines += ["", f"These scores may mislead. {finding.message}"]
        before = [
            f"{METRICS[name].title} {self.expected[name].value:.3f}"
            for name in ("auc", "accuracy", "brier")
            if name in self.expected
        ]
        lines += ["", f"Cross-validated in training: {', '.join(before)}."]
        if shifted := sorted((s for s in self.shifts if s.size >= 1), key=lambda s: -s.size):
            heading = "shifted column", "training", "here", "difference", "missing", "outside"
            row = "{:16} {:16} {:16} {:>10} {:>8} {:>8}".format
            lines += ["", row(*heading)]
            for shift in shifted[:20]:
                shares = f"{shift.missing_current:.0%}", f"{shift.outside:.0%}"
                difference = "–" if math.isnan(shift.difference) else f"{shift.difference:+.2f}"
                lines.append(row(shift.column, shift.training, shift.current, difference, *shares))
            lines += [f"and {len(shifted) - 20:,} more"] * (len(shifted) > 20)
        return "\n".join(lines)


def validate(
    model: TrainedModel,
    data: Source,
    options: TableOptions,
    negative: Names,
    seed: int,
    report: str | os.PathLike[str] | None,
) -> Validation:
    """See `Model.validate`."""
    seed = checked(StudyOptions(seed=seed)).seed
    check_output(report, data, suffixes=HTML)
    findings: list[Finding] = []
    target, group = str(options.target or model.target), str(options.group or "")
    raw = read_whole(data, request_for(model, options, target), findings)
    intake = Intake(model, raw, options.drop, options.missing)
    target = find_column(target, raw.names, "--target")
    parser = intake.parser(raw, target, model.target_notation)
    outcome, known = _read_outcome(intake, raw, parser, options, negative, findings)
    raw, labels = raw if known.all() else raw.select_rows(known), outcome.labels

    values = intake.read(raw, findings)
    findings += intake.codes.findings()
    (ranges := RangeCheck(model)).add(values)
    findings += ranges.findings()
    rows = pipeline_rows(model, values)
    if n_lacking := int(model.lacks_too_much(rows).sum()):
        message = "Scored here, though `predict` would refuse them for lack of most predictors"
        findings.append(Finding("too-few-values", [], f"{message}: {counted(n_lacking, 'row')}."))
    is_same_size = len(labels) == sum(model.class_counts.values())
    if is_same_size and all(map(is_unchanged, model.columns, values)):
        message = (
            "This seems to be the training table, with its size and every column's summary. "
            "Scores on it are too high: quote the cross-validated ones."
        )
        findings.append(Finding("training-table", [], message))
    features = [profile_column(c.name, v) for c, v in zip(model.columns, values, strict=True)]
    is_number = (column.categories is None for column in model.columns)
    for column in itertools.compress(features, is_number):
        if column.distinct is not None:
            findings += likely_missing(column.name, column.values, column.distinct)
    names = [find_column(group, raw.names, "--group")] if group else intake.identifiers
    parsers = [intake.parser(raw, name, Notation()) for name in names]
    patients = _patients(parsers, features, labels, group, findings)
    if (duplicates := grouping.find_duplicates(features, [], patients)) is not None:
        message = "Intervals resample equal rows together, as they repeat more than by chance."
        findings.append(Finding("duplicates", [], message))
        patients = grouping.merge(patients, duplicates)
    with model_errors():
        probabilities = model.pipeline.predict_proba(rows)
    predictions = Predictions(
        outcome,
        probabilities,
        np.zeros_like(labels),
        model.pipeline.decide(probabilities),
    )
    bootstrap = Bootstrap.draw(patients, len(labels), seed)
    scores = replicate([predictions], bootstrap, cross_validated=False).scores()
    outside = model.ranges.exclude(values).mean(axis=1).tolist()
    result = Validation(
        model=model.name,
        title=model.title,
        target=target,
        classes=model.classes,
        positive=None if outcome.positive is None else model.classes[outcome.positive],
        labels=labels,
        probabilities=probabilities,
        scores=scores,
        expected=model.metrics,
        training_counts=model.class_counts,
        shifts=list(map(measure_shift, model.columns, values, outside)),
        findings=findings,
        threshold=model.threshold,
        seed=seed,
        follow_up=outcome.follow_up,
        risk_groups=risk_groups(outcome.follow_up, probabilities, patients),
    )
    if report is not None:
        result.save_report(report)
    return result


def _read_outcome(
    intake: Intake,
    raw: RawTable,
    parser: ColumnParser,
    options: TableOptions,
    negative: Names,
    findings: list[Finding],
) -> tuple[Outcome, Mask]:
    """The outcome of the rows that have one, and which rows those are."""
    model, needed = intake.model, [parser.name]
    if asks_for_follow_up(model, options):
        if negative is not None:
            raise InputError("--negative: with follow-up, name the labels with --censored")
        follow_up, known = read_site_follow_up(intake, raw, parser, options, findings)
        outcome = Outcome.by_horizon(follow_up, model.classes)
        needed.append(follow_up.endpoint.time)
    else:
        classes, positive = read_classes(model, parser, options.positive, negative, findings)
        if not (known := ~np.isnan(classes)).any():
            raise InputError(f"the target {quoted(parser.name)} is empty")
        place = None if positive is None else model.classes.index(positive)
        outcome = Outcome(classes[known].astype(np.int32), model.classes, place)
    intake.codes.count(parser.name, "", parser.n_blanked)
    if n_lacking := int((~known).sum()):
        message = f"Left out for having no {' or no '.join(needed)}: {counted(n_lacking, 'row')}."
        findings.append(Finding("no-target", needed, message))
    return outcome, known


def _patients(
    parsers: list[ColumnParser],
    features: list[Profile],
    labels: Codes,
    named: str | None,
    findings: list[Finding],
) -> grouping.Groups | None:
    """The rows of each patient, whom the intervals resample whole."""
    columns = [profile_column(parser.name, parser.as_categories()) for parser in parsers]
    if named:
        found = columns[0].name, grouping.named_patients(columns[0], [], Panel(features, labels))
    elif not (found := grouping.find_patients(columns, labels, 1, [], features)):  # type: ignore[assignment]
        return None
    name, groups = found
    message = f"Intervals resample the {counted(groups.max() + 1, 'patient')} that {name} gives."
    findings.append(Finding("group", [name], message))
    return groups
