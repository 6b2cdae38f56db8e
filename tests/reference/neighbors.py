"""k-NN by its definition."""

import math
from fractions import Fraction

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
    least, indices = nearest(sums, k)
    return least if p == np.inf else least ** (1 / p), indices


def nearest(distances, k):
    indices = np.argsort(distances, axis=1, kind="stable")[:, :k]
    return np.take_along_axis(distances, indices, axis=1), indices


def cosine_ranking(train, queries, k):
    """For rows of whole numbers, in exact arithmetic."""

    def key(query, row):
        dot = int(query @ row)
        return -Fraction(dot * abs(dot), int(query @ query) * int(row @ row) or 1)

    return nearest(np.array([[key(query, row) for row in train] for query in queries]), k)[1]


def gower(train, queries, is_categorical):
    """Queries × training rows."""
    sums, counts = np.zeros((2, len(queries), len(train)))
    for column, categorical in enumerate(is_categorical):
        gaps = np.abs(queries[:, column, None] - train[:, column])
        known = train[~np.isnan(train[:, column]), column]
        width = 0 if categorical or not len(known) else np.ptp(known)
        terms = np.minimum(gaps * (1 / width), 1) if width else gaps > 0
        sums += np.where(np.isnan(gaps), 0, terms)
        counts += ~np.isnan(gaps)
    return np.divide(sums, counts, out=np.ones_like(sums), where=counts > 0)
