"""Bootstrap resamples of patients, held as weights."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from medfast import _core
from medfast.data.arrays import Codes, Floats
from medfast.evaluation.splits import patient_codes

N_RESAMPLES = 2000
# The correction for choosing the best is a mean, which settles sooner than a variance.
N_LEFT_OUT = 1000
# More patients than this are dealt at random into this many bundles, and bundles are drawn. They
# are as independent as patients, so the variance is the same, and the weights stay in the cache.
MAX_BUNDLES = 4096


@dataclass(frozen=True, eq=False)
class Resampling:
    """Ways to weigh the rows. The first is the sample itself.

    Attributes
    ----------
    bundles
        Each row's place in `weights`.
    weights
        Bundles × weighings: ones, `n_resamples` resamples, and then any from `with_left_out`.
    """

    bundles: Codes
    weights: NDArray[np.uint8]
    n_patients: int
    n_resamples: int = 0
    n_threads: int | None = 1
    seed: int = 0

    @classmethod
    def plain(cls, n_rows: int) -> Self:
        """The sample alone, for a value with no interval."""
        return cls(np.zeros(n_rows, np.int32), np.ones((1, 1), np.uint8), n_rows)

    @classmethod
    def draw(
        cls, groups: ArrayLike | None, n_rows: int, seed: int, n_threads: int | None = None
    ) -> Self:
        """Draw the patients of `groups`, or else the rows, with replacement."""
        bundles = patient_codes(groups, n_rows)
        n_patients = int(bundles.max()) + 1
        if n_patients > MAX_BUNDLES:
            dealt = np.random.default_rng(seed).permutation(n_patients) % MAX_BUNDLES
            bundles = dealt.astype(np.int32)[bundles]
        n_bundles = min(n_patients, MAX_BUNDLES)
        weights = _core.metrics_resamples(n_bundles, 1 + N_RESAMPLES, seed, n_threads)
        weights[:, 0] = 1
        return cls(bundles, weights, n_patients, N_RESAMPLES, n_threads, seed)

    def with_left_out(self) -> Self:
        """Add, for each of the first resamples, the patients that it did not draw."""
        left_out = self.weights[:, self.drawn][:, :N_LEFT_OUT] == 0
        return replace(self, weights=np.hstack([self.weights, left_out]))

    @property
    def drawn(self) -> slice:
        return slice(1, 1 + self.n_resamples)

    @property
    def left_out(self) -> slice:
        return slice(1 + self.n_resamples, None)

    def sums(self, values: ArrayLike) -> Floats:
        """Statistics × weighings: the weighted sums of `values`, which is statistics × rows."""
        totals = [np.bincount(self.bundles, row, len(self.weights)) for row in np.asarray(values)]
        return _core.metrics_sums(totals, self.weights, self.n_threads)

    def counts(self, codings: Sequence[NDArray[np.integer]], n_codes: int) -> Floats:
        """Codings × codes × weighings: the weight of the rows with each code below `n_codes`."""
        n_bundles, size = len(self.weights), n_codes * len(self.weights)
        cells = (codes.astype(np.intp) * n_bundles + self.bundles for codes in codings)
        totals = np.array([np.bincount(cell, minlength=size)[:size] for cell in cells])
        sums = _core.metrics_sums(totals.reshape(-1, n_bundles), self.weights, self.n_threads)
        return sums.reshape(len(codings), n_codes, -1)

    @cached_property
    def total(self) -> Floats:
        """The weight of all rows in each weighing."""
        return self.sums([np.ones(len(self.bundles))])[0]

    def auc(self, scores: Floats, labels: ArrayLike, folds: Codes) -> Floats:
        """Classes × weighings: each class's AUC against the rest, over pairs of the same fold."""
        return _core.metrics_auc(scores, labels, folds, self.bundles, self.weights, self.n_threads)
