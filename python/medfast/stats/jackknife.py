"""The part of a score's variance that comes from which sites a table happens to hold.

Resampling patients treats the sites as given, so its interval shrinks to nothing in a long table
though the next hospital may differ as much as ever. Resampling sites fails when there are four.
So the score is computed without each site in turn. The jackknife's variance rests on as few numbers
as there are sites, so it is stretched from the normal's quantile to that of Student's t. A few
sites can agree by chance, and the patients' own variance is therefore a floor.
"""

import numpy as np
from scipy.special import stdtrit

from medfast.data.arrays import Codes, Floats
from medfast.stats.bootstrap import Bootstrap
from medfast.stats.intervals import Z

#: One difference between two sites says next to nothing about a third.
MIN_SITES = 3


def without_each_site(sites: Codes) -> Bootstrap | None:
    """The sample, and then the sample without each site. None if there are too few sites."""
    present, codes = np.unique(sites, return_inverse=True)
    if len(present) < MIN_SITES:
        return None
    weights = 1 - np.eye(len(present), 1 + len(present), 1, np.uint8)
    return Bootstrap(codes.astype(np.int32), weights, len(sites))


def with_sites(variance: float, without_site: Floats | None) -> float:
    """A variance over patients, or the larger one that the values `without_site` show."""
    if without_site is None:
        return variance
    values = without_site[np.isfinite(without_site)]
    if len(values) < MIN_SITES:
        return variance
    jackknife = (len(values) - 1) * values.var()
    stretch = (stdtrit(len(values) - 1, 0.975) / Z) ** 2
    return float(max(variance, stretch * jackknife))
