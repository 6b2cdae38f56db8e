"""Refits on patients who are drawn with replacement, with work that the table's size bounds.

A refit on a long table draws only a share of its patients. The spread of a smooth estimate then
comes out too wide by the root of that share, which is known and can be undone (the m out of n
bootstrap). The number of refits follows from the size of one, and never from a clock.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy.special import stdtrit

from medfast.data.arrays import Codes, Floats, Rows
from medfast.data.dataset import Dataset
from medfast.stats.sampling import Step, derive_seed, patient_codes
from medfast.study.executor import Executor

MOST_REFITS = 100
_ENOUGH_ROWS = 5000
#: For all refits together: cells of the table, times the learner's cost.
_BUDGET = 3_000_000
_FEWEST_USABLE = 5


@dataclass(frozen=True, eq=False)
class Resampling:
    """Draws of a `share` of a dataset's patients."""

    data: Dataset
    share: float
    seed: int

    @classmethod
    def of(cls, data: Dataset, enough_events: int, seed: int) -> Self:
        """Draws of all patients, or of fewer if that leaves `enough_events` in each class."""
        rarest = max(min(data.patient_counts(data.outcome.known)), 1)
        return cls(data, min(max(_ENOUGH_ROWS / len(data), enough_events / rarest), 1.0), seed)

    def affordable(self, cost_per_row: float, fewest: int) -> int:
        """How many refits to make."""
        cost = cost_per_row * self.share * len(self.data) * (self.data.outcome.n_classes - 1)
        return int(np.clip(_BUDGET // cost, fewest, MOST_REFITS))

    def refit(
        self, fit: Callable[[Rows, Codes], Floats], n_refits: int, executor: Executor
    ) -> Floats | None:
        """What `fit` makes of each draw's rows and their patients, stacked; None if few serve."""

        def attempt(index: int) -> Floats | None:
            rows = self._draw(index)
            if not np.array_equal(self.data.outcome.take(rows).counts > 0, has_class):
                return None
            try:
                return fit(rows, self._patients[rows])
            except ValueError:  # a draw can lack what a fit needs, and the model itself stands
                return None

        has_class = self.data.outcome.counts > 0
        results = executor.map(attempt, [(index,) for index in range(n_refits)])
        usable = [result for result in results if result is not None]
        return np.array(usable) if len(usable) >= _FEWEST_USABLE else None

    def reach(self, refits: Floats, further_variance: Floats | float = 0) -> Floats:
        """Half the width of a 95% interval, by Student's t, since there may be few refits."""
        variance = self.share * refits.var(axis=0, ddof=1) + further_variance
        return stdtrit(len(refits) - 1, 0.975) * np.sqrt(variance)

    @cached_property
    def _patients(self) -> Codes:
        return patient_codes(self.data.patients, len(self.data))

    def _draw(self, index: int) -> Rows:
        rng = np.random.default_rng(derive_seed(self.seed, Step.REFITS, index))
        n_patients = int(self._patients.max()) + 1
        drawn = rng.integers(n_patients, size=round(self.share * n_patients))
        times = np.bincount(drawn, minlength=n_patients)
        return np.arange(len(self.data)).repeat(times[self._patients])
