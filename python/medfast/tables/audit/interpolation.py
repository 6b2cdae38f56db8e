"""Rows that were made by interpolating two others of their class, as SMOTE and ADASYN do.

Such a row gives its parents away to any fold that holds it. It is known by lying on the straight
line between two of its neighbours in every measurement at once, to within the columns' rounding.

Real rows lie on such lines too, for two reasons. Where the columns are coarse, a short line is as
wide as it is long, so only lines that are thin against their length count as evidence. Where the
columns depend on each other, rows have fewer directions to differ in than it seems. So the test is
repeated on decoys: the same rows, moved a few rounding steps in a direction in which their
neighbours differ. A class is oversampled if its rows lie on thin lines far more often than these.
"""

import math
import shlex

import numpy as np

from medfast.data.arrays import Floats, Mask, Rows
from medfast.errors import InputError
from medfast.tables.audit.profiles import Profile
from medfast.tables.audit.target import Target
from medfast.tables.wording import quoted

_MAX_COLUMNS = 24
_MAX_CLASSES = 12
_NEIGHBOURS = 16
#: Rows tried in each class, and then in one that shows any sign.
_FIRST_PROBES, _SECOND_PROBES = 32, 300
#: A thin line fills at most this share of the box that its ends span.
_THIN = 0.01
#: Finding every made row compares all pairs in a class, so a larger one is refused.
_MAX_CLEANED_ROWS = 20_000
_CELLS_AT_ONCE = 2_000_000


class _Cloud:
    """The rows of one class, in units of each column's rounding."""

    def __init__(self, columns: list[Profile], steps: Floats, rows: Rows) -> None:
        values = np.array([column.values[rows] for column in columns]).T
        self.points: Floats = (values - values.mean(axis=0)) / steps
        spreads = np.maximum(self.points.std(axis=0), 1)
        # Parents were neighbours either after scaling or in the table's own units.
        self._metrics = [1 / spreads, steps / (steps * spreads).max()]

    def line_widths(
        self, probes: Rows, among: Rows, as_decoys: bool = False, count: int = _NEIGHBOURS
    ) -> Floats:
        """For each probe, the `_line_widths` of its neighbours `among` the cloud's rows."""
        neighbours = self._neighbours(probes, among, count)
        points = self.points[probes]
        if as_decoys:
            places = np.random.default_rng(0).integers(neighbours.shape[1], size=(2, len(probes)))
            first, second = neighbours[np.arange(len(probes)), places]
            directions = self.points[first] - self.points[second]
            # A step in one column alone may be a step along the line.
            runner_up = np.sort(np.abs(directions), axis=1)[:, -2:-1]
            points = points + directions * 4 / np.maximum(runner_up, 4)
        is_self = neighbours == probes[:, None]
        blocks = np.array_split(
            np.arange(len(probes)), 1 + len(probes) * 4 * count**2 // _CELLS_AT_ONCE
        )
        offsets = ((self.points[neighbours[at]] - points[at, None], is_self[at]) for at in blocks)
        return np.concatenate([_line_widths(*block) for block in offsets])

    def near_copies(self, among: Rows) -> Mask:
        """Whether each row is an earlier one but for rounding, as one made at a line's end is."""
        neighbours = self._neighbours(among, among, 4)
        gaps = np.abs(self.points[neighbours] - self.points[among, None]).max(axis=2)
        return ((gaps <= 1.5) & (neighbours < among[:, None])).any(axis=1)

    def _neighbours(self, probes: Rows, among: Rows, count: int) -> Rows:
        count = min(count, len(among) - 1)
        blocks = np.array_split(probes, 1 + len(probes) * len(among) // _CELLS_AT_ONCE)
        points, found = self.points[among], []
        for metric in self._metrics:
            halves = points**2 @ metric**2 / 2
            distances = (halves - (self.points[block] * metric**2) @ points.T for block in blocks)
            nearest = [block.argpartition(count)[:, : count + 1].copy() for block in distances]
            found.append(np.vstack(nearest))
        return among[np.hstack(found)]


def find_interpolated(
    features: list[Profile], target: Target, name: str, keep: bool
) -> Mask | None:
    """The rows that were made from others, or None. With `keep` they are noticed, not marked."""
    columns = [c for c in features if not (c.is_text or c.n_missing) and c.n_distinct >= 10]
    columns = sorted(columns, key=lambda column: -column.n_distinct)[:_MAX_COLUMNS]
    if len(columns) < 2:
        return None
    steps = np.array([*map(_rounding_step, columns)])
    sizes = np.bincount(target.labels)
    made = np.zeros(len(target.labels), bool)
    for label in np.argsort(-sizes, kind="stable")[:_MAX_CLASSES]:
        if sizes[label] < 20:
            break
        rows = np.flatnonzero(target.labels == label)
        cloud = _Cloud(columns, steps, rows)
        if (by_chance := _chance_if_oversampled(cloud)) is None:
            continue
        if keep:
            return made
        if len(rows) > _MAX_CLEANED_ROWS or by_chance > 0.25:
            raise InputError(
                f"many rows of class {quoted(target.classes[label])} lie on a line between two "
                "others, as rows made by oversampling (SMOTE) do, and any score on them is too "
                "high. They cannot all be picked out: use the table as it was before oversampling. "
                f"If the rows are real, pass --keep {shlex.quote(name)}."
            )
        made[rows] = _all_made_rows(cloud)
    return made if made.any() else None


def _chance_if_oversampled(cloud: _Cloud) -> float | None:
    """If the class is oversampled, the share of real rows that would be taken for made ones."""
    everyone = np.arange(len(cloud.points))
    probes = np.random.default_rng(0).choice(everyone, min(len(everyone), _SECOND_PROBES), False)
    for tried, least_z in ((probes[:_FIRST_PROBES], 0.5), (probes, 3.2)):
        if not (n_rows := np.count_nonzero(cloud.line_widths(tried, everyone) <= _THIN)):
            return None
        decoys = cloud.line_widths(tried, everyone, as_decoys=True)
        n_decoys = np.count_nonzero(decoys <= _THIN)
        if n_rows - n_decoys < least_z * math.sqrt(n_rows + n_decoys):
            return None
    is_plain = n_rows >= 3 * n_decoys and n_rows >= len(probes) / 20
    return float(np.isfinite(decoys).mean()) if is_plain else None


def _all_made_rows(cloud: _Cloud) -> Mask:
    """Peel off rows on lines until none is left: each round brings farther parents into view."""
    everyone = np.arange(len(cloud.points))
    left = everyone[~cloud.near_copies(everyone)]
    # Among many more neighbours, wide lines pass through real rows too.
    for count, widest in ((_NEIGHBOURS, 1), (3 * _NEIGHBOURS, _THIN / 10)):
        for _ in range(6):
            if (
                len(left) < 3
                or not (made := cloud.line_widths(left, left, False, count) <= widest).any()
            ):
                break
            left = left[~made]
    return ~np.isin(everyone, left)


def _rounding_step(column: Profile) -> float:
    """The smallest step between values, and no less than single precision could hold."""
    assert column.distinct is not None
    distinct = column.distinct
    width, size = distinct[-1] - distinct[0], max(-distinct[0], distinct[-1])
    return float(max(np.diff(distinct).min(), 1e-5 * width, 2e-7 * size))


def _line_widths(offsets: Floats, is_self: Mask) -> Floats:
    """The share of its box that the line through each probe fills, or infinity if there is none.

    `offsets` is probes × neighbours × columns, from each probe. The line joins the two neighbours,
    on opposite sides, that pass closest to it.
    """
    products = offsets @ offsets.transpose(0, 2, 1)
    squares = np.einsum("pii->pi", products)
    lengths = squares[:, :, None] + squares[:, None] - 2 * products
    heights = (squares[:, :, None] * squares[:, None] - products**2) / np.maximum(lengths, 1)
    usable = ~is_self & (np.abs(offsets).max(axis=2) > 1.5)
    heights[(products >= 0) | ~(usable[:, :, None] & usable[:, None])] = np.inf
    probes = np.arange(len(offsets))
    first, second = np.divmod(heights.reshape(len(probes), -1).argmin(axis=1), offsets.shape[1])

    start, span = offsets[probes, first], offsets[probes, second] - offsets[probes, first]
    along = -(start * span).sum(axis=1) / np.maximum((span**2).sum(axis=1), 1)
    is_on_line = np.abs(start + along[:, None] * span).max(axis=1) <= 1.25
    is_on_line &= np.isfinite(heights[probes, first, second])
    # The longest side only says where on the line the probe is.
    sides = np.sort(np.abs(span), axis=1)[:, :-1]
    return np.where(is_on_line, (2.5 / np.maximum(sides, 2.5)).prod(axis=1), np.inf)
