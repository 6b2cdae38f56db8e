"""The fitted form of every additive model: a number for each column, which add up to a score."""

from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np

from medfast import _core
from medfast.data.arrays import Codes, Floats
from medfast.models.logits import class_logits


@dataclass(frozen=True, eq=False)
class Curves:
    """``score = intercept + the sum over columns of slope * x + curve(x)``.

    Two classes have one score, the log-odds of the second. More classes have a score each, and
    their softmax is the probability. A part that the model lacks is an empty array.

    Attributes
    ----------
    intercepts : ndarray, one per score
    slopes : ndarray, scores × columns
    starts, knots : ndarray
        Column c has the rising knots ``knots[starts[c]:starts[c + 1]]``, or none. A category's
        code is a knot.
    values : ndarray, knots × scores
        A curve joins its values by straight lines and is level beyond its ends, as `np.interp` is.
    missing : ndarray, columns × scores
        What a column adds when it is NaN. If this is empty, NaN is an error.
    """

    intercepts: Floats
    slopes: Floats = field(default_factory=lambda: np.empty((0, 0)))
    starts: Codes = field(default_factory=lambda: np.empty(0, np.int32))
    knots: Floats = field(default_factory=lambda: np.empty(0))
    values: Floats = field(default_factory=lambda: np.empty((0, 0)))
    missing: Floats = field(default_factory=lambda: np.empty((0, 0)))

    @classmethod
    def from_core(cls, fitted: dict[str, Any]) -> Self:
        """From the flat arrays that a fit in the core returns."""
        n_scores = len(fitted["intercepts"])
        return cls(
            fitted["intercepts"],
            fitted["slopes"].reshape(n_scores, -1),
            fitted["starts"],
            fitted["knots"],
            fitted["values"].reshape(-1, n_scores),
            fitted["missing"].reshape(-1, n_scores),
        )

    def scores(self, rows: Floats, n_threads: int | None = None) -> Floats:
        """Rows × scores."""
        curves = self.starts, self.knots, self.values, self.missing
        return _core.linear_scores(rows, self.intercepts, self.slopes, *curves, n_threads)

    def logits(self, rows: Floats, n_threads: int | None = None) -> Floats:
        """Rows × classes: the scores, with 0 for the first of two classes."""
        return class_logits(self.scores(rows, n_threads))

    def curve(self, column: int) -> tuple[Floats, Floats]:
        """One column's knots, and its values at them as knots × scores."""
        part = slice(*self.starts[column : column + 2]) if len(self.starts) else slice(0)
        return self.knots[part], self.values[part].reshape(-1, len(self.intercepts))

    def columns_in_use(self) -> Codes:
        """The columns that have knots."""
        return np.flatnonzero(np.diff(self.starts)).astype(np.int32)


def risk_of(log_hazards: Floats) -> Floats:
    """The chance of an event, from the logarithm of its cumulative hazard."""
    return -np.expm1(-np.exp(np.minimum(log_hazards, 10)))  # beyond which it rounds to 1
