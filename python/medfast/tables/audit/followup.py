"""Follow-up times: found by their shape or their name, and then by their ties to each other."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from medfast.data.arrays import Codes, Floats, Mask, Rows
from medfast.tables.audit import ties, vocabulary
from medfast.tables.audit.censoring import TimeShape, could_be_uniform, shape_of
from medfast.tables.audit.profiles import Profile
from medfast.tables.audit.roles import Leak
from medfast.tables.audit.sampling import at_both_ends, rows_of_each_class
from medfast.tables.audit.target import Target

_SAMPLE_ROWS = 10_000
_BATCH = 200
#: Censored, and a few kinds of event. A target with more classes is no status.
_MAX_CLASSES = 4
#: More columns than this with the shape alone are a panel of like measurements.
_MAX_BY_SHAPE = 8
#: Among this many numbers, as of genes, some have a weak form of any shape.
_WIDE = 100
#: The most times that are compared with every other column.
MAX_COMPARED = 12


@dataclass(frozen=True)
class Reading:
    """One way to read the target as an event."""

    events: Mask
    #: Whether the event would be the class that the user calls healthy.
    is_contrary: bool


class TimeSearch:
    """The search of one table, on a sample of its rows."""

    def __init__(self, features: list[Profile], target: Target, name: str, n_patients: int) -> None:
        labels = target.labels
        self.rows: Rows = np.arange(len(labels))
        if len(labels) > _SAMPLE_ROWS:
            self.rows = rows_of_each_class(labels, _SAMPLE_ROWS)
        self.labels: Codes = labels[self.rows]
        self.flags = [column for column in features if column.n_distinct == 2]
        self.readings = list(_readings(target, name, self.labels))
        self._numbers = [column for column in features if _could_be_time(column)]
        statuses = (column.name for column in features if column.n_distinct <= _MAX_CLASSES)
        self.has_other_status = any(map(vocabulary.names_an_outcome, statuses))
        self._has_status = self.has_other_status or vocabulary.names_an_outcome(name)
        # A patient's visits repeat one piece of evidence.
        self._discount = math.sqrt(min(n_patients / len(self.rows), 1))
        self._least_z = math.sqrt(2 * math.log(200 * max(len(self._numbers), 1)))
        #: The follow-up times, each with its evidence.
        self.times: dict[str, tuple[Profile, str]] = {}
        #: Columns that stay, though they may be follow-up times.
        self.doubtful: list[str] = []

    def run(self) -> list[Leak]:
        """Find the times."""
        by_shape = []
        differing = {column.name for column in self._differing()}
        for column in self._numbers:
            hint = vocabulary.time_hint(column.name)
            shapes = self._shapes(column) if column.name in differing else []
            if evidence := self._by_name(column, hint, shapes):
                self.times[column.name] = column, evidence
            elif evidence := self._by_shape(column, shapes):
                by_shape.append((column, hint, evidence))
            elif any(self._is_doubtful(hint, shape) for shape, r in shapes if not r.is_contrary):
                self.doubtful.append(column.name)
        for column, hint, evidence in by_shape if len(by_shape) <= _MAX_BY_SHAPE else []:
            if hint != "baseline":
                self.times[column.name] = column, evidence
        self._add_pairs()
        self._add_related_times()
        self.doubtful = [name for name in self.doubtful if name not in self.times]
        return [Leak("follow-up", [name], why) for name, (_, why) in self.times.items()]

    def cells(self, column: Profile) -> Floats:
        """A column in the sampled rows."""
        return column.numbers(self.rows)

    def _differing(self) -> Iterator[Profile]:
        """The columns whose mean differs with the event at all: a cheap screen for wide tables."""
        if not self.readings:
            return
        events = np.array([reading.events for reading in self.readings], float)
        for start in range(0, len(self._numbers), _BATCH):
            batch = self._numbers[start : start + _BATCH]
            values = np.sqrt([np.maximum(self.cells(column), 0) for column in batch])
            filled = np.isfinite(values)
            values[~filled] = 0
            n_filled = np.maximum(filled.sum(axis=1, keepdims=True), 1)
            values = (values - values.sum(axis=1, keepdims=True) / n_filled) * filled
            shares = np.einsum("cr,er->ce", filled, events) / n_filled
            variances = (values**2).sum(axis=1, keepdims=True) * shares * (1 - shares)
            sums = np.einsum("cr,er->ce", values, events)
            differs = (sums < -2.3 * np.sqrt(variances)).any(axis=1)
            yield from (batch[at] for at in np.flatnonzero(differs))

    def _shapes(self, column: Profile) -> list[tuple[TimeShape, Reading]]:
        """The column's shape under each reading by which it is shorter in the events."""
        times = self.cells(column)
        shapes = [(shape_of(times, reading.events), reading) for reading in self.readings]
        return [(s, reading) for s, reading in shapes if s and s.z * self._discount >= 2.3]

    def _by_name(
        self, column: Profile, hint: vocabulary.TimeHint, shapes: list[tuple[TimeShape, Reading]]
    ) -> str:
        if hint == "follow-up":
            return "is named as a time under observation"
        if column.n_distinct < 10 or hint not in ("bare time", "some time"):
            return ""
        for shape, reading in shapes:
            if shape.start > 0.25 or shape.at_floor > 0.5:
                continue
            is_likely = shape.starts_at_zero and shape.middle >= 0.3 and shape.auc >= 0.62
            if hint == "bare time":
                is_likely = is_likely or not reading.is_contrary
            elif reading.is_contrary or shape.z * self._discount < 3:
                continue
            if is_likely:
                return f"is named as a time and is shorter in one class (AUC {shape.auc:.2f})"
        if self._has_status and vocabulary.is_just_time(column.name) and _reaches_zero(column):
            return "is named as a time, beside a column named as an event"
        return ""

    def _by_shape(self, column: Profile, shapes: list[tuple[TimeShape, Reading]]) -> str:
        assert column.distinct is not None
        highest = column.distinct[-1]
        # Shares and scores out of 100 have a ceiling too.
        if column.n_distinct < 15 or highest <= 1 or highest == 100:
            return ""
        for shape, reading in shapes:
            if shape.z * self._discount < self._least_z:
                continue
            if shape.ends_on_one_day and (shape.start <= 0.15 or column.n_distinct > 40):
                return "ends on one value for most of one class, and earlier in the other"
            # Classes that do not overlap are a cut or two populations.
            if not shape.starts_at_zero or shape.auc > 0.997:
                continue
            if len(self._numbers) > _WIDE and shape.auc < 0.7:
                continue
            if reading.is_contrary:
                # Many a marker is near zero in the well, so only the plainest shape counts.
                is_time = shape.tail <= 0.6 and shape.middle >= 0.5 and shape.n_spared >= 50
                is_time = is_time and shape.auc >= 0.75
            else:
                is_time = shape.stops_at_a_ceiling or shape.events_come_early
            if is_time and not could_be_uniform(column.values):
                return (
                    "runs from zero in one class and up to a ceiling in the other, as censored "
                    f"times do (AUC {shape.auc:.2f})"
                )
        return ""

    def _is_doubtful(self, hint: vocabulary.TimeHint, shape: TimeShape) -> bool:
        if hint == "baseline" or not shape.starts_at_zero:
            return False
        if hint != "none":
            return shape.z >= 3
        is_strong = shape.auc >= 0.72 and shape.z * self._discount >= self._least_z
        return is_strong and shape.middle >= 0.25 and len(self.readings) == 2

    def _add_pairs(self) -> None:
        """A time to relapse equals the time to death or censoring, unless there was a relapse."""
        varied = [c for c in self._numbers if c.n_distinct >= 15 and _reaches_zero(c)]
        pairs = ties.often_equal(at_both_ends(varied), self.rows)
        if not (pairs := pairs[:MAX_COMPARED]):
            return
        flags = [self.labels / 1, *map(self.cells, at_both_ends(self.flags))]
        for column, other in pairs:
            first, second = self.cells(column), self.cells(other)
            if ((first < second).any() and (first > second).any()) or not ties.are_tied(
                first, second
            ):
                continue
            # Times that have nothing to do with the target do no harm.
            is_shorter = self._shapes(column) or self._shapes(other)
            for flag in flags:
                if ties.ends_early(first, second, flag) and (
                    is_shorter or self.association(flag) >= 0.3
                ):
                    evidence = f"equals {other.name} unless an event ended one of them early"
                    self.times.setdefault(column.name, (column, evidence))

    def association(self, flag: Floats) -> float:
        """The size of a flag's correlation with the target's event, or 0 if it could be chance."""
        known = ~np.isnan(flag)
        pairs = [np.array([flag[known], reading.events[known]]) for reading in self.readings]
        varying = [pair for pair in pairs if pair.size and np.ptp(pair, axis=1).all()]
        size = max((abs(np.corrcoef(pair)[0, 1]) for pair in varying), default=0)
        return size if size * math.sqrt(known.sum()) * self._discount >= 3.5 else 0

    def _add_related_times(self) -> None:
        """Times to other events end with the same censoring, or lie within it."""
        known = [column for column, _ in self.times.values()]
        for at, time in enumerate(known):
            if at == MAX_COMPARED:
                return
            times = self.cells(time)
            for column in self._numbers:
                if column.name not in self.times and (
                    how := ties.relation(self.cells(column), times)
                ):
                    self.times[column.name] = column, how.format(time.name)
                    known.append(column)


def _readings(target: Target, name: str, labels: Codes) -> Iterator[Reading]:
    """Each class in turn as the one that was spared."""
    if len(target.classes) <= _MAX_CLASSES:
        is_known = target.positive is not None and not vocabulary.names_the_spared(name)
        for label, spared in enumerate(target.classes):
            yield Reading(labels != label, is_known and spared == target.positive)


def _could_be_time(column: Profile) -> bool:
    # One negative value may be a code for a lost date.
    return column.distinct is not None and column.n_distinct >= 4 and column.distinct[1] >= 0


def _reaches_zero(column: Profile) -> bool:
    return column.distinct is not None and column.distinct[0] <= column.distinct[-1] / 5
