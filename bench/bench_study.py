"""The default study, against release 0.1.0.

Every model in five folds, as a Python call on a data frame and as a command with its report.
`MEDFAST_RELEASED` names the Python of an environment with that release (commit 13a077b). The
target for the calls is 3× in geometric mean.
"""

import json
import os
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

from bench.data import paper_file, synthetic

TABLES = {
    "heart": lambda: pd.read_csv(paper_file("heart.csv")),
    "ctg": lambda: pd.read_csv(paper_file("fetal_health.csv")),
    "20kx30": lambda: labelled(20_000),
    "100kx30": lambda: labelled(100_000),
}
CELLS = [f"{table} {way}" for way in ("call", "command") for table in TABLES]
# Answers each line on its input with a study, so that a call is timed without its imports.
SERVER = """import sys, medfast, pandas
table = pandas.read_csv("table.csv")
medfast.compare(table[:: len(table) // 200])
print(flush=True)
for _ in sys.stdin:
    study = medfast.compare(table)
    print(len(study.models), study.best_scores.metrics["auc"].value, flush=True)"""


def labelled(n_rows):
    X, y = synthetic(n_rows, 30)
    return pd.DataFrame(X).add_prefix("x").assign(label=y)


def check(answer):
    n_models, auc = answer
    assert n_models >= 14
    assert auc > 0.8


@pytest.fixture(params=CELLS)
def measure_study(request, measure, tmp_path):
    table, way = request.param.split()
    TABLES[table]().to_csv(tmp_path / "table.csv", index=False)

    def as_command(python):
        command = [
            python,
            "-m",
            "medfast",
            "compare",
            "table.csv",
            "--json",
            "--report",
            "out.html",
        ]
        found = json.loads(subprocess.check_output(command, cwd=tmp_path))
        n_models = sum("metrics" in model for model in found["models"].values())
        return n_models, found["best_metrics"]["auc"]["value"]

    def as_call(server):
        print(file=server.stdin, flush=True)
        return map(float, server.stdout.readline().split())

    def measure_study(python):
        if way == "command":
            return measure(lambda: as_command(python), check=check)
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        with subprocess.Popen([python, "-c", SERVER], cwd=tmp_path, **pipes) as server:
            server.stdout.readline()
            measure(lambda: as_call(server), check=check)

    return measure_study


def test_medfast(measure_study):
    measure_study(sys.executable)


def test_released(measure_study):
    if "MEDFAST_RELEASED" not in os.environ:
        pytest.skip("MEDFAST_RELEASED does not name a Python with release 0.1.0")
    measure_study(Path(os.environ["MEDFAST_RELEASED"]).absolute())
