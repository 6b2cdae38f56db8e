"""Fisher selection.

Choosing up to ten columns, beside the same stepwise Wilks' lambda in NumPy. scikit-learn's forward
selection with linear discriminants, which cross-validates each candidate, is shown on one table.
"""

import numpy as np
import pytest
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.feature_selection import SequentialFeatureSelector

import medfast
from bench.data import synthetic

N_KEPT = 10
SHAPES = {
    "100 x 21": (100, 21),
    "2k x 21": (2_000, 21),
    "20k x 21": (20_000, 21),
    "1M x 21": (1_000_000, 21),
    "20k x 2": (20_000, 2),
    "600 x 5000": (600, 5_000),
    "20k x 21, 50 classes": (20_000, 21, 50),
}
pytestmark = pytest.mark.target(1)


def medfast_ranking(X, y):
    return medfast.FisherSelector(N_KEPT).fit(X, y).ranking_.tolist()


def numpy_ranking(X, y):
    """Two pivoted Cholesky factorisations, which compute only the rows that they need."""
    members = np.eye(y.max() + 1)[y]
    means = members.T @ X / np.maximum(members.sum(axis=0), 1)[:, None]
    tables = [X - means[y], X - X.mean(axis=0)]
    left = [np.einsum("ij,ij->j", table, table) for table in tables]
    factors, chosen = np.zeros((2, N_KEPT, X.shape[1])), []
    for step in range(min(N_KEPT, X.shape[1])):
        free = np.setdiff1d(np.arange(X.shape[1]), chosen)
        chosen.append(best := int(free[np.argmin(left[0][free] / left[1][free])]))
        for table, factor, diagonal in zip(tables, factors, left, strict=True):
            products = table[:, best].copy() @ table - factor[:, best] @ factor
            factor[step] = products / np.sqrt(diagonal[best])
            diagonal -= factor[step] ** 2
    return chosen


def measure_ranking(measure, cell, ranking):
    X, y = synthetic(*SHAPES[cell])
    expected = numpy_ranking(X, y)
    measure(lambda: ranking(X, y), check=lambda found: np.testing.assert_equal(found, expected))


@pytest.mark.parametrize("cell", SHAPES)
def test_medfast(measure, cell):
    measure_ranking(measure, cell, medfast_ranking)


@pytest.mark.parametrize("cell", SHAPES)
def test_numpy(measure, cell):
    measure_ranking(measure, cell, numpy_ranking)


@pytest.mark.context
@pytest.mark.parametrize("cell", ["2k x 21"])
def test_sklearn(measure, cell):
    X, y = synthetic(*SHAPES[cell])
    selector = SequentialFeatureSelector(LinearDiscriminantAnalysis(), n_features_to_select=N_KEPT)
    measure(
        lambda: selector.fit(X, y).get_support().sum(),
        check=lambda n_kept: np.testing.assert_equal(n_kept, N_KEPT),
    )
