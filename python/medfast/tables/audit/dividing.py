"""The columns that `--site` and `--split-at` name, and the patients who are seen across sites."""

import math
import re
from collections.abc import Collection, Iterable, Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from medfast.data.arrays import Codes, Mask
from medfast.data.disclosure import MIN_PATIENTS
from medfast.data.divisions import EARLIER, LATER, UNKNOWN, Periods, Sites
from medfast.data.finding import Finding
from medfast.errors import InputError
from medfast.options import TableOptions
from medfast.tables.audit.partitions import Groups, dense
from medfast.tables.audit.profiles import Profile
from medfast.tables.audit.resemblance import Panel
from medfast.tables.cells import dates
from medfast.tables.cells.table import TypedTable
from medfast.tables.wording import counted, listed, number_text, quoted

MAX_SITES = 1000
#: With fewer shared numbers than this, the rows cannot show that they are different people's.
_LEAST_SHARED = 20


class Divider(NamedTuple):
    """The column of `--site`, or that of `--split-at` with the value at which testing starts."""

    column: str
    start: str | None = None

    @property
    def flag(self) -> str:
        return "--site" if self.start is None else "--split-at"


def find_divider(options: TableOptions, table: TypedTable) -> Divider | None:
    """The column by which the options divide the rows, if they name one."""
    if options.split_at is None:
        return None if options.site is None else Divider(table.find(options.site, "--site"))
    if options.site is not None:
        raise InputError(
            "give --site or --split-at, but not both. For the later rows of each site, pass "
            "--split-at and --subgroup."
        )
    column, _, value = map(str.strip, str(options.split_at).rpartition("="))
    if not column or not value or column.endswith(("<", ">")):
        raise InputError("--split-at takes COL=VALUE, as in year=2020 or admitted=2020-06-01")
    return Divider(table.find(column, "--split-at"), value)


def check_divider(divider: Divider, flags: Mapping[str | None, str], kept: Collection[str]) -> None:
    """Refuse a column that has another role. `flags` are those that named other columns."""
    name = quoted(divider.column)
    if divider.column in flags:
        raise InputError(f"{divider.flag}: {name} is also the column of {flags[divider.column]}")
    if divider.start is None and divider.column in kept:
        raise InputError(f"--keep: {name} is the site, whose effect no other site can teach")


def other_names_for(
    site: Profile, columns: Iterable[Profile], findings: list[Finding]
) -> list[str]:
    """The columns that have one value for each site, as its code or its city may."""
    sites, found = dense(site.codes()), []
    for column in columns:
        is_as_varied = (column.n_distinct, column.n_missing) == (site.n_distinct, site.n_missing)
        if is_as_varied and np.array_equal(dense(column.codes()), sites):
            column.role, column.reason = "site", f"has one value for each {site.name}"
            found.append(column.name)
    if found:
        message = (
            f"Left out for having one value for each {site.name}: {listed(found)}. "
            "If that is a measurement of the site, pass --keep."
        )
        findings.append(Finding("site", found, message))
    return found


def read_sites(column: Profile, patients: Groups | None, findings: list[Finding]) -> Sites:
    """Each row's site. Those with too few patients to show lose their names."""
    name = quoted(column.name)
    if column.n_distinct > MAX_SITES:
        raise InputError(
            f"--site: {name} has {column.n_distinct:,} values, and the limit is {MAX_SITES:,}. "
            "If it identifies the patient, pass it to --group."
        )
    if column.n_distinct < 2:
        raise InputError(f"--site: {name} does not have two different values")
    codes, names = column.codes(), _level_names(column)
    known = codes != UNKNOWN
    visits = codes[known] if patients is None else codes[_first_visits(patients, codes)]
    n_patients = np.bincount(visits, minlength=len(names))
    shown = np.flatnonzero(n_patients >= MIN_PATIENTS)
    if len(shown) < 2:
        raise InputError(
            f"--site: {name} needs two sites of at least {MIN_PATIENTS} patients, and has "
            f"{len(shown)}. If it identifies the patient, pass it to --group."
        )
    renumbered = np.full(len(names), len(shown), np.int32)
    renumbered[shown] = np.arange(len(shown))
    n_small = int(np.count_nonzero(n_patients)) - len(shown)
    message = f"{column.name} gives {len(shown) + n_small:,} sites."
    findings.append(Finding("site", [column.name], message + _unscored(column)))
    codes = np.where(known, renumbered[codes], UNKNOWN).astype(np.int32)
    return Sites(column.name, codes, [names[code] for code in shown], n_small)


def patients_across_sites(
    patients: Groups, column: Profile, panel: Panel, findings: list[Finding]
) -> Groups:
    """The same patients, unless each site has numbered its own from 1.

    Then most of some site's numbers are in use elsewhere too, and yet the rows that share a number
    across sites are no more alike than strangers'.
    """
    codes = column.codes()
    visits = _first_visits(patients, codes)
    is_shared = np.bincount(patients[visits])[patients[visits]] > 1
    n_shared = np.bincount(codes[visits], is_shared)
    if not ((n_shared >= _LEAST_SHARED) & (2 * n_shared > np.bincount(codes[visits]))).any():
        return patients
    one_row_a_site = np.full(len(patients), -1)
    one_row_a_site[visits] = patients[visits]
    if panel.witnesses(one_row_a_site, column.name):
        return patients
    pairs = pd.factorize(patients * (column.n_distinct + 1) + codes + 1)[0]
    message = (
        f"Each {column.name} seems to number its own patients, since rows that share a number "
        f"across sites are not alike. That gives {counted(pairs.max() + 1, 'patient')}."
    )
    findings.append(Finding("site-numbering", [column.name], message))
    return pairs


def read_periods(column: Profile, value: str, findings: list[Finding]) -> Periods:
    """Which rows come before `value`, and which at it or after."""
    if column.kind == "empty":
        raise InputError(f"--split-at: {quoted(column.name)} is empty")
    if column.is_text:
        raise InputError(f"--split-at: {quoted(column.name)} {_why_unordered(column)}")
    values = column.values
    start = _date(value, column) if values.dtype.kind == "M" else _number(value, column)
    is_earlier, is_later = values < start, values >= start
    for rows, side, use in ((is_earlier, "before", "train"), (is_later, "at or after", "test")):
        if not rows.any():
            raise InputError(
                f"--split-at: no row has {column.name} {side} {value}, so there is nothing to "
                f"{use} on. It runs from {_span(column, is_earlier | is_later)}."
            )
    message = (
        f"{column.name} divides the rows into {is_earlier.sum():,} before {value} and "
        f"{is_later.sum():,} from then on."
    )
    findings.append(Finding("split-at", [column.name], message + _unscored(column)))
    codes = np.select([is_earlier, is_later], [EARLIER, LATER], UNKNOWN).astype(np.int32)
    return Periods(column.name, codes, value)


def _level_names(column: Profile) -> list[str]:
    if column.is_text:
        return column.values.levels.to_pylist()
    if column.distinct is None:
        raise InputError(f"--site: {quoted(column.name)} holds dates. Did you mean --split-at?")
    return [number_text(value) for value in column.distinct]


def _first_visits(patients: Groups, sites: Codes) -> Groups:
    """One row for each patient at each site."""
    rows = np.flatnonzero(sites != UNKNOWN)
    pairs = patients[rows] * (int(sites.max()) + 1) + sites[rows]
    return rows[np.unique(pairs, return_index=True)[1]]


def _unscored(column: Profile) -> str:
    return f" Rows with none ({column.n_missing:,}) are not scored." if column.n_missing else ""


def _why_unordered(column: Profile) -> str:
    if dates.look_like_dates(column.values.sample[:100]):
        why = dates.parse_dates(column.values.levels)
        return f"holds dates that cannot be ordered, as {why}. Write them as 2020-06-01."
    return (
        "holds text, and must hold dates or numbers. To leave out each value in turn, use --site."
    )


def _date(text: str, column: Profile) -> np.datetime64:
    start = f"{text}-01" if re.fullmatch(r"\d{4}", text) else text
    if isinstance(found := dates.parse_dates(pa.array([start])), str):
        raise InputError(
            f"--split-at: {quoted(column.name)} holds dates, and {quoted(text)} is not clearly "
            "one. Write it as 2020-06-01, 2020-06 or 2020."
        )
    return found[0]


def _number(text: str, column: Profile) -> float:
    try:
        number = float(text)
    except ValueError:
        number = math.nan
    if not math.isfinite(number):
        raise InputError(
            f"--split-at: {quoted(column.name)} holds numbers from "
            f"{_span(column, ~np.isnan(column.values))}, and {quoted(text)} is not one"
        )
    return number


def _span(column: Profile, known: Mask) -> str:
    ends = column.values[known].min(), column.values[known].max()
    if column.values.dtype.kind == "M":
        return " to ".join(np.datetime_as_string(end, "D") for end in ends)
    return " to ".join(map(number_text, ends))
