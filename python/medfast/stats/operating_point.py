"""A model as a diagnostic test: its two-by-two table and its likelihood ratios."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from medfast.stats.intervals import Estimate, likelihood_ratios
from medfast.stats.scores import Scores

COUNTS = ("true_positives", "false_negatives", "false_positives", "true_negatives")


@dataclass(frozen=True)
class OperatingPoint:
    """How rows fell when they were called positive or not. A mean over repeats is a fraction.

    Attributes
    ----------
    lr_positive, lr_negative
        The factors by which a positive and a negative call multiply the odds of being positive.
        One is infinite if it was never wrong, and NaN if that call was never made.
    """

    true_positives: float
    false_negatives: float
    false_positives: float
    true_negatives: float
    lr_positive: Estimate
    lr_negative: Estimate

    @classmethod
    def of(cls, scores: Scores, positive: str) -> Self:
        """That of the class `positive` against the rest."""
        is_positive = np.array([name == positive for name in scores.per_class])
        sides = np.array([is_positive, ~is_positive])
        hits, misses, false_alarms, rejections = (
            (sides @ scores.confusion @ sides.T).ravel().tolist()
        )
        rates = scores.per_class[positive]
        ratios = likelihood_ratios(rates["sensitivity"], rates["specificity"])
        return cls(hits, misses, false_alarms, rejections, *ratios)

    def to_dict(self) -> dict[str, Any]:
        """Plain values for JSON."""
        return {
            "counts": {name: getattr(self, name) for name in COUNTS},
            "lr_positive": self.lr_positive.to_dict(),
            "lr_negative": self.lr_negative.to_dict(),
        }
