"""What several features' files need besides their tables."""

import ctypes
import os
import re
import sys
from pathlib import Path

import numpy as np
import pytest


def peer(module):
    """The run's last lines list what was skipped with a reason that begins with "needs"."""
    return pytest.importorskip(module, reason=f"needs {module.partition('.')[0]}")


def path_in(variable):
    if variable not in os.environ:
        pytest.skip(f"needs {variable}")
    return Path(os.environ[variable]).absolute()


def predict_singly(predict, X):
    return np.concatenate([predict(X[row : row + 1]) for row in range(200)])


def peak_megabytes(run):
    """How far a call makes the process grow, as Linux counts it."""

    def high_water_mark():
        return int(re.search(r"VmHWM:\s+(\d+)", Path("/proc/self/status").read_text())[1]) / 1024

    if sys.platform != "linux":
        return None
    ctypes.CDLL(None).malloc_trim(0)  # or the call would reuse freed memory unseen
    Path("/proc/self/clear_refs").write_text("5")  # lowers the mark to the present size
    before = high_water_mark()
    run()
    return high_water_mark() - before
