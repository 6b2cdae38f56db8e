"""A fixed sample of a long table's rows, so that a look at every column stays cheap."""

import numpy as np

from medfast.data.arrays import Codes, Rows


def rows_of_each_class(labels: Codes, n_rows: int) -> Rows:
    """All rows, or at most `n_rows` with an equal quota for each class, so that rare ones stay."""
    if len(labels) <= n_rows:
        return np.arange(len(labels))
    sizes = np.bincount(labels)
    chances = n_rows / len(sizes) / np.maximum(sizes, 1)
    return np.flatnonzero(np.random.default_rng(0).random(len(labels)) < chances[labels])
