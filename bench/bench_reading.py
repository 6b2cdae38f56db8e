"""Reading large files.

`read_table` against `pyarrow.csv`, which looks for no titles, footers, codes or spellings and makes
no data frame. Reading may take twice its time.
"""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv
import pytest

import medfast
from bench.data import synthetic

CELLS = {
    "1Mx21": (1_000_000, 21, "normal"),
    "500x5000": (500, 5000, "normal"),
    "300kx21-text-and-gaps": (300_000, 21, "mixed"),
}


@pytest.fixture(params=CELLS)
def table(request, tmp_path):
    """The cell's file, and a check of the table that comes from it."""
    n_rows, n_columns, kind = CELLS[request.param]
    X, y = synthetic(n_rows, n_columns, kind=kind)
    n_texts = 6 if kind == "mixed" else 0
    texts = np.array(["never", "former", "current"])[(X[:, :n_texts] % 3).astype(int)]
    numbers = X[:, n_texts:].round(4)
    if kind == "mixed":
        numbers[:, :6][numbers[:, :6] > 1.5] = np.nan
    frame = pd.DataFrame(dict(enumerate([*texts.T, *numbers.T]))).add_prefix("x").assign(y=y)
    if kind == "mixed":
        frame.insert(0, "patient_id", [f"P{row // 2:07}" for row in range(n_rows)])
    options = pyarrow.csv.WriteOptions(quoting_style="none")
    pyarrow.csv.write_csv(pa.table(frame), path := tmp_path / "table.csv", options)
    yield path, lambda got: np.testing.assert_array_equal(got["y"], y)
    path.unlink()


def test_medfast(measure, table):
    path, check = table
    measure(lambda: medfast.read_table(path), check=check)


@pytest.mark.target(0.5)
def test_pyarrow(measure, table):
    path, check = table
    measure(lambda: pyarrow.csv.read_csv(path), check=check)
