from functools import cache, partial
from typing import NamedTuple

import numpy as np
import pytest
from scipy.special import log_softmax
from sklearn.linear_model import LogisticRegressionCV
from sklearn.model_selection import StratifiedKFold
from sklearn.preprocessing import scale
from threadpoolctl import threadpool_limits

import medfast
from bench.data import SEED, ctg, synthetic
from bench.support import peer

TABLES = {
    "500 x 15": lambda: synthetic(500, 15, 2),
    "CTG": ctg,
    "100k x 30": lambda: synthetic(100_000, 30, 2),
    "300 x 5,000": lambda: with_signal(*synthetic(300, 5000, 2)),
}
CELLS = [f"{penalty}, {table}" for penalty in ("ridge", "lasso") for table in TABLES]


def with_signal(X, y):
    """So few rows cannot show a signal that is spread over all the columns."""
    X[:, :20] += 0.6 * y[:, None]
    return X, y


class Work(NamedTuple):
    X: np.ndarray
    y: np.ndarray
    l1_ratio: float
    alphas: np.ndarray
    splits: list


@cache
def work(cell):
    penalty, table = cell.split(", ", 1)
    with threadpool_limits(1):  # or BLAS's idle threads would slow what is timed next
        X, y = TABLES[table]()
        X, indicators = scale(X), np.eye(y.max() + 1)[y]
        entry = np.abs(X.T @ indicators).max()
    alphas = np.geomspace(1e4, 1e-4, 30)
    if penalty == "lasso":
        alphas = entry * np.geomspace(1, 1e-3 if len(X) > X.shape[1] else 1e-2, 30)
    splits = list(StratifiedKFold(5, shuffle=True, random_state=SEED).split(X, y))
    return Work(X, y, float(penalty == "lasso"), alphas, splits)


def by_medfast(X, y, l1_ratio, alphas, splits, n_threads=None):
    model = medfast.LogisticClassifier(alphas, l1_ratio, cv=splits, n_threads=n_threads)
    return model.fit(X, y).deviances_.min() / 2


def by_sklearn(X, y, l1_ratio, alphas, splits, **settings):
    model = LogisticRegressionCV(
        Cs=1 / alphas,
        l1_ratios=[l1_ratio],
        cv=splits,
        scoring="neg_log_loss",
        use_legacy_attributes=False,
        **settings,
    )
    return -model.fit(X, y).scores_.mean(axis=0).max()


def best_of_paths(path, X, y, splits, alphas):
    """path(X, y, alphas) gives intercepts and slopes, as penalties × scores (× columns)."""
    losses = 0
    for train, test in splits:
        intercepts, slopes = path(X[train], y[train], alphas)
        scores = slopes @ X[test].T + intercepts[..., None]
        if scores.shape[1] == 1:
            scores = np.hstack([np.zeros_like(scores), scores])
        losses -= log_softmax(scores, axis=1)[:, y[test], np.arange(len(test))].sum(axis=1)
    path(X, y, alphas[: np.argmin(losses) + 1])
    return losses.min() / len(y)


def run(measure, cell, *fits, target=2):
    least = by_medfast(*work(cell), n_threads=1)

    def check(loss):
        assert loss == pytest.approx(least, rel=0.01)

    measure(*(partial(fit, *work(cell)) for fit in fits), check=check, target=target)


class TestPath:
    """Logistic regression: 30 penalties in 5 folds, and a fit at the best.

    All get the same standardised columns, folds and penalties, and must find the least held-out log
    loss to within 1%. Ridge has scikit-learn's penalties, 1e4 to 1e-4. The lasso's fall from the
    first that lets a column in to a thousandth of that, or a hundredth on the wide table. CTG has
    three classes, which glum does not fit; there adelie's lasso keeps or drops a column for all of
    them. The target against scikit-learn is 10×.
    """

    cells, quick = CELLS, ("ridge, 500 x 15", "lasso, 500 x 15", "ridge, CTG")

    def test_medfast(self, measure, cell):
        run(measure, cell, by_medfast)

    def test_sklearn(self, measure, cell):
        X, y, l1_ratio, *_ = work(cell)
        if cell == "lasso, 100k x 30":
            pytest.skip("it takes most of a minute")
        if l1_ratio:  # saga is slower, but liblinear fits only two classes
            solvers = ["saga" if y.max() > 1 else "liblinear"]
        else:
            solvers = ["lbfgs", "newton-cholesky"] if X.shape[1] < 100 else ["lbfgs"]
        jobs = [-1] if l1_ratio and len(X) * X.shape[1] > 10_000 else [None, -1]
        fits = [partial(by_sklearn, solver=s, n_jobs=n) for s in solvers for n in jobs]
        run(measure, cell, *fits, target=10)

    def test_glum(self, measure, cell):
        glum = peer("glum")
        if "CTG" in cell:
            pytest.skip("it fits two classes only")
        if cell == "ridge, 300 x 5,000":
            pytest.skip("it factors 5,000 × 5,000 matrices, for minutes")

        def fit(X, y, l1_ratio, alphas, splits, dtype):
            def path(X, y, alphas):
                model = glum.GeneralizedLinearRegressor(
                    family="binomial",
                    l1_ratio=l1_ratio,
                    alpha=(alphas / len(y)).tolist(),
                    alpha_search=True,
                ).fit(X, y)
                return model.intercept_path_[:, None], model.coef_path_[:, None]

            return best_of_paths(path, X.astype(dtype), y, splits, alphas)

        run(measure, cell, *(partial(fit, dtype=dtype) for dtype in (np.float64, np.float32)))

    def test_adelie(self, measure, cell):
        adelie = peer("adelie")

        def fit(X, y, l1_ratio, alphas, splits, dtype, n_threads):
            def path(X, y, alphas):
                n_scores = 1 if y.max() == 1 else y.max() + 1
                if n_scores == 1:
                    family = adelie.glm.binomial(y.astype(dtype))
                else:
                    family = adelie.glm.multinomial(np.eye(n_scores, dtype=dtype)[y])
                state = adelie.grpnet(
                    np.asfortranarray(X),
                    family,
                    alpha=l1_ratio,
                    penalty=np.ones(X.shape[1], dtype),
                    lmda_path=(alphas / len(y) / n_scores).astype(dtype),
                    early_exit=False,
                    n_threads=n_threads,
                    progress_bar=False,
                )
                # A path that breaks off, as in float32 it may, fails the check.
                intercepts = np.full((len(alphas), n_scores), np.nan)
                slopes = np.zeros((len(alphas), X.shape[1], n_scores))
                n_done = len(state.lmdas)
                intercepts[:n_done] = state.intercepts.reshape(n_done, n_scores)
                slopes[:n_done] = state.betas.toarray().reshape(slopes[:n_done].shape)
                return intercepts, slopes.swapaxes(1, 2)

            with threadpool_limits(1, "blas"):
                return best_of_paths(path, X.astype(dtype), y, splits, alphas)

        settings = [(np.float64, 1), (np.float32, 1), (np.float32, medfast.info()["threads"])]
        run(measure, cell, *(partial(fit, dtype=dtype, n_threads=n) for dtype, n in settings))
