"""One row through a saved model.

`Model.predict` on a data frame, which also warns of values outside the training range, beside
`predict_proba` of a scikit-learn pipeline that imputes, encodes and scales. Both are logistic.
"""

import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

import medfast
from bench.data import synthetic

CELLS = {"21 numbers": (21, 0), "15 numbers and 6 words": (21, 6), "5000 numbers": (5000, 0)}


@pytest.fixture(params=CELLS)
def table(request):
    n_columns, n_texts = CELLS[request.param]
    X, y = synthetic(300, n_columns)
    frame = pd.DataFrame(X).add_prefix("x")
    for name in frame.columns[:n_texts]:
        frame[name] = np.array(["never", "former", "current"])[(frame[name] % 3).astype(int)]
    return frame, y


def check(shares):
    assert shares.shape == (1, 3)
    assert shares.sum() == pytest.approx(1)


def test_medfast(measure, table):
    frame, y = table
    model, row = medfast.train(frame.assign(y=y), model="logistic", folds=2), frame[:1]
    measure(lambda: model.predict(row), check=lambda got: check(got.filter(like="prob").values))


@pytest.mark.target(1)
def test_sklearn(measure, table):
    frame, y = table
    inputs, row = make_pipeline(SimpleImputer(strategy="median"), StandardScaler()), frame[:1]
    if texts := frame.select_dtypes("str").columns.tolist():
        inputs = make_column_transformer((OneHotEncoder(), texts), remainder=inputs)
    pipeline = make_pipeline(inputs, LogisticRegression()).fit(frame, y)
    measure(lambda: pipeline.predict_proba(row), check=check)
