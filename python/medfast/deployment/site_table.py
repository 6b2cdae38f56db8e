"""Another site's table with its outcomes, read as a model reads it."""

import itertools
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from medfast.data.arrays import Codes, Floats, Mask
from medfast.data.dataset import Dataset
from medfast.data.divisions import Sites
from medfast.data.finding import Finding
from medfast.data.notation import Notation
from medfast.data.outcome import Outcome
from medfast.deployment.intake import Intake, pipeline_rows, request_for
from medfast.deployment.shift import is_unchanged
from medfast.deployment.site_follow_up import asks_for_follow_up, read_site_follow_up
from medfast.deployment.site_labels import read_classes
from medfast.deployment.trained import TrainedModel
from medfast.deployment.units import RangeCheck
from medfast.errors import InputError
from medfast.options import Names, TableOptions
from medfast.study.subgroups import Level, subgroup_levels
from medfast.tables.audit import dividing, groups
from medfast.tables.audit.profiles import Profile, profile_column
from medfast.tables.audit.quality import likely_missing
from medfast.tables.audit.resemblance import Panel
from medfast.tables.cells.parser import ColumnParser, Values
from medfast.tables.cells.table import to_frame
from medfast.tables.formats.raw import RawTable
from medfast.tables.names import find_column, find_columns
from medfast.tables.reading import Source, read_whole
from medfast.tables.wording import counted, quoted


@dataclass(frozen=True, eq=False)
class SiteTable:
    """The rows that have an outcome. `values` is the model's columns × rows, as they were read."""

    target: str
    data: Dataset
    values: Floats
    levels: list[Level]
    findings: list[Finding]


def read_site_table(
    model: TrainedModel, source: Source, options: TableOptions, negative: Names, subgroup: Names
) -> SiteTable:
    """Read the model's columns, the outcome, and any that give patients, sites or subgroups."""
    findings: list[Finding] = []
    target = str(options.target or model.target)
    raw = read_whole(source, request_for(model, options, target), findings)
    intake = Intake(model, raw, options.drop, options.missing)
    target = find_column(target, raw.names, "--target")
    parser = intake.parser(raw, target, model.target_notation)
    outcome, known = _read_outcome(intake, raw, parser, options, negative, findings)
    raw = raw if known.all() else raw.select_rows(known)

    values = intake.read(raw, findings)
    rows = pipeline_rows(model, values)
    features = [profile_column(c.name, v) for c, v in zip(model.columns, values, strict=True)]
    notations = {intake.sources.get(f.name): f.notation for f in model.pipeline.schema.features}

    def cells(name: str, as_categories: bool) -> Values:
        trained = notations.get(name, Notation())
        parser = intake.parser(raw, name, Notation() if trained.source else trained)
        parsed = parser.as_categories() if as_categories else parser.infer()
        if name not in notations:
            intake.codes.count(name, "", parser.n_blanked)
        return parsed

    def categories(name: object, flag: str) -> Profile:
        found = find_column(name, raw.names, flag)
        return profile_column(found, cells(found, as_categories=True))

    site = None if options.site is None else categories(options.site, "--site")
    names = intake.identifiers if options.group is None else [options.group]
    identifiers = [categories(name, "--group") for name in names]
    columns = find_columns(subgroup, raw.names, "--subgroup")
    levels = levels_of({name: cells(name, as_categories=False) for name in columns}, len(raw))

    findings += intake.codes.findings()
    findings += _findings_on_values(model, values, features, outcome)
    is_named = options.group is not None
    patients, sites = patients_and_sites(identifiers, is_named, site, features, outcome, findings)
    data = Dataset(model.pipeline.schema, rows, outcome, patients, sites)
    return SiteTable(target, data, values, levels, findings)


def left_out(lacking: list[str], n_rows: int) -> Finding:
    """The finding on rows that cannot be scored, since they lack one of these columns."""
    message = f"Left out for having no {' or no '.join(lacking)}: {counted(n_rows, 'row')}."
    return Finding("no-target", lacking, message)


def levels_of(columns: Mapping[str, Values], n_rows: int) -> list[Level]:
    """The subgroups that these columns give."""
    return list(subgroup_levels(to_frame(dict(columns), n_rows), columns)) if columns else []


def patients_and_sites(
    identifiers: list[Profile],
    is_named: bool,
    site: Profile | None,
    features: list[Profile],
    outcome: Outcome,
    findings: list[Finding],
) -> tuple[Codes | None, Sites | None]:
    """The rows of each patient, whom intervals resample whole, and those of each site.

    If the patient's column `is_named` by the user, it is the one identifier.
    """
    labels, patients, sites = outcome.labels, None, None
    panel = Panel(features, labels)
    if is_named:
        name, patients = identifiers[0].name, groups.named_patients(identifiers[0], [], panel)
    else:
        others = [column for column in identifiers if site is None or column.name != site.name]
        name, patients = groups.find_patients(others, labels, 1, [], features, panel) or ("", None)
    if patients is not None:
        if site is not None:
            patients = dividing.patients_across_sites(patients, site, panel, findings)
        n_patients = counted(int(patients.max()) + 1, "patient")
        message = f"Intervals resample the {n_patients} that {name} gives."
        findings.append(Finding("group", [name], message))
    if site is not None:
        sites = dividing.read_sites(site, patients, findings)
    if (duplicates := groups.find_duplicates(features, [], patients)) is not None:
        message = "Intervals resample equal rows together, as they repeat more than by chance."
        findings.append(Finding("duplicates", [], message))
        patients = groups.merge(patients, duplicates)
    return None if patients is None else patients.astype(np.int32), sites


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
        findings.append(left_out(needed, n_lacking))
    return outcome, known


def _findings_on_values(
    model: TrainedModel, values: Floats, features: list[Profile], outcome: Outcome
) -> Iterator[Finding]:
    (ranges := RangeCheck(model)).add(values)
    yield from ranges.findings()
    if n_lacking := int(model.lacks_too_much(pipeline_rows(model, values)).sum()):
        message = "Scored here, though `predict` would refuse them for lack of most predictors"
        yield Finding("too-few-values", [], f"{message}: {counted(n_lacking, 'row')}.")
    is_same_size = len(outcome) == sum(model.class_counts.values())
    if is_same_size and all(map(is_unchanged, model.columns, values)):
        message = (
            "This seems to be the training table, with its size and every column's summary. "
            "Scores on it are too high: quote the cross-validated ones."
        )
        yield Finding("training-table", [], message)
    is_number = (column.categories is None for column in model.columns)
    for column in itertools.compress(features, is_number):
        if column.distinct is not None:
            yield from likely_missing(column.name, column.values, column.distinct)
