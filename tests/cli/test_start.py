import subprocess
import sys

import pytest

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
