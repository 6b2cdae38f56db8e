"""Whether acting on a model beats the two policies that need none: treat everyone, or no one.

Calibrated risks are never worse than either, at any threshold. Risks that are too low at a new site
are worse than treating everyone, and those that are too high are worse than treating no one,
however well they rank the patients.
"""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from medfast.data.arrays import Floats
from medfast.stats.bootstrap import Bootstrap, variance
from medfast.stats.intervals import Estimate, normal_interval
from medfast.stats.net_benefit import net_benefit_at, treating_everyone
from medfast.stats.predictions import Predictions, Resampled

THRESHOLDS = (0.01, 0.02, *(step / 20 for step in range(1, 20)))
#: The threshold of a model that predicts the more probable class.
EVEN_ODDS = 0.5
#: Many thresholds are tried, so a loss must exceed its 95% margin by half as much again.
_CLEAR_MARGINS = 1.5


@dataclass(frozen=True)
class Utility:
    """Net benefit, in true positives per row. That of treating no one is 0.

    Attributes
    ----------
    model, everyone, over_everyone
        At the `threshold`: that of the model, of treating everyone, and their paired difference.
    worse_than_everyone, worse_than_no_one
        Those of `THRESHOLDS` at which the model is clearly worse than treating so.
    """

    threshold: float
    model: Estimate
    everyone: Estimate
    over_everyone: Estimate
    worse_than_everyone: list[float]
    worse_than_no_one: list[float]

    def to_dict(self) -> dict[str, Any]:
        return {
            name: value.to_dict() if isinstance(value, Estimate) else value
            for name, value in vars(self).items()
        }

    def caveats(self, has_threshold: bool) -> Iterator[str]:
        """Where the model does harm. At a threshold that someone chose, also where it may."""
        policies = (
            ("everyone", self.everyone.value, self.over_everyone, self.worse_than_everyone),
            ("no one", 0.0, self.model, self.worse_than_no_one),
        )
        for whom, benefit, lead, thresholds in policies:
            places, chance = [], ""
            if lead.high < 0 or (has_threshold and lead.value < 0):
                places.append(
                    f"at its threshold of {self.threshold:.3g} (net benefit "
                    f"{self.model.value:z.3f} against {benefit:z.3f})"
                )
                chance = ", though that could be chance" * (not thresholds and lead.high >= 0)
            if thresholds:
                places.append(f"at thresholds of {_ranges(thresholds)}")
            if places:
                yield f"The model does worse than treating {whom} {' and '.join(places)}{chance}."


def utility_of(
    predictions: Predictions, bootstrap: Bootstrap, threshold: float | None
) -> Utility | None:
    """That of the positive class, if there is one. A table of cases alone says nothing of it."""
    at, outcome = EVEN_ODDS if threshold is None else threshold, predictions.outcome
    if outcome.positive is None or np.count_nonzero(outcome.counts) < 2 or at >= 1:
        return None
    policies = [Resampled(p, bootstrap) for p in (predictions, treating_everyone(predictions))]

    def estimate(values: Floats) -> Estimate:
        return normal_interval(float(values[0]), float(variance(values[bootstrap.drawn])))

    def compared(cut: float) -> list[Estimate]:
        model, everyone = (net_benefit_at(cut).measure(rows)[None].values for rows in policies)
        return [estimate(model), estimate(everyone), estimate(model - everyone)]

    curve = {cut: compared(cut) for cut in THRESHOLDS}
    model, everyone, lead = compared(at)
    return Utility(
        at,
        model,
        everyone,
        lead,
        [cut for cut, (_, _, over_everyone) in curve.items() if _is_clear_loss(over_everyone)],
        [cut for cut, (over_no_one, _, _) in curve.items() if _is_clear_loss(over_no_one)],
    )


def _is_clear_loss(lead: Estimate) -> bool:
    return lead.value + _CLEAR_MARGINS * (lead.high - lead.value) < -1e-12


def _ranges(thresholds: list[float]) -> str:
    """Such as "5%, 20% to 60%"."""
    runs = itertools.groupby(THRESHOLDS, thresholds.__contains__)
    spans = (list(run) for is_among, run in runs if is_among)
    return ", ".join(" to ".join(f"{end:.0%}" for end in sorted({s[0], s[-1]})) for s in spans)
