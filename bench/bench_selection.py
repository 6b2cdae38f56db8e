import numpy as np
import pytest
from scipy.stats import chi2_contingency
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.feature_selection import SequentialFeatureSelector, f_classif
from sklearn.linear_model import LogisticRegression
from sklearn.neural_network import MLPClassifier
from sklearn.preprocessing import minmax_scale, scale
from sklearn.svm import SVC, LinearSVC

import medfast
from bench.data import VARIANTS, synthetic, variant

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
    measure(
        lambda: ranking(X, y),
        check=lambda found: np.testing.assert_equal(found, expected),
        target=1,
    )


class TestFisher:
    """Fisher selection.

    Choosing up to ten columns, beside the same stepwise Wilks' lambda in NumPy. scikit-learn's
    forward selection with linear discriminants, which cross-validates each candidate, is shown on
    one table. medfast must not be slower.
    """

    cells, quick = SHAPES, ("20k x 21",)

    def test_medfast(self, measure, cell):
        measure_ranking(measure, cell, medfast_ranking)

    def test_numpy(self, measure, cell):
        measure_ranking(measure, cell, numpy_ranking)

    def test_sklearn(self, measure, cell):
        if cell != "2k x 21":
            pytest.skip("it takes minutes")
        X, y = synthetic(*SHAPES[cell])
        selector = SequentialFeatureSelector(
            LinearDiscriminantAnalysis(), n_features_to_select=N_KEPT
        )
        measure(
            lambda: selector.fit(X, y).get_support().sum(),
            check=lambda n_kept: np.testing.assert_equal(n_kept, N_KEPT),
            target=None,
        )


def measure_cell(measure, cell, weigh):
    X, y = variant(cell, 2000)
    X[:, -1] += 3 * (y % 2)

    def check(weights):
        assert weights.shape == (X.shape[1], 8)
        assert weights[-1].mean() > np.median(weights.mean(axis=1))

    measure(lambda: weigh(X, y), check=check, target=1)


class TestWeights:
    """Feature weights, by `feature_weights` and so by `ConsensusSelector`.

    The script takes the eight weightings from scikit-learn and SciPy, and fits its four models to a
    sample of the same size. It has L-BFGS and SMO in place of the evolution strategy and the swarm.
    A table has 2,000 rows, 21 columns and 3 classes, unless its name says otherwise. medfast must
    not be slower.
    """

    cells = tuple(name for name in VARIANTS if "single" not in name)
    quick = ("usual",)

    def test_medfast(self, measure, cell):
        measure_cell(measure, cell, lambda X, y: medfast.feature_weights(X, y).to_numpy()[:, :8])

    def test_sklearn(self, measure, cell):

        def chi_square(bins, y):
            counts = np.bincount(bins * (y.max() + 1) + y, minlength=10 * (y.max() + 1)).reshape(
                10, -1
            )
            return chi2_contingency(counts[counts.any(axis=1)][:, counts.any(axis=0)]).statistic

        def weigh(X, y):
            n_rows = min(len(X), 2000, 500_000 // X.shape[1])
            sample = scale(X)[:n_rows], y[:n_rows]
            costs = {"C": min(1, 100 / n_rows), "class_weight": "balanced"}
            net = MLPClassifier(8, "tanh", alpha=2, batch_size=32, max_iter=max(6000 // n_rows, 10))
            curved = SVC(tol=0.05, **costs).fit(*sample)
            coefficients = (
                LinearSVC(tol=0.01, **costs).fit(*sample).coef_,
                net.fit(*sample).coefs_[0].T,
                LogisticRegression().fit(*sample).coef_,
                curved.dual_coef_ @ curved.support_vectors_,
                PCA(1).fit(X).components_,
            )
            F = f_classif(X, y)[0]
            statistics = (
                np.sqrt(F / (F + (len(y) - y.max() - 1) / y.max())),
                np.sqrt(F),
                [chi_square(bins, y) for bins in (minmax_scale(X).T * 10).astype(int).clip(0, 9)],
            )
            sizes = [np.abs(each).mean(axis=0) for each in coefficients]
            return minmax_scale(np.column_stack([*sizes, *statistics]))

        measure_cell(measure, cell, weigh)
