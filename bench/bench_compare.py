"""A whole study.

Five folds of knn, naive-bayes, tree, mlp and svm, beside logistic and majority. The scikit-learn
script tunes on one inner split of the same rows over grids of the same size, with a process per
core. It is spared the rest of what `compare` does: the checks for leaks, calibration and all
intervals. The 100k cell is run once.
"""

import pandas as pd
import pytest

import medfast
from bench import scripts
from bench.data import ctg, synthetic


@pytest.fixture(params=["ctg", "100k"])
def table(request):
    return ctg() if request.param == "ctg" else synthetic(100_000, 21)


def check(accuracies):
    assert accuracies.pop("majority") < min(accuracies["mlp"], accuracies["knn"]) - 0.05
    assert min(accuracies.values()) > 0.45


@pytest.fixture
def measure_study(measure, benchmark, table):
    def measure_study(run):
        if len(table[1]) < 10_000:
            return measure(run, check=check)
        benchmark.extra_info.update(target=5, peer=True)
        check(benchmark.pedantic(run))

    return measure_study


def test_medfast(measure_study, table):
    frame = pd.DataFrame(table[0]).add_prefix("x").assign(label=table[1])

    def run():
        study = medfast.compare(frame, "label", models=scripts.MODELS)
        assert not study.unfinished
        return study.to_frame()["accuracy"].to_dict()

    measure_study(run)


@pytest.mark.target(5)
def test_sklearn(measure_study, table):
    measure_study(lambda: scripts.accuracies(*table))
