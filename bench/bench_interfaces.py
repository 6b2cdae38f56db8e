import ctypes
import subprocess
from functools import partial
from pathlib import Path

import numpy as np
import pytest
from sklearn.metrics import adjusted_rand_score

import medfast
from bench import bench_shapes
from bench.data import synthetic
from bench.support import peak_megabytes

N_QUERIES = 1000
SHARED = (
    "logistic",
    "additive",
    "points",
    "forest",
    "boosting",
    "tree",
    "knn",
    "bayes",
    "mlp",
    "svm",
)
MODELS = {name: bench_shapes.FAMILIES[name].ours for name in SHARED} | {
    "cox": medfast.CoxModel,
    "hmm": partial(medfast.GaussianHMM, 3, n_iter=10, tol=-np.inf, random_state=0),
}
CELLS = {
    f"{family}, {n_rows // 1000}k rows": (family, n_rows)
    for family in MODELS
    for n_rows in (2_000, 20_000 if family == "svm" else 200_000)
}


def problem(cell):
    family, n_rows = CELLS[cell]
    X, y = synthetic(n_rows, 21, 2 if family in ("points", "cox") else 3)
    if family == "hmm":
        X[:, :3] += 4 * np.eye(3)[y]  # so that states can be told apart without labels

    def check(predictions):
        # States are classes only up to their names. Guessing scores 0.
        assert adjusted_rand_score(y[:N_QUERIES], predictions) > 0.02

    return family, X, y.astype(np.int32), check


def measure_python(measure, cell, memory=None, **options):
    family, X, y, check = problem(cell)
    # For Cox, the rows of class 1 are events, and follow-up ends in the order of the rows.
    others = {"hmm": [np.full(len(X) // 100, 100)], "cox": [np.arange(1.0, len(X) + 1), y]}

    def run():
        found = MODELS[family](**options).fit(X, *others.get(family, [y])).predict(X[:N_QUERIES])
        return found > np.median(found) if family == "cox" else found

    measure(run, check=check, target=None, memory=memory)


def measure_lowered(measure, cell, isa):
    if medfast.info()["isa"] != isa:
        pytest.skip(f"this processor has no {isa}")
    measure_python(measure, cell)


@pytest.fixture(scope="module")
def native():
    source = Path(__file__).parent / "native"
    build = source.parents[1] / "build" / "bench"
    subprocess.run(["cmake", "-S", source, "-B", build, "-DCMAKE_BUILD_TYPE=Release"], check=True)
    subprocess.run(["cmake", "--build", build, "--parallel", "4"], check=True)
    return ctypes.CDLL(build / "native.so")


class TestInterfaces:
    """Interfaces, instruction sets and memory.

    Each model, set as under "Other shapes", fits rows of 21 columns and predicts 1,000 of them.
    `medfast` is the Python call, with the peak growth of the process. `cpp` is the same job through
    the C++ headers, and the next columns are the Python call under a limit.
    """

    cells = CELLS

    def test_medfast(self, measure, cell):
        measure_python(measure, cell, memory=peak_megabytes)

    def test_cpp(self, measure, cell, native):
        family, X, y, check = problem(cell)

        def run():
            scores = np.zeros((N_QUERIES, y.max() + 1))
            arrays = X.ctypes, y.ctypes, *X.shape, scores.ctypes, *scores.shape
            native.fit_and_predict(family.encode(), *arrays)
            return scores.argmax(axis=1)

        measure(run, check=check, target=None)

    def test_one_thread(self, measure, cell):
        measure_python(measure, cell, n_threads=1)

    def test_avx2(self, measure, cell):
        measure_lowered(measure, cell, "avx2")

    def test_baseline(self, measure, cell):
        measure_lowered(measure, cell, "baseline")
