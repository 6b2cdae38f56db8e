"""From a table to a cohort: which rows and columns a study may learn from, and why."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import Any, Unpack

import numpy as np
import pandas as pd

from medfast.data.finding import Finding
from medfast.data.label_types import label_type
from medfast.errors import InputError
from medfast.options import StudyOptions, TableKeywords, TableOptions, Target
from medfast.tables.audit import horizon, quality
from medfast.tables.audit.adequacy import too_few_events
from medfast.tables.audit.cohort import Cohort, Column
from medfast.tables.audit.dividing import check_divider, find_divider
from medfast.tables.audit.labelling import labelled
from medfast.tables.audit.profiles import Profile
from medfast.tables.audit.roles import NO_EVIDENCE
from medfast.tables.audit.split_records import refuse_split_records
from medfast.tables.audit.steps import Audit
from medfast.tables.cells.table import to_frame
from medfast.tables.dictionary import read_dictionary
from medfast.tables.formats.objects import with_labels
from medfast.tables.formats.raw import is_null
from medfast.tables.reading import Source, read_typed
from medfast.tables.wording import listed, quoted


def inspect(
    data: Source | None = None,
    target: Target = None,
    *,
    folds: int = StudyOptions.folds,
    **options: Unpack[TableKeywords],
) -> Cohort:
    """Read a table, and decide what a study may learn from without fooling itself.

    Parameters
    ----------
    data : path or frame, optional
        Anything that `read_table` reads. By default, scikit-learn's breast-cancer table.
    target : str or array-like, optional
        The column with the diagnosis. By default, the last one.
        As in scikit-learn, it may also be the labels themselves.
    positive : label or list of labels, optional
        What counts as disease. A target with more than two labels is merged into two classes.
    group : str, optional
        The column that identifies the patient. By default, the one that the table shows.
    drop, keep : str or list of str, optional
        Columns to leave out, and columns to use though they look like identifiers or
        leaks. Keeping the target keeps rows that look interpolated.
    site, split_at : str, optional
        The column by which `compare` divides the rows. It is no feature.
    missing : str, number, list or dict, optional
        Further values that mean missing: `-9`, `"chol=0"` or `{"chol": 0}`.
    sheet : str, optional
        The sheet of a workbook. By default, the one that has the target.
    time, horizon : str and float, optional
        The column with the length of follow-up, and a time in its unit. The target then says how
        follow-up ended, and the outcome is the `positive` event by the horizon.
    censored : label or list of labels, optional
        What the target holds where follow-up ended with no event: by default 0, or the other of
        two labels. A label that is neither this nor `positive` is a competing event.
    labels : path, frame or dict, optional
        What reports call columns and values: a table of `column`, `label`, `unit` and `levels`,
        or `{"sex": {"label": "Sex", "levels": {0: "female", 1: "male"}}, "age": "Age"}`.
    encoding, categorical, literal
        As for `read_table`.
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
    horizon.check_options(options)
    dictionary = {} if options.labels is None else read_dictionary(options.labels)
    target, group = options.target, options.group
    if data is None:
        data = _breast_cancer()
        target = "diagnosis" if target is None else target
    elif pd.api.types.is_list_like(target):
        data, target = with_labels(data, target)
    findings: list[Finding] = []
    typed = read_typed(data, replace(options, target=target), findings)
    target = None if target is None else typed.find(target, "--target")
    group = None if group is None else typed.find(group, "--group")
    time = None if options.time is None else typed.find(options.time, "--time")
    dropped = set(typed.find_all(options.drop, "--drop"))
    kept = set(typed.find_all(options.keep, "--keep"))
    whole = typed.columns
    divider = find_divider(options, typed)
    taken = dropped | {group or "", time or "", divider.column if divider else ""}
    target = target or last_column(whole, taken, findings)
    _check_roles(target, group, dropped, kept)
    if divider:
        check_divider(divider, {target: "--target", group: "--group", time: "--time"}, kept)
    if time in {target, group, *kept} - {None}:
        raise InputError(
            f"--time: {quoted(str(time))} is also named by --target, --group or --keep"
        )
    if group is not None and group not in whole:
        raise InputError(f"--group: {quoted(group)} is empty")
    coded = {name for name, notation in typed.notations.items() if notation.is_coded}
    refuse_split_records(whole, target, dropped)
    positive, censored = (typed.labels_for(v, target) for v in (options.positive, options.censored))
    options = replace(options, time=time, positive=positive, censored=censored)
    audit = Audit(whole, target, options, dropped, kept, coded, findings)
    audit.remove_interpolated_rows()
    if divider:
        audit.set_aside(divider)
    audit.find_patients(group, folds)
    if divider:
        audit.divide(divider)
    audit.choose_features()
    features, columns, outcome = audit.features, audit.columns, audit.target
    findings += quality.likely_missing_codes(features)

    table, n_rows = {name: column.values for name, column in columns.items()}, len(outcome.labels)
    used = dict.fromkeys(column.name for column in features)
    frame = to_frame(table, n_rows, {c.name for c in columns.values() if c.kind == "categorical"})
    cohort = Cohort(
        features=frame.take([at for at, name in enumerate(table) if name in used], axis=1),
        labels=audit.labels,
        classes=outcome.classes,
        target=target,
        positive=outcome.positive,
        group=audit.group,
        groups=audit.groups,
        columns=[_summary(column, column.name in used) for column in columns.values()],
        findings=findings,
        frame=frame,
        label_type=label_type(_given(data, frame, target), outcome.classes),
        class_of=outcome.class_of,
        missing_codes={name: n.missing for name, n in typed.notations.items() if n.missing},
        notations=typed.notations,
        header=typed.header,
        caveats=audit.caveats,
        follow_up=audit.follow_up,
        sites=audit.sites,
        periods=audit.periods,
    )
    findings += too_few_events(cohort, folds)
    return labelled(cohort, dictionary)


def _given(data: Source, frame: pd.DataFrame, target: str) -> pd.Series:
    """The target as the caller holds it, if that is known, or else as it was read."""
    is_there = isinstance(data, pd.DataFrame) and list(data.columns).count(target) == 1
    return data[target] if is_there else frame[target]  # type: ignore[index]


def _breast_cancer() -> pd.DataFrame:
    from sklearn.datasets import load_breast_cancer

    frame = load_breast_cancer(as_frame=True).frame
    frame["diagnosis"] = np.where(frame.pop("target"), "benign", "malignant")
    return frame


def last_column(table: Mapping[str, Any], taken: Collection[str], findings: list[Finding]) -> str:
    """The target, where the user names none. The columns may be parsed or not."""
    place = "last column"
    for name in reversed(list(table)):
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


def _summary(column: Profile, used: bool) -> Column:
    low = high = None
    if column.kind == "numeric" and column.distinct is not None:
        low, high = float(column.distinct[0]), float(column.distinct[-1])
    evidence = column.reason or NO_EVIDENCE
    values = column.describe()
    return Column(
        column.name, column.kind, column.n_missing, used, low, high, values, column.role, evidence
    )
