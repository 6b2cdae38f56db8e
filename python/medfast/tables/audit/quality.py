"""Findings that change nothing: numbers that may be codes."""

from collections.abc import Iterator

from medfast.data.finding import Finding
from medfast.tables.audit.profiles import Profile
from medfast.tables.cells.codes import likely_codes
from medfast.tables.cells.missing import likely_missing


def likely_missing_codes(features: list[Profile]) -> Iterator[Finding]:
    """Numbers that may be codes: for a missing value, or for categories."""
    for column in features:
        if column.distinct is not None:
            yield from likely_missing(column.name, column.values, column.distinct)
            yield from likely_codes(column.name, column.values, column.distinct)
