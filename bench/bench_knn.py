from functools import partial
from typing import NamedTuple

import numpy as np
import pytest
from scipy.spatial import cKDTree
from scipy.spatial.distance import cdist
from sklearn.neighbors import KNeighborsClassifier

import medfast
from bench import data
from bench.support import peer


class Cell(NamedTuple):
    n_train: int
    n_columns: int
    n_queries: int
    kind: str = "normal"
    p: float = 2
    k: int = 5

    def __str__(self):
        shape = f"{self.n_train}x{self.n_columns}, {self.n_queries} queries"
        return f"{self.kind} {shape}, p={self.p}, k={self.k}"


CTG = Cell(1488, 21, 638, "ctg")
SHAPES = [CTG, Cell(100_000, 21, 5000), Cell(20_000, 128, 2000), Cell(200_000, 6, 10_000)]
CELLS = [
    *(shape._replace(p=p) for shape in SHAPES for p in (2, 1, np.inf)),
    *(shape._replace(k=k) for shape in SHAPES for k in (1, 50)),
    # The peers call pow for each value, and would take minutes on all the queries.
    CTG._replace(p=3),
    *(shape._replace(p=3, n_queries=50) for shape in SHAPES[1:]),
    *(Cell(50_000, 12, 3000, kind) for kind in ("clustered", "tight", "discrete", "duplicated")),
    *(Cell(300_000, n, 20_000, kind) for n in (1, 2) for kind in ("normal", "skewed")),
]


def problem(cell):
    """Training rows, their labels, queries, and a check of the predictions."""
    if cell.kind == "ctg":
        X, y = data.ctg()
        order = np.random.default_rng(data.SEED).permutation(len(X))
        X, y = ((X - X.min(axis=0)) / np.ptp(X, axis=0))[order], y[order]
    elif cell.kind == "skewed":
        X, y = data.synthetic(cell.n_train + cell.n_queries, cell.n_columns)
        X = np.exp(2 * X)
    else:
        X, y = data.synthetic(cell.n_train + cell.n_queries, cell.n_columns, kind=cell.kind)
    train, labels, queries = X[: cell.n_train], y[: cell.n_train], X[-cell.n_queries :]
    distances = cdist(queries[:20], train, "minkowski", p=cell.p)
    radius = np.partition(distances, cell.k - 1)[:, cell.k - 1, None]
    one_hot = np.eye(3)[labels]
    # Libraries break ties differently, so a class passes if some choice of tied rows elects it.
    sure, possible = (
        (distances < radius * 0.9999) @ one_hot,
        (distances <= radius * 1.0001) @ one_hot,
    )
    most = np.minimum(possible, sure + cell.k - sure.sum(axis=1, keepdims=True))

    def check(predictions):
        assert len(predictions) == len(queries)
        votes = most[np.arange(len(most)), predictions[: len(most)]]
        assert (votes >= np.maximum(sure.max(axis=1), cell.k / 3)).all()

    return train, labels, queries, check


def vote(labels):
    return np.stack([(labels == code).sum(axis=1) for code in range(3)], axis=1).argmax(axis=1)


def measure_estimator(measure, cell, estimator):
    train, labels, queries, check = problem(cell)

    def run(algorithm, dtype):
        model = estimator(cell.k, p=cell.p, algorithm=algorithm, n_jobs=-1)
        return model.fit(np.asarray(train, dtype), labels).predict(np.asarray(queries, dtype))

    settings = []
    if cell.n_columns <= 12 or cell.kind == "ctg":
        settings.append(partial(run, "kd_tree", np.float64))
    if cell.n_columns > 6 or (
        cell.n_columns > 2 and cell.p == 2 and "sklearnex" in estimator.__module__
    ):
        settings.append(partial(run, "brute", np.float32))
        if cell.p == 2:
            settings.append(partial(run, "brute", np.float64))
    measure(*settings, check=check)


class TestFitAndPredict:
    """k-NN, fit + predict.

    Each peer gets every algorithm and precision that can win the cell, and is left out where it is
    known to be wrong or to take many seconds. The geometric mean should reach 4×.
    """

    cells, quick = CELLS, (CTG, SHAPES[2], CELLS[-1])

    def test_medfast(self, measure, cell):
        train, labels, queries, check = problem(cell)
        model = partial(medfast.KNNClassifier, cell.k, cell.p)
        measure(lambda: model().fit(train, labels).predict(queries), check=check)

    def test_sklearn(self, measure, cell):
        measure_estimator(measure, cell, KNeighborsClassifier)

    def test_intelex(self, measure, cell):
        if cell.n_train * cell.n_columns > 2e6 and cell.p == np.inf:
            pytest.skip("it has no vector path for this, and takes many seconds")
        measure_estimator(measure, cell, peer("sklearnex.neighbors").KNeighborsClassifier)

    def test_faiss(self, measure, cell):
        faiss = peer("faiss")
        if cell.kind == "tight":
            pytest.skip("float32 gives wrong neighbours here")
        if cell.n_columns <= 2:
            pytest.skip("a scan takes seconds here")
        train, labels, queries, check = problem(cell)
        metrics = {1: faiss.METRIC_L1, 2: faiss.METRIC_L2, np.inf: faiss.METRIC_Linf}

        def run():
            index = faiss.IndexFlat(cell.n_columns, metrics.get(cell.p, faiss.METRIC_Lp))
            index.metric_arg = cell.p
            index.add(train.astype(np.float32))
            return vote(labels[index.search(queries.astype(np.float32), cell.k)[1]])

        measure(run, check=check)

    def test_ckdtree(self, measure, cell):
        if cell.n_train * cell.n_columns > 2e6 and (cell.n_columns > 21 or cell.p <= 2):
            pytest.skip("a k-d tree prunes nothing here, and takes many seconds")
        train, labels, queries, check = problem(cell)

        def run():
            tree = cKDTree(train, leafsize=32, balanced_tree=False, compact_nodes=False)
            indices = tree.query(queries, cell.k, p=cell.p, workers=-1)[1]
            return vote(labels[indices.reshape(len(queries), -1)])

        measure(run, check=check)


def measure_models(measure, cell, *models):
    train, labels, queries, check = problem(cell)
    fitted = [model.fit(train, labels) for model in models]
    measure(
        *(lambda model=model: model.predict(queries) for model in fitted), check=check, target=5
    )


class TestOneRow:
    """k-NN, predicting one row with a fitted model.

    The target is 5×.
    """

    cells = tuple(cell._replace(n_queries=1) for cell in SHAPES)
    quick = cells[:1]

    def test_medfast(self, measure, cell):
        measure_models(measure, cell, medfast.KNNClassifier())

    def test_sklearn(self, measure, cell):
        measure_models(
            measure, cell, *(KNeighborsClassifier(algorithm=a) for a in ("brute", "kd_tree"))
        )
