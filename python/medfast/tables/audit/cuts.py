"""Measurements that separate the classes: those that define the target, and those that do not.

Low birth weight is a weight under 2,500 g, and petal length tells one iris from the others. Both
separate the classes without error. What differs is the place where the classes meet. A threshold
drawn by a definition runs through the thick of the values, and the class changes there at once. Two
populations meet in a trough between them, or else overlap.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from medfast.data.arrays import Codes, Floats, Rows
from medfast.tables.audit.profiles import Profile
from medfast.tables.audit.roles import Leak
from medfast.tables.audit.sampling import rows_of_each_class

_SAMPLE_ROWS = 5000
_BATCH = 200
#: The density at a threshold, over that in the thinner class's middle half. A cut through a normal
#: distribution gives 1.25 or more; two normal classes four deviations apart give about 0.35.
_LEAST_DENSITY = 0.65


@dataclass(frozen=True)
class Intervals:
    """Sorted values with their classes, divided into the best interval for each class."""

    values: Floats
    labels: Codes
    #: The classes from low to high, and where each one's interval starts and ends.
    order: list[int]
    bounds: list[int]
    n_errors: int


def find_cuts(measured: list[Profile], labels: Codes) -> tuple[list[Leak], list[str]]:
    """The measurements that define the target, and the names of others as strong."""
    leaks, strong = [], []
    for column in _nearly_sorting(measured, labels):
        intervals = best_intervals(column, labels)
        if evidence := _definition(intervals, len(measured)):
            leaks.append(Leak("target-cut", [column.name], evidence))
        elif errors_with_blanks(column, labels, intervals) <= allowed_errors(labels):
            strong.append(column.name)
    return leaks, strong


def allowed_errors(labels: Codes) -> float:
    """A tenth of the errors of always naming the commonest class."""
    return (len(labels) - np.bincount(labels).max()) / 10


def best_intervals(column: Profile, labels: Codes) -> Intervals:
    """The intervals with the fewest errors, with the classes in the order of their medians."""
    rows = column.values.argsort()[: column.n_filled]
    values, labels = column.values[rows], labels[rows]
    cuts = np.r_[0, np.flatnonzero(values[1:] != values[:-1]) + 1, len(values)]
    order = sorted(np.unique(labels).tolist(), key=lambda c: np.median(values[labels == c]))
    right, starts = np.zeros(len(cuts), np.intp), []
    for label in order:
        below = np.r_[0, np.cumsum(labels == label)][cuts]
        best_before = np.maximum.accumulate(right - below)
        starts.append(best_before.searchsorted(best_before).astype(np.int32))
        right = below + best_before
    ends = [len(cuts) - 1]
    for start in reversed(starts):
        ends.append(int(start[ends[-1]]))
    return Intervals(values, labels, order, cuts[ends[::-1]].tolist(), len(values) - int(right[-1]))


def errors_with_blanks(column: Profile, labels: Codes, intervals: Intervals) -> int:
    """The intervals' errors, and those of giving all blank rows their commonest class."""
    blank = np.bincount(labels[column.blanks()], minlength=1)
    return intervals.n_errors + int(blank.sum() - blank.max())


def _nearly_sorting(measured: list[Profile], labels: Codes) -> Iterator[Profile]:
    """The columns along whose order the class seldom changes: twice at most for each error."""
    rows: Rows = rows_of_each_class(labels, _SAMPLE_ROWS)
    sample = labels[rows].astype(np.int16)
    n_classes = int(labels.max()) + 1
    # Some room, since a sample's share of the errors varies.
    allowed = allowed_errors(labels[rows]) * (1 if len(rows) == len(labels) else 2)
    for start in range(0, len(measured), _BATCH):
        batch = measured[start : start + _BATCH]
        values = np.array([column.values[rows] for column in batch])
        n_filled = np.isfinite(values).sum(axis=1)
        ordered = sample[values.argsort(axis=1)]
        changes = (ordered[:, 1:] != ordered[:, :-1]) & (
            np.arange(1, len(rows)) < n_filled[:, None]
        )
        limits = 2 * allowed * np.minimum(2 * n_filled / len(rows), 1) + n_classes
        yield from (batch[at] for at in np.flatnonzero(changes.sum(axis=1) <= limits))


def _definition(intervals: Intervals, n_columns: int) -> str:
    """The evidence that the classes were made by cutting these values, or nothing."""
    labels, n_errors = intervals.labels, intervals.n_errors
    sizes = np.bincount(labels)[intervals.order]
    allowed = allowed_errors(labels)
    if len(sizes) < 2 or n_errors > allowed or min(np.diff(intervals.bounds)) == 0:
        return ""
    # One of the orders of the labels sorts them, and any column could have it by chance.
    log_orders = math.lgamma(len(labels) + 1) - sum(math.lgamma(size + 1) for size in sizes)
    if log_orders - n_errors * math.log(len(labels)) < math.log(1e4 * n_columns):
        return ""
    share = f"{1 - n_errors / len(labels):.1%} of the rows that have it"
    if len(sizes) == 2 and n_errors <= allowed / 5 and _has_placeholder(intervals):
        return f"has one fixed value in one class, which gives the target in {share}"
    for at in range(1, len(sizes)):
        is_exact = n_errors <= allowed / 5 or _changes_at_once(intervals, at)
        if not is_exact or _lies_in_a_trough(intervals, at):
            return ""
    where = "one threshold" if len(sizes) == 2 else f"{len(sizes) - 1} thresholds"
    return f"gives the target in {share} when cut at {where}, with no gap between the classes"


def _has_placeholder(intervals: Intervals) -> bool:
    """A day of death that is 0 or 9999 for the living."""
    values, (_, middle, _) = intervals.values, intervals.bounds
    return bool(values[0] == values[middle - 1] or values[middle] == values[-1])


def _changes_at_once(intervals: Intervals, at: int) -> bool:
    """Whether the errors are slips all over, or a rounded threshold, rather than an overlap."""
    values, labels = intervals.values, intervals.labels
    start, cut, end = intervals.bounds[at - 1 : at + 2]
    is_wrong = labels[start:end] != np.repeat(
        intervals.order[at - 1 : at + 1], [cut - start, end - cut]
    )
    wrong, cut = np.flatnonzero(is_wrong), cut - start
    if not len(wrong):
        return True
    if len(wrong) > 2 and np.ptp(values[start + wrong]) == 0:
        return True
    # An overlap puts most errors within a few times their number of rows from the cut.
    n_near = int(np.count_nonzero(np.abs(wrong - cut + 0.5) <= 2 * len(wrong) + 6))
    return n_near <= len(wrong) / 4


def _lies_in_a_trough(intervals: Intervals, at: int) -> bool:
    """Whether the values thin out at a cut, on their own scale or on that of their logarithms."""
    start, cut, end = intervals.bounds[at - 1 : at + 2]
    values, cut = intervals.values[start:end], cut - start
    smaller = min(cut, len(values) - cut)
    n_near = min(max(smaller // 5, 3), smaller)
    steps = np.diff(values[cut - n_near : cut + n_near])
    gap, others = steps[n_near - 1], np.delete(steps, n_near - 1)
    if n_near >= 3 and others.any() and gap > max(15 * others.mean(), 3 * others[others > 0].min()):
        return True
    for scale in [values, np.log(values)] if values[0] > 0 else [values]:
        low, high = scale[cut - n_near], scale[cut + n_near - 1]
        # Rounded values lie in heaps, of which each of the outer two counts half.
        n_within = np.count_nonzero((scale > low) & (scale < high))
        n_between = n_within + np.count_nonzero((scale == low) | (scale == high)) / 2
        widest = max(_spacing(scale[:cut]), _spacing(scale[cut:]))
        if n_between / (high - low) * widest < _LEAST_DENSITY:
            return True
    return False


def _spacing(values: Floats) -> float:
    """The mean distance between neighbours in the middle half of sorted values."""
    quarter = len(values) // 4
    return (values[-1 - quarter] - values[quarter]) / max(len(values) - 2 * quarter - 1, 1)
