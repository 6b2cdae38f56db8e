"""The mark that censoring leaves on a follow-up time.

A follow-up time is the earlier of a patient's event and the end of their observation. Events begin
at once, so their times reach down to zero, with many of them early. Those who are spared are
observed until the study ends, so their times are longer, and stop at a ceiling. A measurement that
is lower in the sick looks otherwise: it stays away from zero, or, where it does come near, trails
off in a long tail in the well.

The bounds were set on public survival cohorts and on other columns of public tables.
docs/audit.md gives the rates that they reach.
"""

import math
from dataclasses import dataclass

import numpy as np

from medfast.data.arrays import Floats, Mask


@dataclass(frozen=True)
class TimeShape:
    """How a column's values lie in the rows with an event and in those without."""

    #: The chance that an event has the smaller value of a pair, and its distance from a half.
    auc: float
    z: float
    n_events: int
    n_spared: int
    #: The events' 5th percentile and the median of the spared, over the latter's 98th percentile.
    start: float
    middle: float
    #: The share of the events in the first quarter of their range, and at the lowest value.
    early: float
    at_floor: float
    event_skew: float
    #: From the upper quartile of the spared to their 98th percentile, in interquartile ranges:
    #: 0.46 for a uniform distribution, 1 for a normal one and 2.3 for an exponential one.
    tail: float
    #: The share of the spared at the highest value, less ten times that of the events.
    at_ceiling: float

    @property
    def starts_at_zero(self) -> bool:
        """Whether events begin at once, but are not a heap of zeros as in a count or a dose."""
        slack = min(2 / self.n_events, 0.06)  # the earliest of a few events is not so early
        return self.start <= 0.11 + slack and self.early >= 0.17 - slack and self.at_floor <= 0.3

    @property
    def ends_on_one_day(self) -> bool:
        """Whether most of the spared, and hardly any event, have the highest value."""
        return self.at_ceiling >= 0.4

    @property
    def stops_at_a_ceiling(self) -> bool:
        """Whether the times of the spared end abruptly, and the events' come before."""
        if self.auc >= 0.7 and self.middle >= 0.42 and self.event_skew >= 0.5:
            return self.tail <= 1.05
        return self.tail <= 0.8 and self.middle >= 0.33 and self.auc >= 0.62

    @property
    def events_come_early(self) -> bool:
        """Whether events crowd towards zero, well before times of the spared that have no tail."""
        if self.early >= 0.42 and self.auc >= 0.8:
            return self.tail <= 1.8 and self.middle >= 0.3
        is_compact = self.tail <= 1.4 and self.middle >= 0.4
        return is_compact and self.auc >= 0.77 and self.early >= 0.2 and self.event_skew >= 0.5


def shape_of(times: Floats, events: Mask) -> TimeShape | None:
    """The shape of a column with blanks, or None if either kind of row is too rare."""
    filled = ~np.isnan(times)
    struck, spared = np.sort(times[filled & events]), np.sort(times[filled & ~events])
    if min(len(struck), len(spared)) < 5:
        return None
    lower, middle, upper, top = _percentiles(spared, 25, 50, 75, 98)
    first, last = _percentiles(struck, 5, 95)
    if top <= 0:
        return None
    n_below = (struck.searchsorted(spared, "left") + struck.searchsorted(spared, "right")).sum() / 2
    n_pairs = len(struck) * len(spared)
    both = np.sort(times[filled])
    spread = struck.std()
    return TimeShape(
        auc=n_below / n_pairs,
        z=(n_below - n_pairs / 2) / math.sqrt(n_pairs * (len(both) + 1) / 12),
        n_events=len(struck),
        n_spared=len(spared),
        start=first / top,
        middle=middle / top,
        early=float(np.mean(struck <= last / 4)),
        at_floor=float(np.mean(struck == both[0])),
        event_skew=float(np.mean((struck - struck.mean()) ** 3) / spread**3) if spread else 0,
        tail=(top - upper) / max(upper - lower, top / 5),
        at_ceiling=float(np.mean(spared == both[-1]) - 10 * np.mean(struck == both[-1])),
    )


def _percentiles(ordered: Floats, *percents: int) -> list[float]:
    return [float(ordered[round(percent / 100 * (len(ordered) - 1))]) for percent in percents]


def could_be_uniform(values: Floats) -> bool:
    """Whether a column is flat, as censored times are not: Kuiper's test at 10%, to within 0.07."""
    ordered = np.sort(values[~np.isnan(values)])
    steps, width = np.diff(ordered), ordered[-1] - ordered[0]
    distance = np.ptp((ordered - ordered[0]) / width - np.linspace(0, 1, len(ordered)))
    rounding = steps[steps > 0].min() / width
    return bool(distance <= max(1.62 / math.sqrt(len(ordered)), 0.07) + rounding)
