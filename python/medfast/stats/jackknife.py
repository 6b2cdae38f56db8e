"""The part of a score's variance that comes from which sites a table happens to hold.

Resampling patients treats the sites as given, so its interval shrinks to nothing in a long table
though the next hospital may differ as much as ever. Resampling sites fails when there are four.
So the score is computed without each site in turn. The jackknife's variance rests on as few numbers
as there are sites, so it is stretched from the normal's quantile to that of Student's t. A few
sites can agree by chance, and the patients' own variance is therefore a floor.
"""

from typing import NamedTuple, Self

import numpy as np
import scipy  # loads `special` on first use, which a prediction never makes

from medfast.data.arrays import Codes, Floats
from medfast.stats.bootstrap import Bootstrap
from medfast.stats.intervals import Z
from medfast.stats.metrics import Metric

#: One difference between two sites says next to nothing about a third.
MIN_SITES = 3


def without_each_site(sites: Codes) -> Bootstrap | None:
    """The sample, and then the sample without each site. None if there are too few sites."""
    present, codes = np.unique(sites, return_inverse=True)
    if len(present) < MIN_SITES:
        return None
    weights = 1 - np.eye(len(present), 1 + len(present), 1, np.uint8)
    return Bootstrap(codes.astype(np.int32), weights, len(sites))


class WithoutSite(NamedTuple):
    """A score without each site in turn, and how many equal sites those are worth (Kish)."""

    values: Floats
    n_effective: float

    @classmethod
    def of(cls, replicates: Floats, jackknife: Bootstrap, metric: Metric) -> Self:
        """From a metric in each replicate of `without_each_site`."""
        # A score of pairs weighs a site by the square of its rows.
        weights = np.bincount(jackknife.clusters) ** (2.0 if metric.needs == "order" else 1.0)
        return cls(replicates[1:], float(weights.sum() ** 2 / (weights**2).sum()))

    def minus(self, other: Self) -> Self:
        """The paired difference of two models' scores."""
        return self._replace(values=self.values - other.values)


def with_sites(variance: float, without_site: WithoutSite | None) -> float:
    """A variance over patients, or the larger one that the scores `without_site` show."""
    if without_site is None:
        return variance
    values = without_site.values[np.isfinite(without_site.values)]
    if len(values) < MIN_SITES:
        return variance
    jackknife = (len(values) - 1) * values.var()
    degrees_of_freedom = min(len(values) - 1, max(without_site.n_effective, MIN_SITES - 1))
    stretch = (scipy.special.stdtrit(degrees_of_freedom, 0.975) / Z) ** 2
    return float(max(variance, stretch * jackknife))
