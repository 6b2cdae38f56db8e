"""Predicting a file.

From CSV to CSV, beside pandas reading the file and writing as many columns.
"""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv
import pytest

import medfast
from bench.data import synthetic


@pytest.fixture(params=[100_000, 5_000_000], ids=["100kx8", "5Mx8"])
def files(request, tmp_path):
    X, y = synthetic(100_000, 8, n_classes=2)
    frame = pd.DataFrame(X.round(2)).add_prefix("x")
    frame["x7"] = np.where(X[:, 7] > 0, "yes", "no")
    source, output = tmp_path / "in.csv", tmp_path / "out.csv"
    table = pa.concat_tables([pa.table(frame)] * (request.param // len(frame)))
    table = table.add_column(0, "id", pa.array(np.arange(len(table))))
    pyarrow.csv.write_csv(table, source, pyarrow.csv.WriteOptions(quoting_style="none"))

    def check(_):
        with output.open("rb") as file:
            assert sum(1 for _ in file) == request.param + 1

    yield frame.assign(y=y)[:5000], source, output, check
    source.unlink()
    output.unlink()


def test_medfast(measure, files):
    training, source, output, check = files
    model = medfast.train(training, model="logistic")
    measure(lambda: model.predict_file(source, output), check=check)


@pytest.mark.target(0.5)
def test_pandas(measure, files):
    _, source, output, check = files
    measure(lambda: pd.read_csv(source).iloc[:, :5].to_csv(output, index=False), check=check)
