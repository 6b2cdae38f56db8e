"""Whether the rows that share a value of one column resemble each other, as a patient's do.

Comparing such rows with random ones would not do: rows of one age share an age band and have
similar blood pressures too. So each sampled row is compared with a mate, which has the same value,
and with a stranger, which has the next value. To a measurement the next value is almost the same,
and the mate is no closer than the stranger. To a patient number it is somebody else.

Each other column is a witness. Its resemblance is 1 − (distance to mates) / (distance to
strangers): 1 where it is constant within a value, 0.5 at an intraclass correlation of 0.75, and 0
for no relation. Where the values mean nothing, mate and stranger are exchangeable, so the sum of
the differences over the root of their sum of squares is close to normal, whatever the witness's
distribution.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from medfast.data.arrays import Codes, Floats, Rows
from medfast.tables.audit.profiles import Profile

_MAX_WITNESSES = 48
_MAX_PAIRS = 300
_PAIRS_PER_VALUE = 8
_ROWS_PER_VALUE = 40
_LEAST_Z = 3.3
_LEAST_RESEMBLANCE = 0.25
_CONSTANT = 0.9
#: With this many values a witness tells people apart, as an age does and a sex does not.
_MANY_VALUES = 8


@dataclass(frozen=True)
class Witness:
    """A column whose values are closer within the groups than between them, beyond chance."""

    name: str
    resemblance: float
    z: float
    is_varied: bool
    is_target: bool

    @property
    def is_constant(self) -> bool:
        """Whether it stays the same within a group, but for slips."""
        return self.resemblance >= _CONSTANT


class Panel:
    """The target and a bounded number of columns, against which any grouping can be tried."""

    def __init__(self, columns: Sequence[Profile], labels: Codes) -> None:
        # A record number would make copies of a row look like a patient's visits.
        columns = [c for c in columns if c.n_distinct > 1 and not c.could_number_rows]
        if len(columns) > _MAX_WITNESSES:
            # Who the patient is tends to come first, and what was measured after it.
            half = _MAX_WITNESSES // 2
            spread = np.linspace(half, len(columns) - 1, half).astype(int)
            columns = columns[:half] + [columns[at] for at in spread]
        self._columns, self._labels = columns, labels
        rows = np.random.default_rng(0).integers(len(labels), size=(2, 500))
        first, second = self._cells(rows[0]), self._cells(rows[1])
        gaps = np.abs(first - second)
        # Categories differ or do not. For numbers, twice the median gap counts as wholly different.
        self._scales = np.full((len(gaps), 1), 0.5)
        for at, column in enumerate(columns):
            if not column.is_text and (apart := np.sort(gaps[at, gaps[at] > 0])).size:
                self._scales[at] = 2 * apart[len(apart) // 2]
        distances = self._distances(first, second)
        self._typical = np.nansum(distances, 1) / np.maximum(np.isfinite(distances).sum(1), 1)

    def witnesses(self, codes: Codes | Rows, candidate: str) -> list[Witness]:
        """The columns that resemble each other within `codes`, of which -1 is no group."""
        # Of a few values in a long table, some of the rows are enough.
        step = max(len(codes) // (_ROWS_PER_VALUE * (int(codes.max()) + 2)), 1)
        chosen = np.arange(len(codes))
        if step > 1:
            chosen = np.random.default_rng(0).choice(len(codes), len(codes) // step, replace=False)
            codes = codes[chosen]
        sizes = np.bincount(codes + 1)[1:]
        if np.count_nonzero(sizes > 1) < 5:
            return []
        rows, mates, strangers = (self._cells(chosen[at]) for at in _triples(codes, sizes))
        near, far = self._distances(rows, mates), self._distances(rows, strangers)
        names = [column.name for column in self._columns] + [""]
        is_other = np.array([name != candidate for name in names])
        known = np.isfinite(near + far) & is_other[:, None]
        if is_other.sum() > 3:
            # Copies of a row agree in every column, and so would speak for any of them.
            known &= (near[is_other] > 0).any(axis=0)
        near, far = np.where(known, near, 0), np.where(known, far, 0)
        gain = (far - near).sum(axis=1)
        z = gain / np.sqrt(np.maximum(((far - near) ** 2).sum(axis=1), 1e-12))
        resemblance = gain / np.maximum(far.sum(axis=1), 1e-12)
        # A band or a square of the candidate moves little, or one way, from value to value.
        steps = np.where(known, np.sign(strangers - rows), 0)
        is_smooth = far.sum(axis=1) < 0.5 * self._typical * known.sum(axis=1)
        is_smooth |= np.abs(steps.sum(axis=1)) > 0.8 * np.abs(steps).sum(axis=1)
        found = []
        for at in np.flatnonzero(
            (z >= _LEAST_Z) & (resemblance >= _LEAST_RESEMBLANCE) & ~is_smooth
        ):
            if at == len(self._columns):
                found.append(Witness("the target", resemblance[at], z[at], False, True))
                continue
            column = self._columns[at]
            is_varied = column.n_distinct >= _MANY_VALUES and column.kind != "categorical"
            # A code's description is the code again.
            if not (column.is_text and 0.9 <= column.n_distinct / len(sizes) <= 1.1):
                found.append(Witness(column.name, resemblance[at], z[at], is_varied, False))
        return found

    def _cells(self, rows: Rows) -> Floats:
        return np.array([*(column.numbers(rows) for column in self._columns), self._labels[rows]])

    def _distances(self, first: Floats, second: Floats) -> Floats:
        return np.minimum(np.abs(first - second), self._scales) / self._scales


def _triples(codes: Codes | Rows, sizes: Rows) -> tuple[Rows, Rows, Rows]:
    """Rows, their mates and their strangers. Each value has the same say, however common it is."""
    used = np.flatnonzero(sizes)
    following = np.zeros(len(sizes), np.intp)
    following[used] = np.roll(used, -1)
    values = np.flatnonzero(sizes > 1)
    values = values[:: -(-len(values) // _MAX_PAIRS)]
    per_value = min(_MAX_PAIRS // len(values), _PAIRS_PER_VALUE)

    wanted = np.zeros(len(sizes) + 1, bool)  # the last place is that of -1
    wanted[values] = wanted[following[values]] = True
    # Shuffled, since neighbours in a sorted file are alike.
    rows = np.random.default_rng(0).permutation(np.flatnonzero(wanted[codes]))
    ranks = (np.cumsum(wanted) - 1).astype(np.int16)  # narrow, for a radix sort
    rows = rows[ranks[codes[rows]].argsort(kind="stable")]
    taken = sizes * wanted[:-1]
    starts = np.cumsum(taken) - taken

    at, pair = np.nonzero(np.arange(per_value) < sizes[values, None] // 2)
    own, other = values[at], following[values[at]]
    first = starts[own] + 2 * pair
    return rows[first], rows[first + 1], rows[starts[other] + pair % sizes[other]]
