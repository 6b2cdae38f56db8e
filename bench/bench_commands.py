import subprocess
import sys

import numpy as np
import pyarrow as pa
import pyarrow.csv
import pytest
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

import medfast
from bench import scripts
from bench.data import ctg, labelled, synthetic

COMPARE = f"compare ctg.csv --models {','.join(scripts.MODELS)}"
# medfast's arguments, the script's, and a word that both must print.
COMMANDS = {
    "help": ("--help", None, "compare"),
    "inspect ctg": ("inspect ctg.csv", "inspect ctg.csv", "rows"),
    "inspect 1Mx21": ("inspect 1M.csv", "inspect 1M.csv", "rows"),
    "inspect 500x5000": ("inspect wide.csv", "inspect wide.csv", "rows"),
    "compare ctg with report": (f"{COMPARE} --report r.html", "report ctg.csv r.html", "accuracy"),
    "train ctg": ("train ctg.csv --model mlp -o out", "train ctg.csv out", "accuracy"),
    "train 100kx21": ("train 100k.csv --model mlp -o out", "train 100k.csv out", "accuracy"),
    "predict 100x21": ("predict model 100.csv", "predict pipeline 100.csv", "prediction"),
    "predict 1Mx21": ("predict model 1M.csv", "predict pipeline 1M.csv", "prediction"),
    "predict 100kx21 --explain": ("predict additive 100k.csv --explain", None, "contribution"),
    "validate 100x21": ("validate model 100.csv", "validate pipeline 100.csv", "accuracy"),
    "validate 1Mx21": ("validate model 1M.csv", "validate pipeline 1M.csv", "accuracy"),
    "show": ("show additive", None, "x1"),
}
MEDFAST, SCRIPT = [sys.executable, "-m", "medfast"], [sys.executable, scripts.__file__]
MODELS = {
    "model": [*MEDFAST, "train", "5k.csv", "--model", "mlp", "-o"],
    "additive": [*MEDFAST, "train", "5k.csv", "--model", "additive", "-o"],
    "pipeline": [*SCRIPT, "train", "5k.csv"],
}
# A child's peak starts at its parent's, so the command is started by a small process.
LAUNCHER = """import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True, stdout=open("stdout", "w"))
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"""
BYTES_PER_UNIT = 1 if sys.platform == "darwin" else 1024


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder, (X, y) = tmp_path_factory.mktemp("commands"), synthetic(1_000_000, 21)
    tables = {"ctg": ctg(), "wide": synthetic(500, 5000), "1M": (X, y)}
    tables |= {"100k": (X[:100_000], y[:100_000]), "5k": (X[-5000:], y[-5000:])}
    for name, (rows, labels) in (tables | {"100": (X[:100], y[:100])}).items():
        pyarrow.csv.write_csv(pa.table(labelled(rows.round(3), labels)), folder / f"{name}.csv")
    yield folder
    for path in folder.iterdir():
        path.unlink()


def measure_process(measure, folder, command, word):
    for name in set(command) & set(MODELS):
        if not (folder / name).exists():
            subprocess.run([*MODELS[name], name], cwd=folder, check=True)
    peaks = []

    def run():
        (folder / "out").unlink(missing_ok=True)
        launch = [sys.executable, "-S", "-c", LAUNCHER, *command]
        peaks.append(int(subprocess.check_output(launch, cwd=folder)) * BYTES_PER_UNIT / 2**20)

    def check(_):
        assert word in (folder / "stdout").read_text()

    measure(run, check=check, target=1, memory=lambda _: peaks[-1])


class TestCommands:
    """The commands, as whole processes.

    Each must not be slower than a script on pandas, scikit-learn and joblib (bench/scripts.py),
    which does less: it has no audit, intervals, calibration or range warnings. `compare` has seven
    models, and `train` the MLP. Peak memory is that of the largest process, so it leaves out the
    script's workers. On a small table most of either time goes on imports.
    """

    cells, quick = COMMANDS, ("help", "predict 100x21")

    def test_medfast(self, measure, cell, folder):
        arguments, _, word = COMMANDS[cell]
        measure_process(measure, folder, [*MEDFAST, *arguments.split()], word)

    def test_script(self, measure, cell, folder):
        _, arguments, word = COMMANDS[cell]
        if arguments is None:
            pytest.skip("the script has no such command")
        measure_process(measure, folder, [*SCRIPT, *arguments.split()], word)


ROWS = {"21 numbers": (21, 0), "15 numbers and 6 words": (21, 6), "5000 numbers": (5000, 0)}


def patients(cell):
    n_columns, n_texts = ROWS[cell]
    frame = labelled(*synthetic(300, n_columns))
    for name in frame.columns[:n_texts]:
        frame[name] = np.array(["never", "former", "current"])[(frame[name] % 3).astype(int)]
    return frame.drop(columns="y"), frame["y"]


def check_row(probabilities):
    assert probabilities.shape == (1, 3)
    assert probabilities.sum() == pytest.approx(1)


class TestOneRow:
    """One row through a saved model.

    `Model.predict` on a data frame, which also warns of values outside the training range, must not
    be slower than `predict_proba` of a scikit-learn pipeline that imputes, encodes and scales. Both
    are logistic.
    """

    cells, quick = ROWS, ("21 numbers",)

    def test_medfast(self, measure, cell):
        frame, y = patients(cell)
        model, row = medfast.train(frame.assign(y=y), model="logistic", folds=2), frame[:1]
        measure(lambda: model.predict(row), check=lambda p: check_row(p.filter(like="prob").values))

    def test_sklearn(self, measure, cell):
        frame, y = patients(cell)
        inputs, row = make_pipeline(SimpleImputer(strategy="median"), StandardScaler()), frame[:1]
        if texts := frame.select_dtypes(exclude="number").columns.tolist():
            inputs = make_column_transformer((OneHotEncoder(), texts), remainder=inputs)
        pipeline = make_pipeline(inputs, LogisticRegression()).fit(frame, y)
        measure(lambda: pipeline.predict_proba(row), check=check_row, target=1)
