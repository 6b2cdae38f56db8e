"""A risk score as a person reads it: conditions with their points, and each score's risk.

The curves are all that predicts, so the card is read off them and cannot say anything else.
"""

import math
import textwrap
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise, zip_longest
from typing import Any, Self

import scipy  # loads `special` on first use, which a prediction never makes
from rich.cells import cell_len

from medfast.data.arrays import Codes, Floats
from medfast.data.codebook import Codebook
from medfast.models.category_names import as_text
from medfast.models.linear.curves import Curves

#: A condition names the levels that it leaves out, once it would have to list more than this.
_FEW_LEVELS = 4
_WIDTH, _CELL_WIDTH = 79, 27


@dataclass(frozen=True, eq=False)
class PointScale:
    """What makes curves a risk score.

    Attributes
    ----------
    per_point
        The log-odds of one point. Each value of the curves is a whole multiple of it.
    two_valued
        The numeric columns that held only their cut-off and 1 less, such as 0 and 1.
    """

    per_point: float
    two_valued: Codes

    def __post_init__(self) -> None:
        if not 0 < self.per_point < math.inf:
            raise ValueError("a point must be worth a positive log-odds")


@dataclass(frozen=True)
class CardItem:
    """One line of a card. A patient meets at most one of a column's lines.

    Attributes
    ----------
    condition
        In words, such as "65 to under 75".
    points, points_if_missing
        For meeting it, and for having no value in the column or a category that is new.
    at_least, below, levels
        A number meets it if ``at_least <= x < below``, where None is no limit. A category does if
        it is one of `levels`.
    """

    column: str
    condition: str
    points: int
    points_if_missing: int
    at_least: float | None = None
    below: float | None = None
    levels: tuple[str, ...] | None = None

    def is_met_by(self, value: float | str) -> bool:
        if self.levels is not None:
            return value in self.levels
        return (self.at_least is None or self.at_least <= float(value)) and (
            self.below is None or float(value) < self.below
        )


@dataclass(frozen=True, repr=False)
class RiskCard:
    """A risk score, which prints as a card.

    Attributes
    ----------
    scores
        All that the items can add up to.
    intercept, per_point
        The log-odds of the `outcome` are ``intercept + per_point * score``.
    """

    items: list[CardItem]
    scores: list[int]
    intercept: float
    per_point: float
    outcome: str
    codebook: Codebook

    @classmethod
    def read(
        cls,
        curves: Curves,
        scale: PointScale,
        columns: Sequence[tuple[str, Sequence[str] | None]],
        outcome: str,
        codebook: Codebook,
        gain: float = 1,
        offset: float = 0,
    ) -> Self:
        """From the curves, and each column's name and categories.

        The outcome's log-odds are `gain` times the curves' score, plus `offset`. Whatever the sign
        of that, points are for what raises the risk.
        """
        items: list[CardItem] = []
        step = math.copysign(scale.per_point, gain)
        scores, intercept = {0}, float(curves.intercepts[0])
        for index in curves.columns_in_use().tolist():
            knots, values = curves.curve(index)
            steps = [round(value / step) for value in (*values[:, 0], *curves.missing[index])]
            least = min(steps)
            *points, if_missing = (count - least for count in steps)
            intercept += least * step
            name, categories = columns[index]
            if categories is None:
                found = _bands(name, knots, points, index in scale.two_valued, codebook)
            else:
                # Beyond its last knot a curve is level.
                points += points[-1:] * len(categories)
                found = _groups(name, dict(zip(categories, points, strict=False)), codebook)
            lines = [CardItem(name, points_if_missing=if_missing, **line) for line in found]
            items += lines or [CardItem(name, "missing", if_missing, if_missing, levels=())]
            scores = {score + more for score in scores for more in {*points, if_missing}}
        return cls(items, sorted(scores), gain * intercept + offset, gain * step, outcome, codebook)

    @property
    def risks(self) -> dict[int, float]:
        """The risk at each score."""
        return {
            s: float(scipy.special.expit(self.intercept + self.per_point * s)) for s in self.scores
        }

    def points_for(self, column: str, value: float | str | None) -> int:
        """What a number or a known category scores, or with None a missing value."""
        lines = [item for item in self.items if item.column == column]
        if value is None:
            return lines[0].points_if_missing if lines else 0
        return sum(item.points for item in lines if item.is_met_by(value))

    @property
    def formula(self) -> str:
        """The table of risks as an equation."""
        return f"Risk = 1 / (1 + exp(-({self.intercept:.9g} + {self.per_point:.9g} * score)))."

    @property
    def instructions(self) -> str:
        """How to use the card."""
        if not self.items:
            return "No condition predicted well enough to earn points, so every score is 0."
        has_levels = any(item.levels for item in self.items)
        return (
            "Add the points of each line that applies. Any other value scores 0. A missing value"
            + (", or a category that training did not see," if has_levels else "")
            + " scores as the last column says."
        )

    def item_rows(self) -> list[tuple[str, str, str, str]]:
        """The heading and the lines of the table of items. A column is named on its first."""
        rows = [("Item", "Condition", "Points", "If missing")]
        for place, item in enumerate(self.items):
            is_first = place == 0 or self.items[place - 1].column != item.column
            title, if_missing = self.codebook.title(item.column), str(item.points_if_missing)
            rows.append((title * is_first, item.condition, str(item.points), if_missing * is_first))
        return rows

    def risk_rows(self) -> list[tuple[str, str]]:
        """The heading and the lines of the table from score to risk."""
        lines = [(str(score), _percentage(risk)) for score, risk in self.risks.items()]
        return [("Score", f"Risk of {self.outcome}"), *lines]

    def to_dict(self) -> dict[str, Any]:
        """The card as plain values, with the risks in full."""
        return {
            "intercept": self.intercept,
            "per_point": self.per_point,
            "items": [
                vars(item) | {"levels": None if item.levels is None else list(item.levels)}
                for item in self.items
            ],
            "risks": [{"score": score, "risk": risk} for score, risk in self.risks.items()],
        }

    def lines(self) -> Iterator[str]:
        """The card as plain text."""
        if self.items:
            yield from _aligned(self.item_rows(), "<<>>")
            yield ""
        yield from textwrap.wrap(self.instructions, _WIDTH)
        yield ""
        yield from _aligned(self.risk_rows(), "><")

    def __repr__(self) -> str:
        return "\n".join(self.lines())


def _bands(
    name: str, knots: Floats, points: list[int], is_two_valued: bool, codebook: Codebook
) -> Iterator[dict[str, Any]]:
    """A measurement's ranges that have points."""
    steps = [knot for knot in range(1, len(knots)) if points[knot] != points[knot - 1]]
    limits = pairwise([None, *knots[steps].tolist(), None])
    for first, (low, high) in zip([0, *steps], limits, strict=True):
        if not points[first]:
            continue
        if low is None and high is None:
            words = "any value"
        elif is_two_valued:
            words = codebook.level(name, as_text(knots[-1] - (low is None)))
        elif low is None or high is None:
            words = f"under {as_text(high)}" if low is None else f"{as_text(low)} or more"
        else:
            words = f"{as_text(low)} to under {as_text(high)}"
        yield {"condition": words, "points": points[first], "at_least": low, "below": high}


def _groups(name: str, points: dict[str, int], codebook: Codebook) -> Iterator[dict[str, Any]]:
    """A column's sets of categories that have points."""
    for worth in sorted(set(points.values()) - {0}):
        levels = tuple(level for level in points if points[level] == worth)
        others = tuple(level for level in points if points[level] != worth)
        is_negated = len(levels) > max(_FEW_LEVELS, len(others)) and bool(others)
        named = (codebook.level(name, level) for level in (others if is_negated else levels))
        *first, last = dict.fromkeys(named)
        words = f"{', '.join(first)} or {last}" if first else last
        yield {"condition": "any but " * is_negated + words, "points": worth, "levels": levels}


def _aligned(rows: Sequence[Sequence[str]], sides: str) -> Iterator[str]:
    """A table with a rule under its heading. A long cell goes on over further lines."""
    wrapped = [[textwrap.wrap(_printable(cell), _CELL_WIDTH) for cell in row] for row in rows]
    heading, *body = ([*zip_longest(*row, fillvalue="")] for row in wrapped)
    lines = [line for row in (heading, *body) for line in row]
    widths = [max(map(cell_len, column)) for column in zip(*lines, strict=True)]
    lines.insert(len(heading), tuple("-" * width for width in widths))
    for line in lines:
        cells = (
            f"{cell:{side}{width + len(cell) - cell_len(cell)}}"
            for cell, side, width in zip(line, sides, widths, strict=True)
        )
        yield f"  {'  '.join(cells)}".rstrip()


def _printable(text: str) -> str:
    return "".join(letter if letter.isprintable() else " " for letter in text)


def _percentage(risk: float) -> str:
    if not 0.001 <= risk <= 0.999:
        return "<0.1%" if risk < 0.5 else ">99.9%"
    return f"{risk:.1%}"
