import subprocess
import sys

import pytest

import medfast
from tests.deployment.patients import patients

INTERRUPTED = """import runpy, sys

class Interrupter:
    def find_spec(self, name, *_):
        if name == "{module}":
            raise KeyboardInterrupt

sys.meta_path.insert(0, Interrupter())
runpy.run_module("medfast", run_name="__main__")"""


@pytest.mark.parametrize("module", ["typer", "pandas"])
def test_ctrl_c_during_an_import_prints_no_traceback(module):
    command = [sys.executable, "-c", INTERRUPTED.format(module=module), "compare"]
    run = subprocess.run(command, capture_output=True, text=True)
    assert (run.returncode, "Traceback" in run.stderr) == (130, False)


@pytest.mark.parametrize("model", ["additive", "points", "blend"])
def test_predicting_with_arrays_does_not_import_scikit_learn(model, tmp_path):
    patients(60).to_csv(tmp_path / "rows.csv", index=False)
    medfast.train(patients(60), model=model, folds=2, output=tmp_path / "model")
    command = [sys.executable, "-X", "importtime", "-m", "medfast", "predict", "model", "rows.csv"]
    run = subprocess.run(command, capture_output=True, text=True, cwd=tmp_path, check=True)
    assert "pyarrow" in run.stderr
    assert "sklearn" not in run.stderr
