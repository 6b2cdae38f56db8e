"""A trained model in other people's code."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.calibration import CalibratedClassifierCV
from sklearn.frozen import FrozenEstimator
from sklearn.inspection import permutation_importance
from sklearn.metrics import get_scorer, roc_auc_score
from sklearn.model_selection import cross_val_score

import medfast
from tests.deployment.patients import patients
from tests.study.tables import table


@pytest.mark.parametrize(
    "labels", [[0, 1], [10, 2], [False, True], [0.0, 1.0], [0.5, 1.5], ["0", "1"], ["no", "yes"]]
)
def test_predictions_have_the_labels_own_type(labels, tmp_path):
    frame = table(separation=3)
    frame["label"] = np.array(labels)[frame.label]
    medfast.train(frame, model="logistic", output=tmp_path / "model")
    model = medfast.load(tmp_path / "model")
    assert (model.predict(frame).prediction == frame.label).mean() > 0.85
    assert (model.as_estimator().predict(frame) == frame.label).mean() > 0.85
    assert model.as_estimator().classes_.tolist() == sorted(labels)


def test_labels_from_a_file_merged_labels_and_a_row_with_no_prediction(tmp_path):
    frame = table(n_classes=3)
    frame.to_csv(tmp_path / "table.csv", index=False)
    rows = frame.iloc[:2].copy()
    rows.iloc[0] = np.nan
    predicted = medfast.train(tmp_path / "table.csv", model="logistic").predict(rows).prediction
    assert (predicted.dtype, predicted.isna().tolist()) == ("Int64", [True, False])
    merged = medfast.train(frame, model="logistic", positive=[1, 2])
    assert set(merged.predict(frame).prediction) == {"0", "1+2"}


def test_a_dictionary_records_and_columns_predict_as_a_frame_does(model):
    frame = patients(14)
    expected = model.predict_proba(frame)
    assert_allclose(model.predict_proba(frame.to_dict("records")), expected)
    assert_allclose(model.predict_proba(frame.to_dict("list")), expected)
    for row in (0, 1):
        for one in (frame.iloc[row], frame.iloc[row].to_dict()):
            assert_allclose(model.predict_proba(one), expected[[row]])
    with pytest.raises(medfast.InputError, match="lacks columns"):
        model.predict({"age": 50})
    with pytest.raises(medfast.InputError, match="not a table"):
        model.predict({"age": [50], "marker": [1, 2]})


def test_an_estimator_serves_scikit_learn_s_tools():
    frame = table(300)
    y, X = frame.pop("label").to_numpy(), frame.to_numpy()
    model = medfast.train(X, y, model="logistic", select=2, threshold=0.2)
    estimator = model.as_estimator()
    risk = model.predict_proba(X)[:, 1]
    assert_array_equal(estimator.predict(X), risk >= 0.2)
    assert get_scorer("roc_auc")(estimator, X, y) == roc_auc_score(y, risk)
    assert permutation_importance(estimator, X, y, n_repeats=1).importances_mean.argmax() == 0
    assert CalibratedClassifierCV(FrozenEstimator(estimator)).fit(X, y).score(X, y) > 0.75
    with pytest.raises(TypeError, match="already fitted"):
        cross_val_score(estimator, X, y, error_score="raise")
    with pytest.raises(medfast.InputError, match="X has 3 columns"):
        estimator.predict(X[:, :3])
    with pytest.raises(medfast.InputError, match="missing in 1 row"):
        estimator.predict(pd.DataFrame(np.nan, [0], frame.columns))
