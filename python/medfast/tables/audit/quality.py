"""Findings that change nothing: numbers that may be codes."""

from collections.abc import Iterator

import numpy as np

from medfast.data.arrays import Floats
from medfast.data.finding import Finding
from medfast.tables.audit.profiles import Profile
from medfast.tables.cells.missing import advice, is_code
from medfast.tables.identifiers import words
from medfast.tables.wording import counted, flag, listed, number_text

_NOMINAL = {"code", "type", "race", "ethnicity", "ethnic", "region", "site", "centre", "center"}


def likely_missing_codes(features: list[Profile]) -> Iterator[Finding]:
    """Numbers that may be codes: for a missing value, or for categories."""
    for column in features:
        if column.distinct is not None:
            yield from likely_missing(column.name, column.values, column.distinct)
            yield from likely_codes(column.name, column.values, column.distinct)


def likely_missing(name: str, values: Floats, distinct: Floats) -> Iterator[Finding]:
    """A 0, -1 or 9 that stands apart from the other values, but may be real."""
    low, high, suspects = distinct[0], distinct[-1], []
    if low in (0, -1) and len(rest := distinct[1:]) >= 10:
        # Counts start at 0 and go on with 1. A cholesterol goes on with 85, 100, 110.
        is_apart = rest[0] - low > (rest[9] - rest[0]) / 2
        is_large = rest[0] > rest[len(rest) // 2] / (4 if (rest % 1).any() else 12)
        is_mostly_nil = np.count_nonzero(values == 0) > 0.75 * np.isfinite(values).sum()
        if (is_apart and is_large and not is_mostly_nil) or (low == -1 and rest[0] >= 0):
            suspects.append(low)
    if (
        len(distinct) > 2
        and (high == 9 or is_code(high))
        and high - distinct[-2] > distinct[-2] - low
    ):
        suspects.append(high)
    for code in suspects:
        text, count = number_text(code), counted(int((values == code).sum()), "row")
        message = (
            f"Column {name} is {text} in {count}, far from its other values. "
            f"If that means missing, pass {advice(name, [text])}."
        )
        yield Finding("missing-code", [name], message)


def likely_codes(name: str, values: Floats, distinct: Floats) -> Iterator[Finding]:
    """A few whole numbers that are all common, with uneven gaps or under a name such as type."""
    if not 3 <= len(distinct) <= 20 or (distinct % 1).any():
        return
    counts = np.array([np.count_nonzero(values == value) for value in distinct])
    is_uneven = len(set(np.diff(distinct))) > 1 and counts.min() >= max(5, counts.sum() / 100)
    if is_uneven or not _NOMINAL.isdisjoint(words(name)):
        shown = listed([*map(number_text, distinct)])
        advice = f"If those are codes and not amounts, pass {flag('categorical', name)}."
        yield Finding("likely-codes", [name], f"Column {name} holds only {shown}. {advice}")
