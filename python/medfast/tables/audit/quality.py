"""Findings that change nothing: likely missing codes."""

import shlex
from collections.abc import Iterator

import numpy as np

from medfast.data.arrays import Floats
from medfast.data.finding import Finding
from medfast.tables.audit.profiles import Profile
from medfast.tables.wording import counted, number_text

_LOW_CODES = {0, -1, -9, -99, -999, -9999}
_HIGH_CODES = {99, 999, 9999, 99999, 888, 8888, 99.9, 999.9}


def likely_missing_codes(features: list[Profile]) -> Iterator[Finding]:
    """Round values at the end of a column's range that lie far from all the others."""
    for column in features:
        if column.distinct is None or column.n_distinct < 3:
            continue
        for code in _outlying_codes(column.distinct, column.is_whole):
            text = number_text(code)
            n_rows = int(np.count_nonzero(column.values == code))
            if code == 0 and n_rows > 0.75 * column.n_filled:
                continue  # a rate that is mostly nil
            count = counted(n_rows, "row")
            message = (
                f"Column {column.name} is {text} in {count}, far from its other values. "
                f"If that means missing, pass --missing {shlex.quote(f'{column.name}={text}')}."
            )
            yield Finding("missing-code", [column.name], message)


def _outlying_codes(distinct: Floats, is_whole: bool) -> Iterator[float]:
    low, high = float(distinct[0]), float(distinct[-1])
    if low in _LOW_CODES:
        rest = distinct[1:]
        gap = rest[0] - low
        if low < -1:
            is_code = gap > rest[-1] - rest[0] or rest[0] >= 0
        else:
            # Counts start at 0 and go on with 1. A cholesterol goes on with 85, 100, 110.
            is_apart = len(rest) >= 10 and gap > (rest[9] - rest[0]) / 2
            is_large = rest[0] > rest[len(rest) // 2] / (12 if is_whole else 4)
            is_code = (is_apart and is_large) or (len(rest) >= 10 and low == -1 and rest[0] >= 0)
        if is_code:
            yield low
    if high in _HIGH_CODES and high - distinct[-2] > distinct[-2] - distinct[0]:
        yield high
