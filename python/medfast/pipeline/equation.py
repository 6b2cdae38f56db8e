"""An additive pipeline as one equation in the table's own units.

A pipeline fills, clips, encodes and scales its columns, scores them, and may then calibrate. Here
all of that is multiplied out, so that a score is an intercept plus one term for each column. A
score compares its class with a reference class, and a category's effect compares it with the
commonest one, so that every coefficient is the logarithm of a ratio that can be read.

The last axis of every array runs over the scores: one for each class but the reference.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self, TypeAlias

import numpy as np

from medfast.data.arrays import Floats
from medfast.data.training_columns import TrainingColumn
from medfast.models.linear.curves import Curves
from medfast.pipeline.additive_predictor import Additive
from medfast.pipeline.link import Link
from medfast.pipeline.pipeline import Pipeline
from medfast.pipeline.transform import Scaling

# Two knots that are closer than this share of their size are a step, which no slope states exactly.
_LEAST_GAP = 1e-6


@dataclass(frozen=True, eq=False)
class Slope:
    """``coefficients * clip(value, low, high)``.

    In every kind of term, `missing` is what a blank adds, and `fill` is the value that a blank is
    taken for, or NaN if blanks have an effect of their own.
    """

    coefficients: Floats
    low: float
    high: float
    missing: Floats
    fill: float = np.nan

    def at(self, values: Floats) -> Floats:
        """What each of these values adds, as rows × scores."""
        known = np.clip(values, self.low, self.high)[:, None] * self.coefficients
        return np.where(np.isnan(values)[:, None], self.missing, known)


@dataclass(frozen=True, eq=False)
class Curve:
    """`effects` at the `knots`, joined by straight lines, and level beyond the ends."""

    knots: Floats
    effects: Floats
    missing: Floats
    fill: float = np.nan

    def at(self, values: Floats) -> Floats:
        known = np.column_stack([np.interp(values, self.knots, own) for own in self.effects.T])
        return np.where(np.isnan(values)[:, None], self.missing, known)


@dataclass(frozen=True, eq=False)
class Levels:
    """An effect for each category's code, 0 for the `reference`. An unseen one is a blank."""

    effects: Floats
    reference: int
    missing: Floats
    fill: float = np.nan

    def at(self, values: Floats) -> Floats:
        codes = np.nan_to_num(values, nan=-1).astype(np.intp)
        return np.vstack([self.effects, self.missing])[codes]


Term: TypeAlias = Slope | Curve | Levels


@dataclass(frozen=True, eq=False)
class Equation:
    """``score = intercept + the sum of the terms``, for each class but the `reference`.

    Attributes
    ----------
    terms
        One for each column that the model reads, in order.
    link
        From the scores, with 0 for the reference class, to probabilities. It has a calibration
        only if that is not linear in the scores.
    gain
        The slope of the calibration that is folded into the numbers.
    """

    intercepts: Floats
    terms: list[Term]
    reference: int
    link: Link
    gain: float

    @classmethod
    def of(
        cls, pipeline: Pipeline, columns: Sequence[TrainingColumn], positive: int | None = None
    ) -> Self | None:
        """The equation of a pipeline that reads all of `columns`, or None if it is not additive.

        Of two classes, the `positive` one has the score. Otherwise the first is the reference.
        """
        if not isinstance(pipeline.predictor, Additive):
            return None
        curves, link, scaling = pipeline.predictor.curves, pipeline.link, pipeline.transform.scaling
        n_classes = max(len(curves.intercepts), 2)
        reference = int(n_classes == 2 and positive == 0)
        # From the predictor's scores to a logit for each class, and on to ours.
        identity = np.eye(n_classes)
        logits = identity[-len(curves.intercepts) :]
        contrasts = np.delete(identity, reference, axis=1) - identity[:, [reference]]
        gain, offsets = 1.0, np.zeros(n_classes)
        if link.calibration is not None and link.scale in ("logits", "log hazards"):
            gain, offsets = link.calibration.slope, link.calibration.offsets
            link = Link("logits")
        curves = _mixed(curves, gain * logits @ contrasts)

        parts = [
            _raw_term(curves, at, column) if scaling is None else _scaled_term(curves, at, scaling)
            for at, column in enumerate(columns)
        ]
        terms = [_with_all_levels(part[0], col) for part, col in zip(parts, columns, strict=True)]
        intercepts = curves.intercepts + offsets @ contrasts + sum(part[1] for part in parts)
        return cls(intercepts, terms, reference, link, gain)

    @property
    def classes(self) -> list[int]:
        """The class of each score."""
        return [label for label in range(len(self.intercepts) + 1) if label != self.reference]

    @property
    def is_hazard(self) -> bool:
        """Whether the score is a log cumulative hazard, and its ratios are hazard ratios."""
        return self.link.scale.endswith("log hazards")

    def contributions(self, values: Floats) -> Floats:
        """What each column adds, as rows × columns × scores."""
        parts = [term.at(column) for term, column in zip(self.terms, values.T, strict=True)]
        return np.stack(parts, axis=1)

    def scores(self, values: Floats) -> Floats:
        """Rows × scores."""
        return self.intercepts + self.contributions(values).sum(axis=1)

    def probabilities(self, values: Floats) -> Floats:
        """Rows × classes, as the pipeline gives them."""
        return self.link.apply(np.insert(self.scores(values), self.reference, 0, axis=1))


def _mixed(curves: Curves, mixing: Floats) -> Curves:
    """The curves of the scores ``curves.scores(rows) @ mixing``."""
    n_scores = len(mixing)
    return replace(
        curves,
        intercepts=curves.intercepts @ mixing,
        slopes=mixing.T @ curves.slopes.reshape(n_scores, -1),
        values=curves.values.reshape(-1, n_scores) @ mixing,
        missing=curves.missing.reshape(-1, n_scores) @ mixing,
    )


def _scaled_term(curves: Curves, column: int, scaling: Scaling) -> tuple[Term, Floats]:
    """The term of a column whose scaled inputs have slopes, and what it leaves to the intercept."""
    own = slice(*scaling.source.searchsorted([column, column + 1]))
    slopes = curves.slopes.T[own] / scaling.scale[own, None]
    rest, fill = -scaling.center[own] @ slopes, float(scaling.fill[own.start])
    if scaling.level[own.start] < 0:
        low, high = float(scaling.low[own.start]), float(scaling.high[own.start])
        return Slope(slopes[0], low, high, slopes[0] * np.clip(fill, low, high), fill), rest
    # The last row is that of every higher code, none of which has an input.
    effects = np.zeros((max(scaling.level[own].max(), int(fill)) + 2, slopes.shape[1]))
    effects[scaling.level[own]] = slopes
    usual = effects[int(fill)]
    return Levels(effects - usual, int(fill), np.zeros_like(usual), fill), rest + usual


def _raw_term(curves: Curves, at: int, column: TrainingColumn) -> tuple[Term, Floats]:
    """The same for a column that is read as it is, and has a curve."""
    (knots, effects), missing = curves.curve(at), curves.missing[at]
    nothing = np.zeros_like(missing)
    if not len(knots):
        knots, effects = np.zeros(1), nothing[None]
    curve = Curve(knots, effects, missing)
    if column.categories is not None:
        by_code = curve.at(np.arange(max(len(column.categories), 1), dtype=float))
        commonest = int(np.argmax(column.counts or [0]))
        usual = by_code[commonest]
        return Levels(by_code - usual, commonest, missing - usual), usual
    low, high = float(knots[0]), float(knots[-1])
    if len(knots) > 2 or 0 < high - low < _LEAST_GAP * max(-low, high, 1e-100):
        return curve, nothing
    slopes = (effects[-1] - effects[0]) / (high - low or 1)
    at_zero = effects[0] - slopes * low
    return Slope(slopes, low, high, missing - at_zero), at_zero


def _with_all_levels(term: Term, column: TrainingColumn) -> Term:
    """With just one effect for each category. Its last one stands for any beyond."""
    if not isinstance(term, Levels):
        return term
    codes = np.arange(len(column.categories or ()))
    return replace(term, effects=term.effects.take(codes, axis=0, mode="clip"))
