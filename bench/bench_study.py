import json
import subprocess
import sys

import medfast
from bench import scripts
from bench.data import ctg, labelled, paper_table, synthetic
from bench.support import path_in

TABLES = {
    "heart": lambda: paper_table("heart.csv"),
    "ctg": lambda: paper_table("fetal_health.csv"),
    "20kx30": lambda: labelled(*synthetic(20_000, 30)),
    "100kx30": lambda: labelled(*synthetic(100_000, 30)),
}
# Answers each line on its input with a study, so that a call is timed without its imports.
SERVER = """import sys, medfast, pandas
table = pandas.read_csv("table.csv")
medfast.compare(table[:: len(table) // 200])
print(flush=True)
for _ in sys.stdin:
    study = medfast.compare(table)
    print(len(study.models), study.best_scores.metrics["auc"].value, flush=True)"""


def measure_study(measure, cell, run):
    def check(answer):
        n_models, auc = answer
        assert n_models >= 14
        assert auc > 0.8

    measure(run, check=check, rounds=3 if cell in ("heart", "ctg") else None)


def measure_call(measure, cell, folder, python):
    TABLES[cell]().to_csv(folder / "table.csv", index=False)
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([python, "-c", SERVER], cwd=folder, **pipes) as server:

        def run():
            print(file=server.stdin, flush=True)
            return map(float, server.stdout.readline().split())

        server.stdout.readline()
        measure_study(measure, cell, run)


class TestCall:
    """The default study as a call, against release 0.1.0.

    Every model in five folds, on a data frame. `MEDFAST_RELEASED` names the Python of an
    environment with that release (commit 13a077b). The geometric mean should reach 3×.
    """

    cells, quick = TABLES, ("heart",)

    def test_medfast(self, measure, cell, tmp_path):
        measure_call(measure, cell, tmp_path, sys.executable)

    def test_released(self, measure, cell, tmp_path):
        measure_call(measure, cell, tmp_path, path_in("MEDFAST_RELEASED"))


def measure_command(measure, cell, folder, python):
    TABLES[cell]().to_csv(folder / "table.csv", index=False)
    command = [python, "-m", "medfast", "compare", "table.csv", "--json", "--report", "out.html"]

    def run():
        found = json.loads(subprocess.check_output(command, cwd=folder))
        n_models = sum("metrics" in model for model in found["models"].values())
        return n_models, found["best_metrics"]["auc"]["value"]

    measure_study(measure, cell, run)


class TestCommand:
    """The default study as a command with its report, against release 0.1.0."""

    cells, quick = TABLES, ("heart",)

    def test_medfast(self, measure, cell, tmp_path):
        measure_command(measure, cell, tmp_path, sys.executable)

    def test_released(self, measure, cell, tmp_path):
        measure_command(measure, cell, tmp_path, path_in("MEDFAST_RELEASED"))


def check_accuracies(accuracies):
    assert accuracies.pop("majority") < min(accuracies["mlp"], accuracies["knn"]) - 0.05
    assert min(accuracies.values()) > 0.45


class TestScript:
    """A study of seven models, against a scikit-learn script.

    Five folds of knn, naive-bayes, tree, mlp and svm, beside logistic and majority. The script
    tunes on one inner split of the same rows over grids of the same size, with a process per core.
    It is spared the rest of what `compare` does: the audit, calibration and all intervals. The
    target is 5×.
    """

    cells = ("ctg",)

    def test_medfast(self, measure, cell):
        frame = labelled(*ctg())

        def run():
            study = medfast.compare(frame, "y", models=scripts.MODELS)
            assert not study.unfinished
            return study.to_frame()["accuracy"].to_dict()

        measure(run, check=check_accuracies)

    def test_sklearn(self, measure, cell):
        X, y = ctg()
        measure(lambda: scripts.accuracies(X, y), check=check_accuracies, target=5)
