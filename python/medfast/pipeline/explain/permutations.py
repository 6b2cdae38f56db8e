"""Shapley values of any model, by sampling orders of its columns.

A walk starts at a background row and takes the patient's values one column at a time. Each column
is credited with the change that it makes, so a walk's credits add up exactly, however few walks
there are. Each order is also walked backwards, which makes interactions of two columns exact. All
patients get the same walks, so that none depends on the others.
"""

from collections.abc import Callable

import numpy as np

from medfast.data.arrays import Floats
from medfast.pipeline.explain.attribution import Attribution
from medfast.pipeline.explain.background import Background

_SEED = 0
# The walks of one row take about this many predictions, within the bounds on their number.
_PREDICTIONS = 4096
_FEWEST_PAIRS, _MOST_PAIRS = 4, 64
_BATCH_CELLS = 2**20


class Walks:
    """Explains `score`, which maps rows × columns to rows × classes."""

    def __init__(self, score: Callable[[Floats], Floats], background: Background) -> None:
        n_columns, generator = background.values.shape[1], np.random.default_rng(_SEED)
        n_pairs = min(max(_PREDICTIONS // (2 * n_columns), _FEWEST_PAIRS), _MOST_PAIRS)
        turns = generator.permuted(np.tile(np.arange(n_columns), (n_pairs, 1)), axis=1)
        self._score = score
        #: Walks × columns: the step at which a column takes the patient's value.
        self._turns = np.vstack([turns, n_columns - 1 - turns])
        self._starts = np.tile(background.rows(n_pairs, generator), (2, 1))
        self._start_scores = score(self._starts)

    def __call__(self, values: Floats) -> Attribution:
        parts = np.stack([self._credits(row) for row in values])
        return Attribution.of(self._start_scores.mean(axis=0), parts)

    def _credits(self, row: Floats) -> Floats:
        """Columns × classes."""
        n_walks, n_columns = self._turns.shape
        walks, steps = np.divmod(np.arange(self._turns.size), n_columns)
        n_at_once = max(_BATCH_CELLS // n_columns, 1)
        scores = []
        for first in range(0, len(walks), n_at_once):
            walk, step = walks[first : first + n_at_once], steps[first : first + n_at_once]
            is_taken = self._turns[walk] <= step[:, None]
            scores.append(self._score(np.where(is_taken, row, self._starts[walk])))
        by_step = np.vstack(scores).reshape(n_walks, n_columns, -1)
        changes = np.diff(by_step, axis=1, prepend=self._start_scores[:, None])
        return np.take_along_axis(changes, self._turns[:, :, None], axis=1).mean(axis=0)
