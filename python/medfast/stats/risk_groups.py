"""What became of rows with like predicted risks: the Kaplan-Meier check of a prognostic model."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from medfast.data.arrays import Codes, Floats
from medfast.data.follow_up import CENSORED, EVENT, FollowUp
from medfast.stats.intervals import Estimate, proportion_interval
from medfast.stats.sampling import patient_codes

_NAMES = [
    ["all"],
    ["lower risk", "higher risk"],
    ["low risk", "middle risk", "high risk"],
    ["lowest risk", "low risk", "high risk", "highest risk"],
]
#: The patients in a group. Fewer give a curve of single patients' steps.
_USUAL_SIZE, _LEAST_SIZE = 40, 20


@dataclass(frozen=True, eq=False)
class RiskGroup:
    """Rows of like risk, their mean `predicted` risk, and the `observed` risk by the horizon."""

    name: str
    follow_up: FollowUp
    predicted: float
    observed: Estimate

    def to_dict(self) -> dict[str, Any]:
        """Plain values for JSON."""
        return {
            "name": self.name,
            "rows": len(self.follow_up.times),
            "events": int(np.sum(self.follow_up.status_at_horizon == EVENT)),
            "predicted": self.predicted,
            "observed": self.observed.to_dict(),
        }


def risk_groups(
    follow_up: FollowUp | None, probabilities: Floats, patients: ArrayLike | None = None
) -> list[RiskGroup]:
    """Up to four groups of equal size, the lowest risks first. Equal risks are never parted."""
    if follow_up is None:
        return []
    risks, patients = probabilities[:, 1], patient_codes(patients, len(probabilities))
    n_groups = min(max((patients.max() + 1) // _USUAL_SIZE, 1), len(_NAMES))
    limits = np.quantile(risks, np.arange(1, n_groups) / n_groups, method="lower")
    codes = limits.searchsorted(risks)
    parts = [np.flatnonzero(codes == code) for code in np.unique(codes)]
    parts = [rows for rows in parts if len(np.unique(patients[rows])) >= _LEAST_SIZE]
    groups = []
    for name, rows in zip(_NAMES[len(parts) - 1], parts, strict=False):
        part = follow_up.take(rows)
        groups.append(RiskGroup(name, part, float(risks[rows].mean()), risk(part, patients[rows])))
    return groups


def risk(follow_up: FollowUp, patients: Codes) -> Estimate:
    """The cumulative incidence by the horizon.

    Its variance sums the squares of each patient's influence. With one row each and no competing
    event, that is Greenwood's formula.
    """
    if not follow_up.reaches_horizon:
        return Estimate(math.nan)
    status = follow_up.status_at_horizon
    is_event, is_ended = status == EVENT, status != CENSORED
    _, which, n_leaving = np.unique(follow_up.times, return_inverse=True, return_counts=True)
    n_at_risk = n_leaving[::-1].cumsum()[::-1]
    hazard, ending = (np.bincount(which, flags) / n_at_risk for flags in (is_event, is_ended))
    free_before = np.append(1.0, np.cumprod(1 - ending)[:-1])
    incidence = np.cumsum(free_before * hazard)
    # An event adds to the risk at once, and an ending of any kind takes from what comes later.
    gain = free_before / n_at_risk
    loss = (incidence[-1] - incidence) / np.maximum(n_at_risk * (1 - ending), 1)
    expected = np.cumsum(gain * hazard - loss * ending)
    influence = gain[which] * is_event - loss[which] * is_ended - expected[which]
    variance = float(np.square(np.bincount(patients, influence)).sum())
    n_known = len(np.unique(patients[~follow_up.is_lost]))
    return proportion_interval(float(incidence[-1]), variance, n_known)
