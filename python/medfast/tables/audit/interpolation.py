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

import numpy as np

from medfast import _core
from medfast.data.arrays import Floats, Mask, Rows
from medfast.errors import InputError
from medfast.tables.audit.profiles import Profile
from medfast.tables.audit.target import Target
from medfast.tables.wording import flag, quoted

_MAX_COLUMNS = 24
_MAX_CLASSES = 12
_NEIGHBOURS = 16
#: How many rows of a class are tried, and by how many standard errors they must lead the decoys.
_STAGES = ((32, 0.5), (96, 1.7), (300, 3.2))
#: A thin line fills at most this share of the box that its ends span.
_THIN = 0.01
#: Finding every made row compares all pairs in a class, so a larger one is refused.
_MAX_CLEANED_ROWS = 20_000
_CELLS_AT_ONCE = 2_000_000


class _Cloud:
    """The rows of one class, in units of each column's rounding."""

    def __init__(self, columns: list[Profile], steps: Floats, rows: Rows) -> None:
        self.points: Floats = np.empty((len(rows), len(columns)), order="F")
        spreads = np.empty(len(columns))
        for at, column in enumerate(columns):  # one by one, since a class may fill the memory
            values = column.values[rows] / steps[at]
            self.points[:, at], spreads[at] = values - values.mean(), max(values.std(), 1)
        # Parents were neighbours either after scaling or in the table's own units.
        self._scales = [1 / spreads, steps / steps.max()]

    def line_widths(self, probes: Rows, neighbours: Rows, as_decoys: bool = False) -> Floats:
        """The `_line_widths` of some rows, or of their decoys, among each one's neighbours."""
        points = self.points[probes]
        if as_decoys:
            places = np.random.default_rng(0).integers(neighbours.shape[1], size=(4, len(probes)))
            # Two neighbours may well lie on the probe's own line, but hardly four.
            corners = self.points[neighbours[np.arange(len(probes)), places]]
            directions = corners[0] - corners[1] + corners[2] - corners[3]
            # A step in one column alone may be a step along the line.
            runner_up = np.sort(np.abs(directions), axis=1)[:, -2:-1]
            points = points + directions * 6 / np.maximum(runner_up, 6)
        is_self = neighbours == probes[:, None]
        n_blocks = 1 + neighbours.size * neighbours.shape[1] // _CELLS_AT_ONCE
        blocks = np.array_split(np.arange(len(probes)), n_blocks)
        offsets = ((self.points[neighbours[at]] - points[at, None], is_self[at]) for at in blocks)
        return np.concatenate([_line_widths(*block) for block in offsets])

    def near_copies(self, among: Rows) -> Mask:
        """Whether each row is an earlier one but for rounding, as one made at a line's end is."""
        neighbours = self.neighbours(among, among, 4)
        gaps = np.abs(self.points[neighbours] - self.points[among, None]).max(axis=2)
        return ((gaps <= 1.5) & (neighbours < among[:, None])).any(axis=1)

    def neighbours(self, probes: Rows, among: Rows, count: int = _NEIGHBOURS) -> Rows:
        """For each probe, itself and the `count` nearest rows under each of the two scalings."""
        count = min(count, len(among) - 1)
        points = self.points if len(among) == len(self.points) else self.points[among]
        scaled, found = np.empty(points.shape), []
        for scale in self._scales:
            index = _core.NeighborIndex(np.multiply(points, scale, out=scaled), 2, None)
            found.append(index.find(self.points[probes] * scale, count + 1, None)[1])
        return among[np.hstack(found)]


def find_interpolated(
    features: list[Profile], target: Target, name: str, keep: bool
) -> Mask | None:
    """The rows that were made from others, or None. With `keep` they are noticed, not marked."""
    columns = [c for c in features if not (c.is_text or c.n_missing) and c.n_distinct >= 10]
    # Differences of the very largest numbers overflow.
    columns = [
        c for c in columns if c.distinct is not None and abs(c.distinct[[0, -1]]).max() < 1e150
    ]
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
                f"If the rows are real, pass {flag('keep', name)}."
            )
        made[rows] = _all_made_rows(cloud)
    return made if made.any() else None


def _chance_if_oversampled(cloud: _Cloud) -> float | None:
    """If the class is oversampled, the share of real rows that would be taken for made ones."""
    everyone = np.arange(len(cloud.points))
    shuffled = np.random.default_rng(0).choice(everyone, min(len(everyone), _STAGES[-1][0]), False)
    rows, decoys = np.empty(0), np.empty(0)
    for n_probes, least_z in _STAGES:
        if len(probes := shuffled[len(rows) : n_probes]):
            neighbours = cloud.neighbours(probes, everyone)
            rows = np.r_[rows, cloud.line_widths(probes, neighbours)]
            if rows.min() > _THIN:
                return None
            decoys = np.r_[decoys, cloud.line_widths(probes, neighbours, as_decoys=True)]
        n_rows, n_decoys = int((rows <= _THIN).sum()), int((decoys <= _THIN).sum())
        if n_rows - n_decoys < least_z * math.sqrt(n_rows + n_decoys):
            return None
    is_plain = n_rows >= 3 * n_decoys and n_rows >= len(rows) / 20
    return float(np.isfinite(decoys).mean()) if is_plain else None


def _all_made_rows(cloud: _Cloud) -> Mask:
    """Peel off rows on lines until none is left: each round brings farther parents into view."""
    everyone = np.arange(len(cloud.points))
    left = everyone[~cloud.near_copies(everyone)]
    # Among many more neighbours, wide lines pass through real rows too.
    for count, widest in ((_NEIGHBOURS, 1), (3 * _NEIGHBOURS, _THIN / 10)):
        for _ in range(6):
            made = cloud.line_widths(left, cloud.neighbours(left, left, count)) <= widest
            if not made.any() or made.all():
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

    `offsets` is probes × neighbours × columns, from each probe. A line joins two neighbours on
    opposite sides. The closest is tried, and the longest of those that are close.
    """
    products = offsets @ offsets.transpose(0, 2, 1)
    squares = np.einsum("pii->pi", products)
    lengths = squares[:, :, None] + squares[:, None] - 2 * products
    heights = (squares[:, :, None] * squares[:, None] - products**2) / np.maximum(lengths, 1)
    usable = ~is_self & (np.abs(offsets).max(axis=2) > 1.5)
    heights[(products >= 0) | ~(usable[:, :, None] & usable[:, None])] = np.inf
    heights, lengths = heights.reshape(len(offsets), -1), lengths.reshape(len(offsets), -1)
    # Rounding three rows leaves a squared distance of about 0.15 for each column.
    is_near = heights <= 0.2 * offsets.shape[2]
    probes, widths = np.arange(len(offsets)), np.full(len(offsets), np.inf)
    for pair in (heights.argmin(axis=1), (lengths * is_near).argmax(axis=1)):
        first, second = np.divmod(pair, offsets.shape[1])
        start, span = offsets[probes, first], offsets[probes, second] - offsets[probes, first]
        along = -(start * span).sum(axis=1) / np.maximum((span**2).sum(axis=1), 1)
        is_on_line = np.abs(start + along[:, None] * span).max(axis=1) <= 1.25
        is_on_line &= np.isfinite(heights[probes, pair])
        # The longest side only says where on the line the probe is.
        sides = np.sort(np.abs(span), axis=1)[:, :-1]
        shares = (2.5 / np.maximum(sides, 2.5)).prod(axis=1)
        widths = np.minimum(widths, np.where(is_on_line, shares, np.inf))
    return widths
