"""k-NN by its definition."""

import math

import numpy as np


def kneighbors(train, queries, k, p):
    sums = np.zeros((len(queries), len(train)))
    for column in range(train.shape[1]):
        gaps = np.abs(queries[:, column, None] - train[:, column])
        if p == np.inf:
            sums = np.maximum(sums, gaps)
        elif p in (1, 2):
            sums += gaps**p
        else:  # NumPy's vector pow rounds differently from one processor to another
            values, indices = np.unique(gaps, return_inverse=True)
            sums += np.array([math.pow(value, p) for value in values])[indices.reshape(gaps.shape)]
    indices = np.argsort(sums, axis=1, kind="stable")[:, :k]
    nearest = np.take_along_axis(sums, indices, axis=1)
    return nearest if p == np.inf else nearest ** (1 / p), indices
