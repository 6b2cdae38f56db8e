"""Follow-up that may end before its event, and the weights that make up for that.

Whether the event came by the horizon is unknown for a row that was censored earlier. Leaving such
rows out overstates the risk, since an early event is easier to see than a long spell without one.
So each known row also stands for those like it that were lost: it weighs one over the chance of
staying uncensored for as long as it had to. That chance is the Kaplan-Meier curve of censoring.

Where an event and a censoring share a time, the event comes first. The weights then add up to the
number of rows, and the weighted share of events is exactly the Kaplan-Meier risk or, with
competing events, the Aalen-Johansen cumulative incidence.
"""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from medfast.data.arrays import Codes, Floats, Mask, Rows

#: How follow-up ended. A competing event, such as death from another cause, rules the event out.
CENSORED, EVENT, COMPETING = 0, 1, 2


@dataclass(frozen=True)
class Endpoint:
    """The question of a study with follow-up, and how its table is read.

    Attributes
    ----------
    time, horizon
        The column with the length of follow-up, and the time by which the event counts.
    censored
        The target's labels that mean that follow-up ended with no event of any kind.
    """

    time: str
    horizon: float
    censored: list[str]

    def __str__(self) -> str:
        return f"by {self.time} {self.horizon:.15g}"


@dataclass(frozen=True, eq=False)
class FollowUp:
    """For how long each row was followed, and the `status` with which that ended."""

    endpoint: Endpoint
    times: Floats
    status: Codes

    @property
    def horizon(self) -> float:
        return self.endpoint.horizon

    @property
    def status_at_horizon(self) -> Codes:
        """`status`, but `CENSORED` for a row whose event came later."""
        return np.where(self.times <= self.horizon, self.status, CENSORED).astype(np.int32)

    @property
    def is_lost(self) -> Mask:
        """Whether a row was censored before the horizon, so that its outcome is unknown."""
        return (self.status == CENSORED) & (self.times < self.horizon)

    @property
    def is_event_free(self) -> Mask:
        """Whether a row was followed to the horizon, with no event of any kind."""
        return (self.status_at_horizon == CENSORED) & ~self.is_lost

    @property
    def reaches_horizon(self) -> bool:
        """Whether these rows tell the risk: not if the longest follow-up was cut short."""
        return not self.is_lost[self.times == self.times.max(initial=0)].any()

    @property
    def description(self) -> str:
        """How a study deals with it, in sentences for a paper's methods."""
        text = (
            f"The event counted if it came {self.endpoint}. Rows that were censored earlier "
            f"({self.is_lost.sum():,}) were allowed for by weighting the others by the inverse of "
            "their Kaplan–Meier probability of being uncensored, which assumes that censoring is "
            "independent of the predictors and the outcome. AUC is the cumulative/dynamic one at "
            "the horizon, and the C-index is Harrell's, over all of follow-up."
        )
        if n_competing := int(np.sum(self.status == COMPETING)):
            text += (
                f" Rows with a competing event ({n_competing:,}) counted as never having the "
                "event, so that risks are cumulative incidences."
            )
        return text

    def weights(self) -> Floats:
        """The inverse probabilities of censoring. All are 0 unless it `reaches_horizon`."""
        until = np.minimum(self.times, self.horizon)
        is_known = ~self.is_lost & self.reaches_horizon
        return is_known / chance_uncensored(until, self.is_lost)

    def incidence(self) -> tuple[Floats, Floats]:
        """The distinct times of the event, and its cumulative incidence by each."""
        is_event = self.status == EVENT
        weights = 1 / chance_uncensored(self.times, self.status == CENSORED)[is_event]
        times, which = np.unique(self.times[is_event], return_inverse=True)
        return times, np.bincount(which, weights, len(times)).cumsum() / len(self.times)

    def take(self, rows: Rows) -> Self:
        """The follow-up of these rows."""
        return replace(self, times=self.times[rows], status=self.status[rows])

    def to_dict(self) -> dict[str, Any]:
        """What `--json` prints: the endpoint, the rows of each kind at the horizon, the risk."""
        status = self.status_at_horizon
        risk = float(self.weights()[status == EVENT].sum() / len(status))
        return vars(self.endpoint) | {
            "events": int(np.sum(status == EVENT)),
            "competing_events": int(np.sum(status == COMPETING)),
            "event_free": int(self.is_event_free.sum()),
            "censored_early": int(self.is_lost.sum()),
            "risk": risk if self.reaches_horizon else None,
        }


def chance_uncensored(times: Floats, is_censored: Mask) -> Floats:
    """For each row, the Kaplan-Meier chance of not having been censored before its time."""
    _, which, n_leaving = np.unique(times, return_inverse=True, return_counts=True)
    n_staying = len(times) - n_leaving.cumsum()[:-1]
    n_censored = np.bincount(which, is_censored)[:-1]
    return np.append(1.0, np.cumprod(n_staying / (n_staying + n_censored)))[which]


def times_at_risk(times: Floats, status: Codes) -> Floats:
    """The times for a C-index, in which a competing event outlasts every event (Wolbers' rule)."""
    return np.where(status == COMPETING, np.inf, times)
