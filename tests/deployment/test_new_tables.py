"""New tables that are not quite like the training table."""

import math

import numpy as np
import pandas as pd
import pytest

import medfast
from medfast import InputError
from medfast.deployment.columns import TrainingColumn
from medfast.deployment.shift import measure_shift

ROWS = np.arange(60)
SITE = pd.DataFrame(
    {
        "crp": np.random.default_rng(0).normal(5 + ROWS % 2).round(2),
        "smoker": ROWS % 3 == 0,
        "sick": np.where(ROWS % 2, "yes", "no"),
    }
)


@pytest.fixture(scope="module")
def model():
    return medfast.train(SITE, model="logistic", folds=2)


def predicted(model, tmp_path, text):
    (tmp_path / "new.csv").write_text(text)
    return model.predict(tmp_path / "new.csv")


def test_without_identifiers_empty_rows_keep_their_places(model, tmp_path):
    result = predicted(model, tmp_path, "crp,smoker\n,\n5,True\n\n,\n6,False\n")
    assert result["warning"].tolist() == ["no values", "", "no values", ""]


def test_a_first_patient_without_numbers_is_no_row_of_units(model, tmp_path):
    result = predicted(model, tmp_path, "mrn,crp,smoker\nA,,False\n2,5,True\n3,6,True\n")
    assert result["mrn"].tolist() == ["A", "2", "3"]


def test_record_numbers_are_written_in_digits(model, tmp_path):
    model.predict_file(SITE[:1].assign(mrn=123456789012.0), tmp_path / "out.csv")
    assert "\n123456789012," in (tmp_path / "out.csv").read_text()


def test_zero_and_one_are_false_and_true(model):
    coded = SITE.astype({"smoker": int})
    np.testing.assert_array_equal(model.predict_proba(coded), model.predict_proba(SITE))


def test_one_value_with_a_unit(model):
    one = SITE[:1].assign(crp=5)
    np.testing.assert_array_equal(
        model.predict_proba(one.assign(crp="5 mg")), model.predict_proba(one)
    )


def test_a_feature_that_is_there_twice_is_refused(model, tmp_path):
    with pytest.raises(InputError, match="more than one column called crp"):
        predicted(model, tmp_path, "crp,crp,smoker\n5,6,True\n")


def test_the_input_is_known_under_a_tilde(model, tmp_path, monkeypatch):
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(tmp_path))
    SITE.to_csv(tmp_path / "site.csv")
    with pytest.raises(InputError, match="overwrite"):
        model.predict_file("~/site.csv", tmp_path / "site.csv")


def test_a_positive_label_that_the_site_does_not_use(model):
    with pytest.raises(InputError, match="does not know: 0, 1"):
        model.validate(SITE.assign(sick=ROWS % 2), positive="yes")


def test_repeated_rows_do_not_narrow_the_intervals():
    site = SITE.assign(crp=SITE["crp"] + ROWS / 1e4, age=ROWS * 37 % 61)
    wider = medfast.train(site, "sick", model="logistic", folds=2, keep="age")
    once, often = (wider.validate(pd.concat([site] * n)).scores.metrics["auc"] for n in (1, 4))
    assert often.high - often.low == pytest.approx(once.high - once.low, rel=0.25)


@pytest.mark.parametrize(("now", "difference"), [(1, 0), (2, math.inf), (0, -math.inf)])
def test_the_shift_of_a_column_that_never_varies(now, difference):
    before = TrainingColumn.of("x", np.ones(20), None)
    assert measure_shift(before, np.full(20, float(now)), 0).difference == difference


@pytest.mark.parametrize("missing", [None, "crp=-9"])
def test_a_frame_of_just_the_numbers_is_read_like_any_other(missing):
    table = SITE.assign(smoker=ROWS % 7)
    model = medfast.train(table, model="logistic", folds=2, missing=missing)
    rows = pd.DataFrame({"crp": [5, np.nan, 99, -9], "smoker": [1, 2, 3, 4]}, index=list("wxyz"))
    pd.testing.assert_frame_equal(model.predict(rows), model.predict(rows.iloc[:, ::-1]))
    with pytest.raises(InputError, match="infinite"):
        model.predict(rows.replace(99, np.inf))
    with pytest.raises(InputError, match="no rows"):
        model.predict(rows[:0])


def test_the_shift_of_a_few_patients_is_withheld():
    shift = measure_shift(TrainingColumn.of("x", ROWS / 1, None), np.array([9, np.nan, 7]), 0)
    assert math.isnan(shift.difference)
    assert "8" not in shift.current
