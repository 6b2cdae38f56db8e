import math
from collections import Counter

import numpy as np
import pytest

from bench import data
from medfast.papers import ctg
from medfast.papers.protocol import random_splits

CELLS = {
    **{f"knn-k{k}": f"k-NN, k = {k}" for k in (1, 2, 3, 4)},
    "naive-bayes": "naive Bayes",
    "soft-set": "soft set",
}


def split():
    X, y = data.ctg()
    [[(train, test)]] = random_splits(y, ctg.TEST_SHARE, 1)
    return X[train], y[train], X[test], y[test]


def near_the_paper(name, truth):
    def check(predicted):
        assert np.mean(predicted == truth) == pytest.approx(ctg.ACCURACY[name], abs=0.05)

    return check


def plain_knn(train, labels, queries, k):
    """What the paper describes: scale, then compute and sort all distances for each query."""
    ranges = [(min(column), max(column) - min(column) or 1) for column in zip(*train, strict=True)]

    def scaled(row):
        return [(value - low) / span for value, (low, span) in zip(row, ranges, strict=True)]

    train = [scaled(row) for row in train]
    predicted = []
    for query in map(scaled, queries):
        distances = [
            math.sqrt(sum((a - b) ** 2 for a, b in zip(query, row, strict=True))) for row in train
        ]
        nearest = sorted(range(len(train)), key=distances.__getitem__)[:k]
        predicted.append(Counter(labels[row] for row in nearest).most_common(1)[0][0])
    return predicted


class TestCtg:
    """The CTG paper's runs.

    One run is a 70:30 split, min-max scaling where the paper has it, fitting and scoring. The
    paper, on other hardware, reports 173 s for k-NN, 0.3 s for naive Bayes and 4 s for the soft
    set.
    """

    cells = CELLS

    def test_medfast(self, measure, cell):
        X, y, queries, truth = split()
        name = CELLS[cell]
        model = ctg.models()[name]
        measure(lambda: model.fit(X, y).predict(queries), check=near_the_paper(name, truth))

    def test_plain_python(self, measure, cell):
        if not cell.startswith("knn"):
            pytest.skip("the paper's time is short")
        *arrays, truth = split()
        lists, check = [array.tolist() for array in arrays], near_the_paper(CELLS[cell], truth)
        measure(lambda: plain_knn(*lists, int(cell[-1])), check=check, target=None)
