"""Bootstrap resamples of patients, held as weights."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from medfast import _core
from medfast.data.arrays import Codes, Floats
from medfast.stats.sampling import patient_codes

N_RESAMPLES = 2000
# The correction for choosing a model is a mean, which settles sooner than a variance.
N_OUT_OF_BAG = 1000
# More patients than this are dealt at random into this many clusters, and clusters are drawn. They
# are as independent as patients, so the variance is the same, and the weights stay in the cache.
MAX_CLUSTERS = 4096


@dataclass(frozen=True, eq=False)
class Bootstrap:
    """Replicates of a sample, each a weight for every row. The first is the sample itself.

    Attributes
    ----------
    clusters
        Each row's index in `weights`.
    weights
        Clusters × replicates: ones, `n_resamples` resamples, and then any `with_out_of_bag`.
    """

    clusters: Codes
    weights: NDArray[np.uint8]
    n_patients: int
    n_resamples: int = 0
    seed: int = 0

    @classmethod
    def plain(cls, n_rows: int) -> Self:
        """The sample alone, for a value with no interval."""
        return cls(np.zeros(n_rows, np.int32), np.ones((1, 1), np.uint8), n_rows)

    @classmethod
    def draw(cls, patients: ArrayLike | None, n_rows: int, seed: int) -> Self:
        """Draw the patients, or else the rows, with replacement."""
        clusters = patient_codes(patients, n_rows)
        n_patients = int(clusters.max()) + 1
        if n_patients > MAX_CLUSTERS:
            dealt = np.random.default_rng(seed).permutation(n_patients) % MAX_CLUSTERS
            clusters = dealt.astype(np.int32)[clusters]
        n_clusters = min(n_patients, MAX_CLUSTERS)
        weights = _core.metrics_resamples(n_clusters, 1 + N_RESAMPLES, seed, None)
        weights[:, 0] = 1
        return cls(clusters, weights, n_patients, N_RESAMPLES, seed)

    def with_out_of_bag(self) -> Self:
        """Add, for each of the first resamples, the patients that it did not draw."""
        undrawn = self.weights[:, self.drawn][:, :N_OUT_OF_BAG] == 0
        return replace(self, weights=np.hstack([self.weights, undrawn]))

    @property
    def drawn(self) -> slice:
        return slice(1, 1 + self.n_resamples)

    @property
    def out_of_bag(self) -> slice:
        return slice(1 + self.n_resamples, None)

    def sums(self, values: ArrayLike) -> Floats:
        """Statistics × replicates: the weighted sums of `values`, which is statistics × rows."""
        return self.sums_of_clusters(self.by_cluster(values))

    def by_cluster(self, values: ArrayLike) -> list[NDArray[np.number]]:
        """Statistics × clusters, from statistics × rows."""
        return [np.bincount(self.clusters, row, len(self.weights)) for row in np.asarray(values)]

    def sums_of_clusters(self, totals: ArrayLike) -> Floats:
        """Statistics × replicates, from statistics × clusters."""
        return _core.metrics_sums(totals, self.weights, None)

    def mean(self, values: Floats, row_weights: Floats | None = None) -> Floats:
        """The mean over rows in each replicate."""
        if row_weights is None:
            return self.sums([values])[0] / self.total
        return np.divide(*self.sums([values * row_weights, row_weights]))

    def counts(
        self, codings: Sequence[NDArray[np.integer]], n_codes: int, row_weights: Floats | None
    ) -> Floats:
        """Codings × codes × replicates: the weight of the rows with each code below `n_codes`."""
        n_clusters, size = len(self.weights), n_codes * len(self.weights)
        cells = (codes.astype(np.intp) * n_clusters + self.clusters for codes in codings)
        totals = np.array([np.bincount(cell, row_weights, size)[:size] for cell in cells])
        sums = self.sums_of_clusters(totals.reshape(-1, n_clusters))
        return sums.reshape(len(codings), n_codes, -1)

    @cached_property
    def total(self) -> Floats:
        """The weight of all rows in each replicate."""
        return self.sums([np.ones(len(self.clusters))])[0]

    def auc(self, scores: Floats, labels: ArrayLike, folds: Codes) -> Floats:
        """Classes × replicates: each class's AUC against the rest, over pairs of the same fold."""
        return _core.metrics_auc(scores, labels, folds, self.clusters, self.weights, None)

    def share_of_pairs(self, concordant: Floats, comparable: Floats) -> Floats:
        """The share of pairs that are concordant in each replicate, from each row's pairs.

        Counting pairs again in each resample would cost far more than all else. Weighing one row
        of each pair moves the share half as far as weighing both does, to the first order.
        """
        shares = np.divide(*self.sums([concordant, comparable]))
        return 2 * shares - shares[0]


def variance(values: Floats) -> Floats:
    """The variance along the last axis, without the NaNs."""
    known = ~np.isnan(values)
    with np.errstate(invalid="ignore", divide="ignore"):
        mean = np.where(known, values, 0).sum(axis=-1) / known.sum(axis=-1)
        squares = np.where(known, values - mean[..., None], 0) ** 2
        return squares.sum(axis=-1) / np.maximum(known.sum(axis=-1) - 1, 0)
