"""Which columns are features, given their kinds and what the user dropped or kept."""

from collections.abc import Collection, Iterable, Iterator

import pyarrow as pa

from medfast.data.finding import Finding
from medfast.errors import InputError
from medfast.tables.audit.patients import is_lookup_code
from medfast.tables.audit.profiles import Profile
from medfast.tables.limits import MAX_CATEGORIES
from medfast.tables.texts import TEXT, Texts, merge_spellings
from medfast.tables.wording import listed, number_text, quoted

LEFT_OUT = {
    "dropped": "Left out by --drop",
    "identifier": "Left out as identifiers",
    "date": "Left out as dates",
    "text": "Left out as text",
    "empty": "Left out as empty",
    "constant": "Left out as constant",
}


def keep(column: Profile) -> None:
    """Make a feature of a column that looked like something else."""
    if column.kind in ("empty", "numeric", "categorical"):
        return
    if column.distinct is not None:
        column.kind = "numeric"
    elif not column.is_text:
        raise InputError(f"--keep: {quoted(column.name)} holds dates. Give an age or a duration.")
    elif column.n_distinct > MAX_CATEGORIES:
        raise InputError(
            f"--keep: {quoted(column.name)} has {column.n_distinct:,} categories, "
            f"and the limit is {MAX_CATEGORIES:,}"
        )
    else:
        column.kind = "categorical"


def read_lookup_codes(columns: Iterable[Profile]) -> Iterator[Finding]:
    """Make categories of the columns, such as admission_type_id, that identify nobody."""
    codes = [
        column
        for column in columns
        if column.role == "identifier"
        and column.n_distinct <= MAX_CATEGORIES
        and is_lookup_code(column)
    ]
    for column in codes:
        if column.distinct is not None:
            levels = pa.array([*map(number_text, column.distinct)], TEXT)
            column.values = merge_spellings(Texts(column.codes(), levels))[0]
            column.distinct, column.is_whole = None, False
        column.kind, column.role = "categorical", "predictor"
        column.reason = f"a code with {column.n_distinct:,} values, each shared by many rows"
    if names := [column.name for column in codes]:
        message = f"Read as categories, since many rows share each code: {listed(names)}."
        yield Finding("lookup-code", names, message, method="Codes were read as categories")


def why_left_out(column: Profile, dropped: Collection[str]) -> str:
    """A key of `LEFT_OUT`, or nothing for a column that may be a feature."""
    if column.name in dropped:
        return "dropped"
    if column.kind in LEFT_OUT:
        return column.kind
    return "constant" if column.n_distinct == 1 and not column.n_missing else ""


def leave_out(columns: Iterable[Profile], dropped: Collection[str]) -> Iterator[Finding]:
    """A finding for each reason. Columns that have no other role get that of being unused."""
    left_out: dict[str, dict[str, str]] = {why: {} for why in LEFT_OUT}
    for column in columns:
        if not (why := why_left_out(column, dropped)):
            continue
        note = column.reason if column.role in ("identifier", "text") else column.role
        if why == "constant":
            note = f"always {column.describe()}"
        elif why in ("dropped", "date", "empty"):
            note = ""
        left_out[why][column.name] = f"{column.name} ({note})" if note else column.name
        if why == "constant" or (why == "dropped" and column.role == "predictor"):
            column.role, column.reason = "unused", "constant" if note else "named by --drop"
    for why, shown in left_out.items():
        if names := list(shown):
            plain = f"{LEFT_OUT[why]}: {listed(names)}." if why == "constant" else ""
            yield Finding(why, names, f"{LEFT_OUT[why]}: {listed([*shown.values()])}.", plain)
