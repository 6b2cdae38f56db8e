import json

import pytest
from typer.testing import CliRunner

import medfast
from medfast.cli import app
from tests.study.tables import table


def run(*arguments):
    result = CliRunner().invoke(app, ["compare", *map(str, arguments)], catch_exceptions=False)
    assert (result.exit_code, result.stderr) == (0, "")
    return result.stdout


def test_json_of_the_bundled_table():
    found = json.loads(run("--models", "knn", "--json"))
    assert (found["rows"], found["positive"]) == (569, "malignant")
    assert set(found["models"]) == {"knn", "logistic", "majority"}
    assert found["models"]["knn"]["seconds"] > 0
    assert found["best_metrics"]["sensitivity"]["value"] == pytest.approx(0.95, abs=0.03)


def test_text_fits_80_columns_and_labels_stay_text(tmp_path):
    frame = table(n_classes=3)
    frame["label"] = frame.label.map({0: "[red]a", 1: "\x1b[2Jb", 2: "a rather long class name"})
    frame.to_csv(tmp_path / "table.csv", index=False)
    report = tmp_path / "report.html"
    text = run(tmp_path / "table.csv", "--models", "tree", "--select", 2, "--report", report)
    ranking = text[text.index("5-fold") : text.index("The report")]
    assert max(map(len, ranking.splitlines())) <= 80
    assert "[red]a" in ranking
    assert "\x1b" not in text
    assert "x0 5" in text
    assert "<svg" in report.read_text() or "<img" in report.read_text()


@pytest.mark.parametrize(("report", "cause"), [("labels", "overwrite"), ("r.pdf", "must end in")])
def test_a_report_that_must_not_be_written_is_refused_before_the_study(
    tmp_path, monkeypatch, report, cause
):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "labels").write_text(dictionary := "column,label\nmean radius,Radius\n")
    monkeypatch.setattr("medfast.comparison.read_cohort", None)
    with pytest.raises(medfast.InputError, match=cause):
        run("--labels", "labels", "--report", report)
    with pytest.raises(medfast.InputError, match=cause):
        medfast.compare(labels="labels", report=report)
    assert (tmp_path / "labels").read_text() == dictionary
