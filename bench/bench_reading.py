import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv
import pytest

import medfast
from bench.data import labelled, synthetic

SHAPES = {"1Mx21": (1_000_000, 21), "500x5000": (500, 5000), "300kx21 mixed": (300_000, 21)}


@pytest.fixture
def table(cell, tmp_path):
    """The cell's file, and a check of the table that comes from it."""
    X, y = synthetic(*SHAPES[cell])
    frame = labelled(X.round(4), y)
    if "mixed" in cell:
        words = pd.DataFrame(np.array(["never", "former", "current"])[(X[:, :6] % 3).astype(int)])
        frame[frame.columns[:6]] = words
        frame[frame.columns[6:12]] = np.where(X[:, 6:12] > 1.5, np.nan, X[:, 6:12].round(4))
        frame.insert(0, "patient_id", [f"P{row // 2:07}" for row in range(len(X))])
    options = pyarrow.csv.WriteOptions(quoting_style="none")
    pyarrow.csv.write_csv(pa.table(frame), path := tmp_path / "table.csv", options)
    yield path, lambda got: np.testing.assert_array_equal(got["y"], y)
    path.unlink()


class TestReading:
    """Reading large files.

    `read_table` against `pyarrow.csv`, which looks for no titles, footers, codes or spellings and
    makes no data frame. Reading may take twice its time. The mixed table has text and gaps.
    """

    cells, quick = SHAPES, ("300kx21 mixed",)

    def test_medfast(self, measure, cell, table):
        path, check = table
        measure(lambda: medfast.read_table(path), check=check)

    def test_pyarrow(self, measure, cell, table):
        path, check = table
        measure(lambda: pyarrow.csv.read_csv(path), check=check, target=0.5)
