"""Reading and inspecting.

`read_table` against `pandas.read_csv` and `read_excel` with calamine, which do not look for titles,
footers, separators or spellings. In the `inspect` cells pandas also counts distinct values, gaps
and equal rows, but looks for no identifiers or leaks.
"""

from functools import partial

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv
import pytest

import medfast
from bench.data import synthetic

CELLS = {
    "100x21": (100, 21, "normal"),
    "100x21-text-and-gaps": (100, 21, "mixed"),
    "1Mx21": (1_000_000, 21, "normal"),
    "500x5000": (500, 5000, "normal"),
    "500x5000-text": (500, 5000, "text"),
    "300kx21-text-and-gaps": (300_000, 21, "mixed"),
    "xlsx-100x21": (100, 21, "mixed"),
    "xlsx-5000x21": (5000, 21, "mixed"),
    "inspect-100x21": (100, 21, "normal"),
    "inspect-1Mx21": (1_000_000, 21, "normal"),
    "inspect-500x5000": (500, 5000, "normal"),
    "inspect-300kx21-text-and-gaps": (300_000, 21, "mixed"),
    "inspect-300kx21-duplicated": (300_000, 21, "duplicated"),
}


@pytest.fixture(params=CELLS)
def table(request, tmp_path):
    """The cell's name, its file, and a check of the frame that comes from it."""
    n_rows, n_columns, kind = CELLS[request.param]
    X, y = synthetic(n_rows, n_columns, kind=kind)
    n_texts = {"mixed": 6, "text": n_columns}.get(kind, 0)
    texts = np.array(["never", "former", "current"])[(X[:, :n_texts] % 3).astype(int)]
    numbers = X[:, n_texts:].round(4)
    if kind == "mixed":
        numbers[:, :6][numbers[:, :6] > 1.5] = np.nan
    frame = pd.DataFrame(dict(enumerate([*texts.T, *numbers.T]))).add_prefix("x").assign(y=y)
    if kind == "mixed":
        frame.insert(0, "patient_id", [f"P{row // 2:07}" for row in range(n_rows)])
    if request.param.startswith("xlsx"):
        frame.to_excel(path := tmp_path / "table.xlsx", index=False)
    else:
        options = pyarrow.csv.WriteOptions(quoting_style="none")
        pyarrow.csv.write_csv(pa.table(frame), path := tmp_path / "table.csv", options)
    yield request.param, path, lambda got: np.testing.assert_array_equal(got["y"], y)
    path.unlink()


def test_medfast(measure, table):
    cell, path, check = table
    if cell.startswith("inspect"):
        measure(lambda: medfast.inspect(path).frame, check=check)
    else:
        measure(lambda: medfast.read_table(path), check=check)


@pytest.mark.target(1)
def test_pandas(measure, table):
    cell, path, check = table
    read = partial(pd.read_excel, engine="calamine") if path.suffix == ".xlsx" else pd.read_csv

    def run():
        frame = read(path)
        if cell.startswith("inspect"):
            frame.nunique(), frame.isna().sum(), frame.duplicated()
        return frame

    measure(run, check=check)
