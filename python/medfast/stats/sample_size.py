"""How many patients a regression model needs, by the three criteria of Riley and others.

1. Its coefficients should need shrinking by no more than a tenth.
2. Its apparent R² should exceed the true one by at most 0.05, on Nagelkerke's scale.
3. The overall risk should be known to within 0.05.

The first two depend on the Cox-Snell R² that the model will reach, which nobody knows beforehand.
The usual cautious guess is 15% of the most that it can be. Values are rounded where the authors'
program, pmsampsize, rounds them, so that a reviewer who runs it gets the same numbers.
"""

import math
from dataclasses import dataclass
from statistics import NormalDist
from typing import Any, Self

import numpy as np

SHRINKAGE = 0.9
MARGIN = 0.05
CAUTIOUS_SHARE = 0.15


@dataclass(frozen=True)
class SampleSize:
    """The patients that each criterion asks for, at this Cox-Snell `r_squared`."""

    r_squared: float
    shrinkage: int
    optimism: int
    #: None with follow-up, for which the criterion is a check and gives no number.
    overall_risk: int | None

    @classmethod
    def for_class(cls, prevalence: float, n_parameters: int, auc: float | None = None) -> Self:
        """For a class against the rest, if the model reaches this `auc`, or else cautiously."""
        most = -math.expm1(-2 * _entropy(prevalence))
        r_squared = _cautious(most) if auc is None else r_squared_at(auc, prevalence)
        overall_risk = math.ceil((1.96 / MARGIN) ** 2 * prevalence * (1 - prevalence))
        return cls(r_squared, *_against_overfitting(n_parameters, r_squared, most), overall_risk)

    @classmethod
    def for_follow_up(cls, events_per_patient: float, n_parameters: int) -> Self:
        """For the time to an event, cautiously."""
        most = -math.expm1(2 * events_per_patient * (math.log(events_per_patient) - 1))
        r_squared = _cautious(most)
        return cls(r_squared, *_against_overfitting(n_parameters, r_squared, most), None)

    @property
    def needed(self) -> int:
        """The fewest patients that meet every criterion."""
        return max(self.shrinkage, self.optimism, self.overall_risk or 0)

    def to_dict(self) -> dict[str, Any]:
        """Plain values for JSON."""
        return vars(self) | {"needed": self.needed}


def r_squared_at(auc: float, prevalence: float) -> float:
    """The Cox-Snell R² of a score with this AUC that is normal, equally spread, in each class."""
    gap, prior = math.sqrt(2) * NormalDist().inv_cdf(auc), math.log(prevalence / (1 - prevalence))
    points, weights = np.polynomial.hermite_e.hermegauss(60)
    # The true log-odds of a row outside the class; those of one in it are higher by gap².
    log_odds = prior + gap * points - gap**2 / 2
    losses = (1 - prevalence) * np.logaddexp(0, log_odds)
    losses += prevalence * np.logaddexp(0, -log_odds - gap**2)
    return -math.expm1(-2 * (_entropy(prevalence) - np.average(losses, weights=weights)))


def _entropy(prevalence: float) -> float:
    return -sum(share * math.log(share) for share in (prevalence, 1 - prevalence) if share > 0)


def _cautious(most: float) -> float:
    return round(CAUTIOUS_SHARE * most, 3) or CAUTIOUS_SHARE * most


def _against_overfitting(n_parameters: int, r_squared: float, most: float) -> tuple[int, int]:
    def patients(shrinkage: float) -> int:
        return math.ceil(n_parameters / ((shrinkage - 1) * math.log1p(-r_squared / shrinkage)))

    return patients(SHRINKAGE), patients(r_squared / (r_squared + MARGIN * most))
