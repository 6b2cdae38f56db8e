"""Interfaces, instruction sets and memory.

Each family fits rows of 21 columns and predicts 1,000 of them. `medfast` is the Python call, `cpp`
the same job through the C++ headers, and the next columns the Python call under a limit. The peer
is scikit-learn, or hmmlearn, with its defaults and no limit. Megabytes are the peak growth of the
process.
"""

import ctypes
import subprocess
from functools import partial
from pathlib import Path

import numpy as np
import pytest
from hmmlearn import hmm
from sklearn.metrics import adjusted_rand_score

from bench import bench_shapes, data

CHAIN = {"n_components": 3, "n_iter": 10, "tol": -np.inf, "random_state": 0}
FAMILIES = {
    name: bench_shapes.FAMILIES[name][:2] for name in ("knn", "bayes", "tree", "mlp", "svm")
}
FAMILIES["hmm"] = (
    bench_shapes.ours("GaussianHMM", **CHAIN),
    partial(hmm.GaussianHMM, implementation="scaling", **CHAIN),
)
CELLS = {
    f"{family}, {n_rows // 1000}k rows": (family, n_rows)
    for family in FAMILIES
    for n_rows in (2_000, 20_000, 200_000)
    if family != "svm" or n_rows < 200_000
}
N_QUERIES = 1000

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
cells = pytest.mark.parametrize("cell", CELLS)


def problem(cell):
    family, n_rows = CELLS[cell]
    X, y = data.synthetic(n_rows, 21)
    if family == "hmm":
        X[:, :3] += 4 * np.eye(3)[y]  # so that states can be told apart without labels

    def check(predictions):
        # States are classes only up to their names. Guessing scores 0.
        assert adjusted_rand_score(y[:N_QUERIES], predictions) > 0.05

    return family, X, y.astype(np.int32), check


def measure_python(measure, cell, *, peer=False, memory=False, **more):
    family, X, y, check = problem(cell)
    ours, theirs = FAMILIES[family]
    model = partial(theirs if peer else ours, **more)
    labels_or_lengths = np.full(len(X) // 100, 100) if family == "hmm" else y
    measure(
        lambda: model().fit(X, labels_or_lengths).predict(X[:N_QUERIES]), check=check, memory=memory
    )


@pytest.fixture(scope="module")
def native():
    source = Path(__file__).parent / "native"
    build = source.parents[1] / "build" / "bench"
    subprocess.run(["cmake", "-S", source, "-B", build, "-DCMAKE_BUILD_TYPE=Release"], check=True)
    subprocess.run(["cmake", "--build", build, "--parallel", "4"], check=True)
    return ctypes.CDLL(build / "native.so")


@cells
def test_medfast(measure, cell):
    measure_python(measure, cell, memory=True)


@cells
@pytest.mark.context
def test_cpp(measure, cell, native):
    family, X, y, check = problem(cell)

    def run():
        scores = np.zeros((N_QUERIES, 3))
        native.fit_and_predict(
            family.encode(), X.ctypes, y.ctypes, *X.shape, N_QUERIES, scores.ctypes
        )
        return scores.argmax(axis=1)

    measure(run, check=check)


@cells
@pytest.mark.context
def test_one_thread(measure, cell):
    measure_python(measure, cell, n_threads=1)


@cells
@pytest.mark.context
@pytest.mark.usefixtures("avx2")
def test_avx2(measure, cell):
    measure_python(measure, cell)


@cells
@pytest.mark.context
@pytest.mark.usefixtures("baseline")
def test_baseline(measure, cell):
    measure_python(measure, cell)


@cells
@pytest.mark.target(1)
def test_peer(measure, cell):
    measure_python(measure, cell, peer=True, memory=True)
