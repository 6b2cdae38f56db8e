"""Training, predicting and validating, in Python and as commands."""

import io
import json

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal
from sklearn.metrics import brier_score_loss, roc_auc_score
from typer.testing import CliRunner

import medfast
from medfast import InputError
from medfast.cli import app
from medfast.deployment import prediction
from medfast.tables.formats import delimited
from tests.deployment.patients import patients
from tests.pipeline.fits import dataset, fit


def run(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)


@pytest.mark.parametrize(("name", "select"), [("logistic", None), ("forest", 2), ("tree", 2)])
def test_a_model_is_the_pipeline_that_was_fitted(name, select):
    frame = patients(60)
    data = dataset(frame, "outcome")
    expected = fit(name, data, select=select).pipeline.predict_proba(data.values)
    model = medfast.train(frame, model=name, select=select, folds=2)
    used = frame[model.pipeline.schema.names]
    np.testing.assert_allclose(model.predict_proba(used), expected, atol=1e-12)


def test_train_takes_the_recommended_model_with_its_corrected_score():
    model = medfast.train(patients(), models="knn")
    study = medfast.compare(patients(), models="knn")
    assert (model.name, model.metrics) == (study.recommended, study.recommended_scores.metrics)


def test_train_does_not_choose_on_noise(tmp_path):
    noise = patients().assign(outcome=np.random.default_rng(0).integers(2, size=120))
    with pytest.raises(InputError, match="majority"):
        medfast.train(noise, models="knn", output=tmp_path / "model")
    assert not list(tmp_path.iterdir())


def test_the_threshold_decides():
    model = medfast.train(patients(), model="logistic", sensitivity=0.98)
    result = model.predict(patients(seed=1))
    assert model.threshold < 0.5
    assert (
        (result["prediction"] == "sick") == (result["probability_sick"] >= model.threshold)
    ).all()
    assert model.metrics["sensitivity"].value > 0.9


def test_columns_and_categories_are_matched_however_they_are_written(model):
    frame = patients(seed=1)
    other = (
        frame.iloc[:, ::-1]
        .assign(smoker=frame["smoker"].str.upper(), extra="x")
        .rename(columns=str.title)
    )
    np.testing.assert_array_equal(model.predict_proba(other), model.predict_proba(frame))
    np.testing.assert_allclose(model.predict_proba(frame[5:6]), model.predict_proba(frame)[5:6])
    assert model.predict(frame[5:6]).index.tolist() == [5]


def test_missing_columns_and_stray_text_are_named(model):
    frame = patients()
    with pytest.raises(InputError, match="needs: age, site"):
        model.predict(frame.drop(columns=["age", "site"]))
    assert_frame_equal(
        model.predict(frame.drop(columns="age"), drop="age"), model.predict(frame.assign(age=None))
    )
    with pytest.raises(InputError, match=r'"age" has text in row 1 \("old"\)'):
        model.predict(frame.assign(age="old"))


def test_rows_unlike_the_training_rows_are_marked(model):
    frame = patients().iloc[1:5].copy()
    frame.loc[2, "age"], frame.loc[3, ["marker", "site"]] = 400, [-99, "moon"]
    frame.loc[4, ["age", "marker", "smoker", "site"]] = None
    assert model.predict(frame)["warning"].tolist() == [
        "",
        "outside training range: age",
        "outside training range: marker; unseen category: site",
        "no values",
    ]


def test_missing_codes_stay_with_the_model():
    frame = patients()
    model = medfast.train(frame.fillna({"marker": -99}), model="logistic", missing="marker=-99")
    assert_frame_equal(model.predict(frame.fillna({"marker": -99})), model.predict(frame))


def test_without_a_header_the_number_of_columns_must_fit(tmp_path):
    path = tmp_path / "rows.csv"
    frame = patients()[["age", "marker", "outcome"]]
    frame.to_csv(path, header=False, index=False)
    model = medfast.train(path, model="logistic")
    expected = model.predict_proba(path)
    frame.iloc[:, :2].to_csv(path, header=False, index=False)
    np.testing.assert_array_equal(model.predict_proba(path), expected)
    frame.to_csv(path, header=False)
    with pytest.raises(InputError, match="4 columns and no header"):
        model.predict(path)


def test_in_rnn_gives_its_memberships():
    result = medfast.train(patients(40), model="in-rnn", folds=2).predict(patients(10))
    gap = (result["truth_sick"] - result["falsity_sick"]).abs()
    np.testing.assert_allclose(result["indeterminacy_sick"], 1 - gap)


def test_a_file_streams_to_the_same_rows(model, tmp_path, monkeypatch):
    frame, source, output = patients(2000, seed=1), tmp_path / "in.csv", tmp_path / "out.csv"
    source.write_text(frame.to_csv(index=False).replace("\n0500", "\n,,,,,\n0500"))
    monkeypatch.setattr(delimited, "BLOCK_BYTES", 8192)
    monkeypatch.setattr(prediction, "_BATCH_CELLS", 1000)
    findings = model.predict_file(source, output)
    written = pd.read_csv(output, dtype={"patient_id": str}).fillna({"warning": ""})
    assert_frame_equal(written.drop(500).reset_index(drop=True), model.predict(frame))
    assert written["warning"][500] == "no values"
    assert findings[-1].kind == "too-few-values"

    earlier = output.read_bytes()
    source.write_text(source.read_text().replace("\n1900,", "\n1900,x"))
    with pytest.raises(InputError, match="line 1903"):
        model.predict_file(source, output)
    assert output.read_bytes() == earlier
    with pytest.raises(InputError, match="would overwrite"):
        model.predict_file(source, source)


def test_formulas_stay_text(tmp_path):
    frame = patients().replace({"sick": "=1+1", "healthy": "-1"})
    model = medfast.train(frame, model="logistic")
    cells = ["=SUM(A1)", "+A1", "-A1", "@A1", "\t=A1", "-5", "a=b"]
    model.predict_file(frame[:7].assign(patient_id=cells, **{"=x": 1}), tmp_path / "out", keep="=x")
    written = pd.read_csv(tmp_path / "out", dtype=str)
    assert written["patient_id"].tolist() == [f"'{cell}" for cell in cells[:5]] + cells[5:]
    assert (set(written["prediction"]), written.columns[1]) == ({"'=1+1", "-1"}, "'=x")


def test_validation_agrees_with_scikit_learn_and_finds_the_shift(model):
    frame = patients(200, seed=1)
    frame = frame.assign(
        age=frame["age"] + 20, patient_id=np.arange(200) // 4 * 2 + frame.index % 2
    )
    frame.loc[:9, "outcome"] = None
    result = model.validate(frame)
    truth, risk = frame["outcome"][10:] == "sick", model.predict_proba(frame)[10:, 1]
    assert result.scores.metrics["auc"].value == pytest.approx(roc_auc_score(truth, risk))
    assert result.scores.metrics["brier"].value == pytest.approx(brier_score_loss(truth, risk))
    assert [shift.column for shift in result.shifts if shift.size >= 1] == ["age"]
    assert result.shifts[0].difference == pytest.approx(20 / 9, rel=0.2)
    assert {"no-target", "group"} <= {finding.kind for finding in result.findings}


def test_validation_knows_the_training_table_in_any_order(model):
    def kinds(frame):
        return [finding.kind for finding in model.validate(frame).findings]

    assert "training-table" in kinds(patients()[::-1])
    assert "training-table" not in kinds(patients(seed=1))


def test_validation_with_other_labels(model):
    frame = patients(seed=1)
    other = frame.rename(columns={"outcome": "dx"}).replace({"sick": "S", "healthy": "H"})
    with pytest.raises(InputError, match="does not know: H, S"):
        model.validate(other, "dx")
    assert (
        model.validate(other, "dx", positive="s").scores.metrics
        == model.validate(frame).scores.metrics
    )
    one_class = model.validate(frame[frame["outcome"] == "sick"]).to_dict()
    assert json.loads(json.dumps(one_class, allow_nan=False))["metrics"]["auc"]["value"] is None


def test_the_commands(tmp_path):
    table, saved, report = (tmp_path / name for name in ("table.csv", "model", "report.html"))
    patients().to_csv(table, index=False)
    assert (
        "contains 120 patients' rows" in run("train", table, "--model", "knn", "-o", saved).stdout
    )
    written = pd.read_csv(io.StringIO(run("predict", saved, table).stdout))
    np.testing.assert_allclose(
        written.filter(like="prob"), medfast.load(saved).predict_proba(table)
    )
    result = json.loads(run("validate", saved, table, "--json", "--report", report).stdout)
    assert (result["rows"], set(result["metrics"]["ppv"])) == (120, {"value", "low", "high"})
    assert "marker" in report.read_text()
    for arguments in (("predict", saved, table, "-o", saved), ("train", table, "-o", table)):
        with pytest.raises(InputError, match="would overwrite"):
            run(*arguments)


def test_cleveland_to_other_hospitals(real_files):
    model = medfast.train(
        real_files / "processed.cleveland.data", model="logistic", positive="1,2,3,4"
    )
    for name, counts in {"va": [51, 149], "switzerland": [8, 115]}.items():
        result = model.validate(real_files / f"processed.{name}.data")
        assert np.bincount(result.labels).tolist() == counts
        assert 0.6 < result.scores.metrics["auc"].value < model.metrics["auc"].value
        assert result.shifts[4].outside > 0.2
