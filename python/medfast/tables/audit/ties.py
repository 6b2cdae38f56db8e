"""How the times to different events in one patient are bound to each other.

All of them end when the patient's observation does. So two such times are equal in every row where
neither event happened, which two measurements hardly ever are.
"""

import numpy as np

from medfast.data.arrays import Floats, Rows
from medfast.tables.audit.profiles import Profile

_SCREENED_ROWS = 200


def often_equal(columns: list[Profile], rows: Rows) -> list[tuple[Profile, Profile]]:
    """The pairs that are equal in a tenth of a few rows, other than at their lowest values."""
    if len(columns) < 2:
        return []
    rows = rows[:: 1 + len(rows) // _SCREENED_ROWS]
    values = np.array([column.numbers(rows) for column in columns])
    values[values <= np.fmin.reduce(values, axis=1, keepdims=True)] = np.nan
    counts = np.triu((values[:, None] == values).sum(axis=2), 1)
    pairs = sorted(
        np.argwhere(counts >= len(rows) / 10).tolist(), key=lambda p: -counts[p[0], p[1]]
    )
    return [(columns[first], columns[second]) for first, second in pairs]


def are_tied(first: Floats, second: Floats) -> bool:
    """Whether two columns are equal in many rows, and at too many values for counts or chance."""
    equal = first == second
    if np.count_nonzero(equal) < max(15, 0.1 * np.count_nonzero(~np.isnan(first + second))):
        return False
    values, counts = np.unique(first[equal], return_counts=True)
    by_chance = np.count_nonzero(first == np.roll(second, len(second) // 2))
    return len(values) >= 15 and counts.sum() - counts.max() >= 3 * (by_chance - counts.max())


def relation(values: Floats, times: Floats) -> str:
    """How a column is bound to a follow-up time, with a place for the latter's name; or nothing."""
    if are_tied(values, times):
        return "equals {} in many rows, as times that end together do"
    both = ~np.isnan(values + times)
    values, times = values[both], times[both]
    if len(values) < 20 or not np.ptp(values) or not np.ptp(times):
        return ""
    end = times.max()
    if values.max() == end and min(np.mean(values == end), np.mean(times == end)) >= 0.2:
        return "ends on the same day as {}"
    if np.corrcoef(values, times)[0, 1] > 0.99:
        return "is {} in another unit"
    if both.mean() <= 0.9 and (values <= times).all():
        beyond_by_chance = np.sort(times).searchsorted(values).sum() / len(values)
        if beyond_by_chance >= 8:
            return "is blank or else within {}, as the time of an event is"
    return ""


def ends_early(first: Floats, second: Floats, flag: Floats) -> bool:
    """Whether `flag` has one value wherever one of two times is the earlier, and seldom else."""
    known = ~np.isnan(first + second + flag)
    for differs in (first < second, first > second):
        unequal, equal = flag[known & differs], flag[known & (first == second)]
        if min(len(unequal), len(equal)) >= 10:
            value = np.median(unequal)
            if np.mean(unequal == value) >= 0.98 and np.mean(equal == value) <= 0.5:
                return True
    return False
