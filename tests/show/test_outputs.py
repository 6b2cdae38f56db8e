"""The commands and the pages: what they say, and what they keep to themselves."""

import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

import medfast
from medfast.cli import app
from medfast.errors import InputError
from tests.report.pages import Page
from tests.show.clinic import EXTREME, HOSTILE, RARE, clinic
from tests.show.conftest import VERSION_1, trained


def run(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False).stdout


def equation_in(html):
    return html[html.index("<pre>score") :].partition("</pre>")[0]


def test_train_show_and_the_studys_report_state_one_model(tmp_path):
    table, model, report = (tmp_path / name for name in ("t.csv", "m.medfast", "train.html"))
    clinic().rename(columns={"sex": "\x1b[2Jsex"}).to_csv(table, index=False)
    options = ["--models", "logistic", "--select", 5, "--positive", "b", "--threshold", 0.25]
    run("train", table, "-o", model, "--report", report, *options)
    run("compare", table, "--report", tmp_path / "study.html", *options)
    text = run("show", model, "--report", tmp_path / "show.html")
    assert len({equation_in(page.read_text("utf-8")) for page in tmp_path.glob("*.html")}) == 1
    assert "\x1b" not in text
    assert "--select chose from 6" in text
    assert '"b" is predicted from a probability of 0.25' in " ".join(text.split())
    shown = json.loads(run("show", model, "--json"))
    assert (shown["threshold"], len(shown["selected"])) == (0.25, 5)
    assert "calculator.html" in run("export", model, "-o", tmp_path / "calculator.html")
    with pytest.raises(InputError, match="would overwrite"):
        medfast.train(table, output=tmp_path / "out", report=tmp_path / "out")


def test_a_plain_comparison_makes_no_refits(monkeypatch):
    monkeypatch.delattr("medfast.study.final_model.final_model")
    study = medfast.compare(clinic(), "y", models="logistic", folds=2)
    assert str(study)
    assert study.to_dict()
    with pytest.raises(ImportError, match="final_model"):
        study.to_html()


def test_predicting_imports_nothing_that_describes():
    code = (
        f"import sys, medfast; medfast.load({str(VERSION_1 / 'logistic.medfast')!r})"
        f".predict({str(VERSION_1 / 'rows.csv')!r}, extrapolate=True); print(*sys.modules)"
    )
    modules = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"medfast.study.final_model", "medfast.report.description", "jinja2"} & {*modules}


@pytest.mark.parametrize("name", ["logistic", "additive", "tree", "decision-table", "blend"])
def test_a_page_keeps_names_as_text_and_points_to_no_patient(name):
    table = clinic().assign(one_test=[987.654, 12.5] + [None] * 298)
    shown = trained(name, table, keep="one_test").show()
    html = shown.to_html()
    page = Page(html)
    assert not {"script", "img"} & set(page.tags)
    assert HOSTILE in page.text
    assert [secret for secret in (RARE, str(EXTREME)[:6], "987.6") if secret in page.text] == []
    assert not any(RARE[:6] in label for label in page.labels)
    assert not any(f"({n} training row" in page.text for n in range(1, 5))
    assert RARE in str(shown)
    assert "svg" in page.tags


def test_effects_and_importance_follow_the_signal():
    shown = trained("forest", clinic(n_rows=600), positive="b").show().to_dict()
    effect = shown["effects"][0]
    assert shown["importance"][0]["column"] == effect["column"] == "age"
    risks = effect["probabilities"]["b"]
    assert risks[0] < 0.3 < 0.7 < risks[-1]


@pytest.mark.parametrize("seed", range(4))
def test_the_example_is_no_real_patient(seed):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(rng.choice(["no", "yes"], (60, 5))).add_prefix("sign")
    table.iloc[0] = table.mode().iloc[0]
    example = trained("logistic", table.assign(y=[0, 1] * 30)).show().to_dict()["example"]
    assert not 0 < table.eq(pd.Series(example["values"])).all(axis=1).sum() < 5


@pytest.mark.parametrize("path", sorted(VERSION_1.glob("*.medfast")), ids=lambda path: path.stem)
def test_every_model_of_version_1_shows(path):
    model = medfast.load(path)
    shown = json.loads(json.dumps(model.show().to_dict(), allow_nan=False))
    expected = model.predict_proba(pd.DataFrame([shown["example"]["values"]]))[0]
    assert list(shown["example"]["probabilities"].values()) == pytest.approx(expected)
    assert "A worked example" in str(model.show())
