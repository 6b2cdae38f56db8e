"""New tables that are not quite like the training table."""

import math

import numpy as np
import pandas as pd
import pyreadstat
import pytest

import medfast
from medfast import InputError
from medfast.data.codebook import Codebook
from medfast.data.training_columns import TrainingColumn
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
    assert measure_shift(before, np.full(20, float(now)), 0, Codebook()).difference == difference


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
    shift = measure_shift(
        TrainingColumn.of("x", ROWS / 1, None), np.array([9, np.nan, 7]), 0, Codebook()
    )
    assert math.isnan(shift.difference)
    assert "8" not in shift.current


@pytest.mark.parametrize(
    ("rows", "n_rows"),
    [
        ("-,-,-\nB,5,True\nC,6,True\n", 3),
        ("A,5,True\nB,6,True\n,,\n", 3),
        ("A,5,True\nB,6,True\nSD,7,\n", 3),
        ("1,5,True\n2,6,True\n,,True\n\n", 3),
        (",,\n", 1),
        (",mg/L,\nA,5,True\nB,6,True\n,,\nMean,5.5,\nSD,0.7,\n", 2),
    ],
)
def test_every_patient_gives_one_row(model, tmp_path, rows, n_rows):
    assert len(predicted(model, tmp_path, "name,crp,smoker\n" + rows)) == n_rows


def trained(**columns):
    table = pd.DataFrame({name: np.resize(cells, 60) for name, cells in columns.items()})
    return medfast.train(table.assign(sick=SITE["sick"]), model="logistic", folds=2)


def test_blanks_are_named_and_too_many_give_no_prediction():
    whole = {"a": SITE["crp"], "b": ROWS % 7, "c": ROWS % 5}
    new = pd.DataFrame({"a": [5, 5, 5], "b": [1, None, None], "c": [1, 1, None]})
    result = trained(**whole).predict(new)
    assert result["warning"].tolist()[:2] == ["", "filled in: b"]
    assert result["warning"][2] == "no prediction, too few values; blank: b, c"
    assert result.iloc[:, :3].isna().sum().tolist() == [1, 1, 1]
    gappy = {name: np.where(ROWS, whole[name], np.nan) for name in "bc"}
    assert trained(**whole | gappy).predict(new)["warning"][2] == "filled in: b, c"


def test_names_that_are_numbers(tmp_path):
    model = trained(**{"400": SITE["crp"], "410": ROWS % 7})
    expected = model.predict(pd.DataFrame({"400": [5.5], "410": [2]}))
    for text in ("400,410\n5.5,2\n", "410,400\n2,5.5\n", "5.5,2\n", "5.5,2,no\n"):
        pd.testing.assert_frame_equal(predicted(model, tmp_path, text), expected)


@pytest.mark.parametrize(("name", "spelling"), [("weight", "{} kg"), ("weight_kg", "{}")])
def test_another_unit_is_an_error(name, spelling):
    model = trained(**{name: [spelling.format(50 + row * 7 % 41) for row in ROWS]})
    assert model.predict(pd.DataFrame({name: ["70 KG", "70"]}))["probability_yes"].nunique() == 1
    with pytest.raises(InputError, match=r'"kg" in training.*row 2 \("110 lb"\)'):
        model.predict(pd.DataFrame({name: ["70", "110 lb"]}))


@pytest.mark.parametrize(
    ("before", "convert", "guess"),
    [
        (30 + ROWS * 7 % 41, lambda values: values / 100, "to a fraction"),
        (150 + ROWS * 7 % 41 * 3, lambda values: values / 38.67, "to mmol/L of cholesterol"),
        (36 + ROWS * 7 % 41 / 10, lambda values: values * 1.8 + 32, "to °F from °C"),
    ],
)
def test_a_column_in_another_unit(tmp_path, before, convert, guess):
    model = trained(level=before)
    new = pd.DataFrame({"level": convert(before), "sick": SITE["sick"]})
    with pytest.raises(InputError, match=f"level.*{guess}.*--extrapolate"):
        model.predict_file(new, tmp_path / "out.csv")
    assert not list(tmp_path.iterdir())
    assert len(model.predict(new, extrapolate=True)) == 60
    result = model.validate(new)
    assert guess in repr(result)
    assert guess in result.to_html().partition('id="conclusion"')[2].partition("</section>")[0]


def test_a_far_out_code_stays_with_the_model():
    model = trained(age=[999, *(20 + ROWS * 7 % 41)])
    assert model.predict(pd.DataFrame({"age": [999]}))["warning"][0] == "no values"


def test_an_unknown_label_is_never_made_negative(model):
    site = SITE.assign(sick=np.where(ROWS < 10, "pending", SITE["sick"]))
    with pytest.raises(InputError, match=r"does not know: pending.*--missing sick=pending"):
        model.validate(site, positive="yes")
    assert np.bincount(model.validate(site, missing="sick=pending").labels).tolist() == [25, 25]
    assert np.bincount(model.validate(site, negative="pending").labels).tolist() == [35, 25]


def test_codes_in_a_csv_file_get_the_labels_of_training(tmp_path):
    coded = SITE.assign(smoker=ROWS % 3 + 1.0, sick=ROWS % 2 * 1.0)
    labels = {"smoker": {1: "never", 2: "former", 3: "current"}, "sick": {0: "No", 1: "Yes"}}
    path = tmp_path / "table.sav"
    pyreadstat.write_sav(coded, path, column_labels={"crp": "CRP"}, variable_value_labels=labels)
    medfast.train(path, model="logistic", folds=2, positive=1, output=tmp_path / "model")
    model = medfast.load(tmp_path / "model")
    assert (model.pipeline.schema.features[0].notation.label, model.positive) == ("CRP", "Yes")
    assert model.validate(coded).scores.metrics == model.validate(path).scores.metrics
    by_codes = medfast.train(coded, model="logistic", folds=2)
    assert by_codes.validate(coded).scores.metrics == by_codes.validate(path).scores.metrics
