"""Feature weights, by `feature_weights` and so by `ConsensusSelector`.

The script takes the eight weightings from scikit-learn and SciPy, and fits its four models to a
sample of the same size. It has L-BFGS and SMO in place of the evolution strategy and the swarm. A
table has 2,000 rows, 21 columns and 3 classes, unless its name says otherwise.
"""

import warnings

import numpy as np
import pytest

from bench.shapes import SHAPES, shaped

cells = pytest.mark.parametrize("cell", [shape for shape in SHAPES if "single" not in shape])


def measure_cell(measure, cell, weigh):
    X, y = shaped(cell, 2000)
    X[:, -1] += 3 * (y % 2)

    def check(weights):
        assert weights.shape == (X.shape[1], 8)
        assert weights[-1].mean() > np.median(weights.mean(axis=1))

    measure(lambda: weigh(X, y), check=check)


@cells
def test_medfast(measure, cell):
    from medfast import feature_weights

    measure_cell(measure, cell, lambda X, y: feature_weights(X, y).to_numpy()[:, :8])


@cells
@pytest.mark.target(1)
def test_sklearn(measure, cell):
    from scipy.stats import chi2_contingency
    from sklearn.decomposition import PCA
    from sklearn.feature_selection import f_classif
    from sklearn.linear_model import LogisticRegression
    from sklearn.neural_network import MLPClassifier
    from sklearn.preprocessing import minmax_scale, scale
    from sklearn.svm import SVC, LinearSVC

    warnings.simplefilter("ignore")

    def chi_square(bins, y):
        counts = np.bincount(bins * (y.max() + 1) + y, minlength=10 * (y.max() + 1)).reshape(10, -1)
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
