"""What each column holds: its kind, its missing cells and its distinct values."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow.compute as pc
from numpy.typing import NDArray

from medfast.data.arrays import Floats, Mask, Rows
from medfast.tables import identifiers
from medfast.tables.audit import vocabulary
from medfast.tables.audit.cohort import Kind
from medfast.tables.audit.roles import Role
from medfast.tables.cells import dates
from medfast.tables.cells.parser import Values
from medfast.tables.cells.table import Table
from medfast.tables.limits import MAX_CATEGORIES
from medfast.tables.texts import Texts
from medfast.tables.threads import map_columns
from medfast.tables.wording import listed

_DATE_NAME = re.compile(r"date|datum|dob|time", re.IGNORECASE)
_ROLES: dict[Kind, Role] = {
    "numeric": "predictor",
    "categorical": "predictor",
    "identifier": "identifier",
    "date": "date",
    "text": "text",
    "empty": "unused",
}
_PLAIN_REASONS = {"date": "holds dates", "empty": "empty"}


@dataclass
class Profile:
    """One column. `distinct` holds the sorted distinct values of a number column."""

    name: str
    values: Any
    kind: Kind
    n_missing: int
    n_distinct: int
    distinct: Floats | None = None
    is_whole: bool = False
    role: Role = "predictor"
    #: The evidence for the role. It quotes no cell.
    reason: str = ""
    is_first: bool = False
    #: Where rows without a target were left out: the whole column, and the rows that stayed.
    source: tuple[Values, Mask] | None = None

    @property
    def is_text(self) -> bool:
        """Whether the cells are text."""
        return isinstance(self.values, Texts)

    @property
    def n_filled(self) -> int:
        """The number of cells that are not missing."""
        return len(self.values) - self.n_missing

    @property
    def could_number_rows(self) -> bool:
        """Whether it holds whole numbers that next to never repeat."""
        return self.is_whole and self.n_distinct >= 0.98 * len(self.values)

    def codes(self) -> NDArray[np.int32]:
        """Each row's place among the distinct values, or -1."""
        if isinstance(self.values, Texts):
            return self.values.codes
        if self.distinct is None:
            places = np.unique(self.values, return_inverse=True)[1]
        elif self.is_whole and self.distinct[-1] - self.distinct[0] == self.n_distinct - 1:
            places = self.values - self.distinct[0]
        elif self.is_whole and self.distinct[-1] - self.distinct[0] < len(self.values):
            low = self.distinct[0]
            by_offset = np.cumsum(np.bincount((self.distinct - low).astype(np.intp))) - 1
            places = by_offset[np.fmax(self.values - low, 0).astype(np.intp)]
        else:
            places = self.distinct.searchsorted(self.values)
        return (np.where(np.isnan(self.values), -1, places) if self.n_missing else places).astype(
            np.int32
        )

    def blanks(self) -> Mask:
        """Which cells are missing."""
        return self.values.codes < 0 if self.is_text else np.isnan(self.values)

    def numbers(self, rows: Rows) -> Floats:
        """Some cells as numbers: a text's code, a date's ticks, or NaN."""
        if self.is_text:
            codes = self.values.codes[rows]
            return np.where(codes < 0, np.nan, codes)
        values = self.values[rows]
        if values.dtype.kind == "M":
            return np.where(np.isnat(values), np.nan, values.view(np.int64))
        return values

    def describe(self) -> str:
        """The range or the categories, in words; nothing that could name a patient."""
        if self.kind == "categorical":
            return listed(self.values.levels.to_pylist(), 6)
        if self.kind == "numeric" and self.distinct is not None:
            low, high = self.distinct[0] + 0.0, self.distinct[-1] + 0.0
            return f"{low:.7g}" if low == high else f"{low:.7g} to {high:.7g}"
        return ""


def profile_table(
    whole: Table, rows: Mask, target: str, coded: Collection[str]
) -> dict[str, Profile]:
    """Each column's profile in some rows, and the role that it shows alone."""
    n_rows = int(np.count_nonzero(rows))
    table = whole if n_rows == len(rows) else {name: whole[name][rows] for name in whole}
    first = next(iter(table))
    numbered = all(name.isdigit() for name in table)

    def profile(name: str) -> Profile:
        column = profile_column(name, table[name])
        column.is_first = name == first
        column.source = None if n_rows == len(rows) else (whole[name], rows)
        if name == target:
            column.role, column.reason = "target", "what is predicted"
            return column
        is_declared = name in coded and column.n_distinct <= MAX_CATEGORIES
        if column.kind in ("numeric", "categorical") and not is_declared:
            column.kind, column.reason = _kind(column, whole[name], name == first, numbered)
        column.role = _ROLES[column.kind]
        column.reason = column.reason or _PLAIN_REASONS.get(column.kind, "")
        if is_site(column):
            column.role, column.reason = "site", f"by its name, with {column.n_distinct:,} values"
        return column

    return {column.name: column for column in map_columns(profile, list(table), n_rows)}


def profile_column(name: str, values: Values) -> Profile:
    """A column's counts, and its kind by its cells alone."""
    if isinstance(values, Texts):
        n_missing = int(np.count_nonzero(values.codes < 0))
        kind: Kind = "categorical" if len(values.levels) else "empty"
        return Profile(name, values, kind, n_missing, len(values.levels))
    ordered = np.sort(values)
    if (last := ordered[-1]) != last:
        ordered = ordered[: ordered.searchsorted(last)]
    if not len(ordered):
        return Profile(name, values, "empty", len(values), 0)
    is_new = np.ones(len(ordered), bool)
    np.not_equal(ordered[1:], ordered[:-1], out=is_new[1:])
    distinct, n_missing = ordered[is_new], len(values) - len(ordered)
    if values.dtype.kind == "M":
        return Profile(name, values, "date", n_missing, len(distinct))
    is_whole = distinct[-1].is_integer() and bool((distinct == np.rint(distinct)).all())
    return Profile(name, values, "numeric", n_missing, len(distinct), distinct, is_whole)


def is_site(column: Profile) -> bool:
    """Whether a column is named as a hospital, a ward or a doctor, and has many rows for each."""
    # A "hospital number" is a patient's, and "hospital" with a no or a 0 counts admissions.
    if not 2 <= column.n_distinct <= column.n_filled / 4 or not (column.is_text or column.is_whole):
        return False
    if not vocabulary.names_a_site(column.name):
        return False
    is_count = (
        column.distinct is not None
        and column.distinct[0] == 0
        and column.name.lower() == "hospital"
    )
    return not is_count and column.describe().lower() != "no, yes"


def _kind(column: Profile, whole: Any, is_first: bool, numbered: bool) -> tuple[Kind, str]:
    """The kind of a column of numbers or text, and the reason if that makes it no feature."""
    name, distinct = column.name, column.distinct
    # A column "patient" of yes and no, or "ID" of diameters, identifies nobody.
    could_identify = column.n_distinct > min(2, column.n_filled - 1) and (
        distinct is None or column.is_whole
    )
    if identifiers.is_identifier_name(name) and (
        could_identify or identifiers.is_certain_name(name)
    ):
        return "identifier", "by its name"
    if distinct is None:
        return _text_kind(column, is_first)
    if _DATE_NAME.search(name) and _holds_day_numbers(name, distinct):
        return "date", ""
    if not column.is_whole:
        return "numeric", ""
    if identifiers.numbers_records(name, column.n_distinct, column.n_filled):
        return "identifier", "by its name"
    is_unique = column.n_distinct == len(column.values)
    if 3 * column.n_distinct > column.n_filled and identifiers.is_row_counter(
        name, whole, is_first
    ):
        return "identifier", "counts the rows"
    if column.n_distinct >= 0.9 * column.n_filled and (
        reason := identifiers.why_handed_out(name, distinct, column.n_filled)
    ):
        return "identifier", reason
    if is_first and numbered:
        if could_identify and distinct[len(distinct) // 10] >= 10_000:
            return "identifier", "a long whole number in first place"
    elif is_first and is_unique and name in ("1", "Unnamed: 0", "index"):
        return "identifier", "a frame's index"
    return "numeric", ""


def _text_kind(column: Profile, is_first: bool) -> tuple[Kind, str]:
    levels = column.values.levels
    if dates.look_like_dates(sample := column.values.sample[:100]):
        return "date", ""
    if identifiers.are_serial_codes(sample, is_first):
        return "identifier", "serial codes"
    nearly_unique = column.n_filled >= 10 and column.n_distinct >= 0.9 * column.n_filled
    if not nearly_unique and column.n_distinct <= MAX_CATEGORIES:
        return "categorical", ""
    # Codes have no spaces and names have one or two; sentences have more.
    is_short = pc.mean(pc.count_substring(levels[:1000], " ")).as_py() < 2
    if nearly_unique and is_short and column.n_filled > column.n_missing:
        return "identifier", "nearly unique text"
    return "text", "free text" if nearly_unique else f"over {MAX_CATEGORIES:,} categories"


def _holds_day_numbers(name: str, distinct: Floats) -> bool:
    """Dates as spreadsheets count them (45322 is 31 January 2024), or written 20240131."""
    if not {"date", "datum", "dob", "datetime", "birthdate"} & {*identifiers.words(name)}:
        return False
    low, high = distinct[0], distinct[-1]
    return bool((1000 < low <= high < 80_000 and high > 10_000) or 19e6 < low <= high < 21e6)
