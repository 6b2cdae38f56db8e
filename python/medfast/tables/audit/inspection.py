"""From a table to a cohort: which rows and columns a study may learn from, and why."""

from collections.abc import Collection
from dataclasses import replace
from typing import Unpack

import numpy as np
import pandas as pd

from medfast.data.finding import Finding
from medfast.errors import InputError
from medfast.options import StudyOptions, TableKeywords, TableOptions
from medfast.tables.audit import groups as grouping
from medfast.tables.audit import quality
from medfast.tables.audit.cohort import Cohort, Column
from medfast.tables.audit.leaks import find_copies
from medfast.tables.audit.profiles import Profile, profile_table
from medfast.tables.audit.target import read_target
from medfast.tables.cells.table import Table, to_frame
from medfast.tables.formats.raw import is_null
from medfast.tables.limits import MAX_CATEGORIES
from medfast.tables.reading import Source, read_typed
from medfast.tables.texts import Texts
from medfast.tables.wording import counted, listed, quoted

_LEFT_OUT = {
    "dropped": "Left out by --drop",
    "identifier": "Left out as identifiers",
    "date": "Left out as dates",
    "text": "Left out as text",
    "empty": "Left out as empty",
    "constant": "Left out as constant",
}


def inspect(
    data: Source | None = None,
    target: str | int | None = None,
    *,
    folds: int = StudyOptions.folds,
    **options: Unpack[TableKeywords],
) -> Cohort:
    """Read a table, and decide what a study may learn from without fooling itself.

    Parameters
    ----------
    data : path or frame, optional
        Anything that `read_table` reads. By default, scikit-learn's breast-cancer table.
    target : str, optional
        The column with the diagnosis. By default, the last one.
    positive : label or list of labels, optional
        What counts as disease. A target with more than two labels is merged into two classes.
    group : str, optional
        The column that identifies the patient. By default, an identifier that repeats.
    drop, keep : str or list of str, optional
        Columns to leave out, and columns to use though they look like identifiers or like
        copies of the target.
    missing : str, number, list or dict, optional
        Further values that mean missing: `-9`, `"chol=0"` or `{"chol": 0}`.
    sheet : str, optional
        The sheet of a workbook. By default, the one that has the target.
    folds : int
        The number of folds that the groups and classes must suffice for.

    Returns
    -------
    Cohort

    Examples
    --------
    >>> cohort = inspect()
    >>> cohort.class_counts, cohort.positive
    ({'benign': 357, 'malignant': 212}, 'malignant')
    """
    return read_cohort(data, TableOptions(target, **options), folds)


def read_cohort(data: Source | None, options: TableOptions, folds: int) -> Cohort:
    """See `inspect`."""
    target, group = options.target, options.group
    if data is None:
        data = _breast_cancer()
        target = "diagnosis" if target is None else target
    findings: list[Finding] = []
    typed = read_typed(data, replace(options, target=target), findings)
    target = None if target is None else typed.find(target, "--target")
    group = None if group is None else typed.find(group, "--group")
    dropped = set(typed.find_all(options.drop, "--drop"))
    kept = set(typed.find_all(options.keep, "--keep"))
    whole = typed.columns
    target = target or _last_column(whole, dropped | {group or ""}, findings)
    _check_roles(target, group, dropped, kept)
    table, n_rows = _rows_with_target(whole, target, findings)

    columns = profile_table(table, n_rows, target, whole)
    del whole
    outcome = read_target(target, columns, options.positive, findings)
    patients = None
    if group is not None:
        if group not in columns:
            raise InputError(f"--group: {quoted(group)} is empty")
        patients = grouping.named_patients(columns[group], findings)
        columns[group].kind = "identifier"
    features = _choose_features(columns, {target, group or ""}, dropped, kept, findings)
    if group is None:
        identifiers = [column for column in columns.values() if column.kind == "identifier"]
        found = grouping.find_patients(identifiers, outcome.labels, folds, findings)
        group, patients = found or (None, None)
    copies = find_copies(features, outcome.labels, patients, kept, findings)
    features = [column for column in features if column.name not in copies]
    if not features:
        why = [item.message for item in findings if item.kind in (*_LEFT_OUT, "target-copy")]
        raise InputError(" ".join(["no column is left to learn from.", *why[-3:]]))
    duplicates = grouping.find_duplicates(features, findings)
    findings += quality.likely_missing_codes(features)

    used = dict.fromkeys(column.name for column in features)
    frame = to_frame(table, n_rows, {c.name for c in columns.values() if c.kind == "categorical"})
    cohort = Cohort(
        features=frame.take([at for at, name in enumerate(table) if name in used], axis=1),
        labels=outcome.labels,
        classes=outcome.classes,
        target=target,
        positive=outcome.positive,
        group=group,
        groups=grouping.merge(patients, duplicates),
        columns=[_summary(column, column.name in used) for column in columns.values()],
        findings=findings,
        frame=frame,
        class_of=outcome.class_of,
        missing_codes={name: n.missing for name, n in typed.notations.items() if n.missing},
        notations=typed.notations,
        header=typed.header,
    )
    findings += quality.too_few_events(cohort.class_counts, len(used), folds)
    return cohort


def _breast_cancer() -> pd.DataFrame:
    from sklearn.datasets import load_breast_cancer

    frame = load_breast_cancer(as_frame=True).frame
    frame["diagnosis"] = np.where(frame.pop("target"), "benign", "malignant")
    return frame


def _last_column(table: Table, taken: Collection[str], findings: list[Finding]) -> str:
    place = "last column"
    for name in reversed(table):
        if name in taken:
            continue
        if is_null(table[name]).mean() > 0.75:  # notes beside the table
            place = "last column that is not mostly empty"
        else:
            message = f"The target is the {place}, {name}. Pass --target for another."
            findings.append(Finding("target", [name], message))
            return name
    raise InputError("every column is mostly empty: name the target with --target")


def _check_roles(target: str, group: str | None, dropped: set[str], kept: set[str]) -> None:
    if target == group or target in dropped:
        flag = "--group" if target == group else "--drop"
        raise InputError(f"{flag}: {quoted(target)} is the target")
    if both := sorted(kept & (dropped | {group})):
        raise InputError(f"--keep: {listed(both)} is also named by --drop or --group")


def _rows_with_target(table: Table, target: str, findings: list[Finding]) -> tuple[Table, int]:
    if target not in table or (absent := is_null(table[target])).all():
        raise InputError(f"the target {quoted(target)} is empty")
    if len(table) == 1:
        raise InputError(f"the table has only one column, {quoted(target)}")
    if n_absent := int(absent.sum()):
        message = f"Left out for having no {target}: {counted(n_absent, 'row')}."
        findings.append(Finding("no-target", [target], message))
        table = {name: values[~absent] for name, values in table.items()}
    return table, len(absent) - n_absent


def _choose_features(
    columns: dict[str, Profile],
    taken: set[str],
    dropped: set[str],
    kept: set[str],
    findings: list[Finding],
) -> list[Profile]:
    features = []
    left_out: dict[str, list[Profile]] = {why: [] for why in _LEFT_OUT}
    for name, column in columns.items():
        if name in kept and name not in taken:
            _keep(column)
        if name in taken:
            continue
        if name in dropped:
            left_out["dropped"].append(replace(column, reason=""))
        elif column.kind in left_out:
            left_out[column.kind].append(column)
        elif column.n_distinct == 1 and not column.n_missing:
            left_out["constant"].append(replace(column, reason=f"always {column.describe()}"))
        else:
            features.append(column)
    for why, unused in left_out.items():
        if unused:
            shown = [f"{c.name} ({c.reason})" if c.reason else c.name for c in unused]
            names = [column.name for column in unused]
            plain = f"{_LEFT_OUT[why]}: {listed(names)}." if why == "constant" else ""
            findings.append(Finding(why, names, f"{_LEFT_OUT[why]}: {listed(shown)}.", plain))
    return features


def _keep(column: Profile) -> None:
    """Make a feature of a column that looked like something else."""
    if column.kind == "empty":
        return
    if column.distinct is not None:
        column.kind = "numeric"
    elif not isinstance(column.values, Texts):
        raise InputError(f"--keep: {quoted(column.name)} holds dates. Give an age or a duration.")
    elif column.n_distinct > MAX_CATEGORIES:
        raise InputError(
            f"--keep: {quoted(column.name)} has {column.n_distinct:,} categories, "
            f"and the limit is {MAX_CATEGORIES:,}"
        )
    else:
        column.kind = "categorical"


def _summary(column: Profile, used: bool) -> Column:
    low = high = None
    if column.kind == "numeric" and column.distinct is not None:
        low, high = float(column.distinct[0]), float(column.distinct[-1])
    return Column(column.name, column.kind, column.n_missing, used, low, high, column.describe())
