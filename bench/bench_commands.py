"""The commands, as whole processes.

Each is beside a script on pandas, scikit-learn and joblib (bench/scripts.py), which does less: it
has no intervals, calibration or range warnings. `compare` has the five models of a whole study,
and `train` the MLP. Peak memory is that of the largest process, so it leaves out the script's
workers. On a small table most of either time goes on importing scikit-learn and pandas. Cells
of several seconds are run once.
"""

import subprocess
import sys

import pandas as pd
import pyarrow as pa
import pyarrow.csv
import pytest

from bench import scripts
from bench.data import ctg, synthetic

COMPARE = f"compare ctg.csv --models {','.join(scripts.MODELS)}"
# medfast's arguments, the script's, and a word that both must print.
CELLS = {
    "help": ("--help", None, "compare"),
    "info": ("info", None, "threads"),
    "inspect ctg": ("inspect ctg.csv", "inspect ctg.csv", "rows"),
    "inspect 1Mx21": ("inspect 1M.csv", "inspect 1M.csv", "rows"),
    "inspect 500x5000": ("inspect wide.csv", "inspect wide.csv", "rows"),
    "compare ctg": (COMPARE, "compare ctg.csv", "accuracy"),
    "compare ctg with report": (f"{COMPARE} --report out", "report ctg.csv out", "accuracy"),
    "compare bundled with all 16 models": ("compare", None, "accuracy"),
    "train ctg": ("train ctg.csv --model mlp -o out", "train ctg.csv out", "accuracy"),
    "train 100kx21": ("train 100k.csv --model mlp -o out", "train 100k.csv out", "accuracy"),
    "predict 100x21": ("predict model 100.csv", "predict pipeline 100.csv", "prediction"),
    "predict 1Mx21": ("predict model 1M.csv", "predict pipeline 1M.csv", "prediction"),
    "validate 100x21": ("validate model 100.csv", "validate pipeline 100.csv", "accuracy"),
    "validate 1Mx21": ("validate model 1M.csv", "validate pipeline 1M.csv", "accuracy"),
    "reproduce ctg": ("reproduce ctg", None, "reproduced"),
}
QUICK = ("help", "info", "inspect ctg", "predict 100x21", "validate 100x21")
MEDFAST, SCRIPT = [sys.executable, "-m", "medfast"], [sys.executable, scripts.__file__]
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
        frame = pd.DataFrame(rows.round(3)).add_prefix("x").assign(y=labels)
        pyarrow.csv.write_csv(pa.table(frame), folder / f"{name}.csv")
    yield folder
    for path in folder.iterdir():
        path.unlink()


@pytest.fixture
def measure_process(benchmark, folder, cell):
    def measure_process(program, arguments, training):
        command = [*program, *arguments.split()]
        if (model := training.split()[-1]) in command and not (folder / model).exists():
            subprocess.run([*program, *training.split()], cwd=folder, check=True)

        def run():
            launch = [sys.executable, "-S", "-c", LAUNCHER, *command]
            peak = int(subprocess.check_output(launch, cwd=folder)) * BYTES_PER_UNIT
            benchmark.extra_info["peak_mb"] = round(peak / 2**20)

        benchmark.extra_info.update(target=1, peer=True)
        benchmark.pedantic(run, rounds=5 if cell in QUICK else 1)
        assert CELLS[cell][2] in (folder / "stdout").read_text()

    return measure_process


@pytest.mark.parametrize("cell", CELLS)
def test_medfast(measure_process, cell):
    measure_process(MEDFAST, CELLS[cell][0], "train 5k.csv --model mlp -o model")


@pytest.mark.parametrize("cell", [cell for cell, (_, script, _) in CELLS.items() if script])
def test_script(measure_process, cell):
    measure_process(SCRIPT, CELLS[cell][1], "train 5k.csv pipeline")
