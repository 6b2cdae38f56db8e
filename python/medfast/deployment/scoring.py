"""Validating risks that came from elsewhere: a published score, a vendor's model, a clinician."""

import os
from dataclasses import replace
from typing import Unpack

import numpy as np

from medfast.data.arrays import Floats
from medfast.data.dataset import Dataset
from medfast.data.finding import Finding
from medfast.data.outcome import Outcome
from medfast.data.schema import Schema
from medfast.deployment.site_table import left_out, levels_of, patients_and_sites
from medfast.deployment.validation import Validation
from medfast.errors import InputError
from medfast.files import HTML, check_output
from medfast.options import CompareOptions, TableOptions, ValidateKeywords, split_options
from medfast.study.external import evaluate
from medfast.study.protocol import checked
from medfast.tables.audit import horizon
from medfast.tables.audit.inspection import last_column
from medfast.tables.audit.profiles import Profile, profile_column
from medfast.tables.audit.target import read_target
from medfast.tables.cells.table import TypedTable, parse_table
from medfast.tables.formats.raw import RawTable, Request, is_null
from medfast.tables.identifiers import is_identifier_name
from medfast.tables.names import find_column, find_columns
from medfast.tables.reading import Source, read_whole
from medfast.tables.wording import listed, number_text, quoted


def score(
    data: Source,
    target: str | None = None,
    *,
    risk: str,
    report: str | os.PathLike[str] | None = None,
    **options: Unpack[ValidateKeywords],
) -> Validation:
    """Validate a column of predicted risks against the outcome, as `Model.validate` would a model.

    Parameters
    ----------
    data, target, positive, group, time, horizon, censored, missing, sheet, encoding
        As for `inspect`.
    risk : str
        The column with each row's probability of the positive class: from 0 to 1, or written
        with a percent sign.
    site, subgroup, threshold, prevalence, seed, report
        As for `Model.validate`.

    Examples
    --------
    >>> import pandas as pd
    >>> table = pd.DataFrame({"risk": [0.1, 0.4, 0.35, 0.8] * 5, "ill": [0, 0, 1, 1] * 5})
    >>> score(table, risk="risk").scores.metrics["auc"].value
    0.75
    """
    table_options, asked = split_options(CompareOptions, target, options, ValidateKeywords)
    asked = checked(asked)
    horizon.check_options(table_options)
    check_output(report, data, suffixes=HTML)
    findings: list[Finding] = []
    wanted = [str(name) for name in (risk, target) if name is not None]
    sheet = table_options.sheet and str(table_options.sheet)
    raw = read_whole(data, Request(sheet, table_options.encoding, wanted), findings)
    names = _named_columns(raw, risk, table_options, findings)
    subgroups = find_columns(asked.subgroup, raw.names, "--subgroup")
    others = [name for name in raw.names if name not in names.values()]
    identifiers = [names["group"]] if "group" in names else [*filter(is_identifier_name, others)]

    # Whatever is wrong with the table's other columns does not matter here.
    used = dict.fromkeys([*names.values(), *subgroups, *identifiers])
    raw = replace(raw, columns={name: raw.columns[name] for name in used})
    typed = parse_table(raw, table_options, findings)
    needed = [names[role] for role in ("target", "time", "risk") if role in names]
    columns = _complete_rows(typed, needed, findings)
    outcome = _read_outcome(columns, names, table_options, findings)
    risks = _read_risks(columns[names["risk"]], typed.notations[names["risk"]].unit)

    patients, sites = patients_and_sites(
        [columns[name] for name in identifiers if name in columns],
        "group" in names,
        columns[names["site"]] if "site" in names else None,
        [columns[names["risk"]]],
        outcome,
        findings,
    )
    probabilities = np.column_stack([1 - risks, risks] if outcome.positive else [risks, 1 - risks])
    dataset = Dataset(Schema([]), np.empty((len(risks), 0)), outcome, patients, sites)
    levels = levels_of({name: columns[name].values for name in subgroups}, len(risks))
    result = Validation(
        **vars(evaluate(dataset, probabilities, asked, levels)),
        model=names["risk"],
        title=f"Column {names['risk']}",
        target=names["target"],
        findings=findings,
    )
    if report is not None:
        result.save_report(report)
    return result


def _named_columns(
    raw: RawTable, risk: str, options: TableOptions, findings: list[Finding]
) -> dict[str, str]:
    """The column of each option that names one, and the target's even if none does."""
    given = {role: getattr(options, role) for role in ("target", "time", "group", "site")}
    names: dict[str, str] = {}
    for role, name in ({"risk": risk} | given).items():
        if name is not None or role == "risk":
            found = find_column(name, raw.names, f"--{role}")
            if found in names.values():
                raise InputError(f"--{role}: {quoted(found)} is named by another option too")
            names[role] = found
    if "target" not in names:
        names["target"] = last_column(raw.columns, list(names.values()), findings)
    return names


def _complete_rows(
    typed: TypedTable, needed: list[str], findings: list[Finding]
) -> dict[str, Profile]:
    """Each column, in the rows that have all of the `needed` ones."""
    for name in needed:
        if name not in typed.columns or is_null(typed.columns[name]).all():
            raise InputError(f"the column {quoted(name)} is empty")
    is_blank = {name: is_null(typed.columns[name]) for name in needed}
    known = ~np.any(list(is_blank.values()), axis=0)
    if not known.any():
        raise InputError(f"no row has all of {listed(needed)}")
    if lacking := [name for name in needed if is_blank[name].any()]:
        findings.append(left_out(lacking, int((~known).sum())))
    return {name: profile_column(name, values[known]) for name, values in typed.columns.items()}


def _read_outcome(
    columns: dict[str, Profile],
    names: dict[str, str],
    options: TableOptions,
    findings: list[Finding],
) -> Outcome:
    name = names["target"]
    if "time" in names:
        target, follow_up = horizon.read_follow_up(columns[name], columns[names["time"]], options)
        meaning = horizon.read_meaning(name, [*target.class_of], options)
        findings.append(horizon.describe(follow_up, name, meaning))
        findings += (Finding("horizon", [], text) for text in horizon.thin_follow_up(follow_up))
        return Outcome.by_horizon(follow_up, target.classes)
    target = read_target(name, columns, options.positive, findings)
    if target.positive is None:
        raise InputError(
            f"of which label in {quoted(name)} are these the risks? Name it with --positive: "
            f"{listed(target.classes)}."
        )
    return Outcome(target.labels, target.classes, target.classes.index(target.positive))


def _read_risks(column: Profile, unit: str | None) -> Floats:
    name = quoted(column.name)
    if column.distinct is None:
        raise InputError(f"--risk: {name} must hold probabilities, and holds no numbers")
    scale = 100 if unit == "%" else 1
    low, high = column.distinct[[0, -1]]
    if low < 0 or high > scale:
        percent = "If those are percentages, divide them by 100. " * bool(low >= 0 and high <= 100)
        raise InputError(
            f"--risk: {name} runs from {number_text(low)} to {number_text(high)}, and a "
            f"probability from 0 to 1. {percent}A score in points has no calibration until it is "
            "turned into risks, as `medfast compare --baseline` does."
        )
    return np.asarray(column.values, float) / scale
