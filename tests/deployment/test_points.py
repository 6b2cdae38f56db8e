"""A saved risk score: its card, and each other form of it, gives what `predict` gives."""

import html
import json
import re

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit, logit

import medfast
from medfast.errors import InputError
from tests.browser import browse
from tests.deployment.patients import patients
from tests.deployment.test_onnx import assert_equals_predict
from tests.reference.points import by_hand
from tests.report.pages import Page

DRIVER = """<meta charset="utf-8"><body><script>
function drive(frame) {
  const page = frame.contentDocument;
  const found = JSON.parse(frame.dataset.rows).map(row => {
    for (const control of page.querySelectorAll("input, select")) {
      control.value = row[control.name] ?? "";
      control.dispatchEvent(new Event("input", {bubbles: true}));
    }
    const score = page.getElementById("score").textContent;
    return [score, page.querySelector("output").dataset.probability];
  });
  document.body.append("FOUND" + JSON.stringify(found) + "END");
}
</script>"""


def clinic(n_rows=900, seed=0):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(
        {
            "noise": rng.normal(size=n_rows),
            "age": rng.normal(62, 13, n_rows).round(),
            "base excess": rng.normal(0, 3, n_rows).round(1),
            "ward": rng.choice(["<b>A", "B", "C"], n_rows),
            "sex": rng.integers(1, 3, n_rows).astype(float),
        }
    )
    table.loc[::6, "base excess"] = np.nan
    scores = 2 * (table.age >= 65) + 3 * ~(table["base excess"] >= 0) + (table.sex == 2)
    scores += 2 * (table.ward == "<b>A")
    return table.assign(y=np.where(rng.random(n_rows) < expit(scores - 4), "ill", "well"))


@pytest.fixture(scope="module", params=["ill", "well", "updated"])
def model(request, tmp_path_factory):
    """With either class as the positive one, and recalibrated; each through its file."""
    positive = request.param.replace("updated", "ill")
    model = medfast.train(clinic(), "y", model="points", positive=positive, folds=2)
    if request.param == "updated":
        site = clinic(seed=1)
        model = model.update(site[(site.y == "well") | (site.index % 2 == 0)], folds=2)
    model.save(path := tmp_path_factory.mktemp("points") / "model.medfast")
    return medfast.load(path)


@pytest.fixture
def rows(model):
    """The card's columns alone, with blanks, a new category, and values at and beside cut-offs."""
    rows = clinic(40, seed=2)[[column.name for column in model.columns]]
    rows.loc[0, "age"], rows.loc[1, "ward"], rows.loc[2, "ward"] = np.nan, None, "new"
    for name, cutoff in [("age", 65), ("base excess", 0)]:
        rows.loc[3:5, name] = cutoff + np.array([-1e-9, 0, 1e-9])
    rows.loc[7, "age"] = np.nextafter(65, 0)
    return rows


def predicted(model, rows):
    return model.predict(rows)[f"probability_{model.positive}"].to_numpy()


def scores_by_hand(model, rows):
    card = json.loads(json.dumps(model.show().to_dict()["card"]))
    return card, [by_hand(card, row) for row in rows.replace("new", None).to_dict("records")]


def test_the_card_gives_what_predict_gives(model, rows):
    card, scores = scores_by_hand(model, rows)
    assert {item["column"] for item in card["items"]} == set(rows)
    assert {65, 0} <= {item[end] for item in card["items"] for end in ("at_least", "below")}
    assert card["per_point"] > 0
    risks, expected = {row["score"]: row["risk"] for row in card["risks"]}, predicted(model, rows)
    assert_allclose([risks[score] for score in scores], expected, rtol=1e-10)
    for text in (str(model.show()), Page(model.show().to_html()).text):
        table = dict(re.findall(r"(\d+)\s+([\d.]+)%", text.split("* score")[1].split("Inputs")[0]))
        assert_allclose([float(table[str(score)]) for score in scores], 100 * expected, atol=0.051)
        assert "<b>A" in text or "B or C" in text
        example = int(re.search(r"Score\s+(\d+)\s", text.split("worked example")[1])[1])
        assert f"gives this patient {table[str(example)]}%" in text


def test_contributions_add_up(model, rows):
    total = model.explain(rows).filter(like="contribution_").sum(axis=1)
    assert_allclose(total, logit(predicted(model, rows)), atol=1e-9)


def test_onnx_gives_what_predict_gives(model, rows, tmp_path):
    assert_equals_predict(model, rows, tmp_path / "model.onnx")


@pytest.mark.parametrize("model", ["well", "updated"], indirect=True)
def test_the_calculator_gives_what_predict_gives(model, rows, tmp_path):
    model.export(tmp_path / "calculator.html")
    typed = html.escape(
        json.dumps(rows.astype(object).where(rows.notna(), None).to_dict("records"))
    )
    frame = f'<iframe src="calculator.html" data-rows="{typed}" onload="drive(this)"></iframe>'
    (tmp_path / "driver.html").write_text(DRIVER + frame)
    dom = browse(tmp_path / "driver.html", "--allow-file-access-from-files", "--dump-dom").decode()
    scores, risks = np.array(json.loads(re.search(r"FOUND(\[.*?\])END", dom)[1]), float).T
    assert scores.tolist() == scores_by_hand(model, rows)[1]
    assert_allclose(risks, predicted(model, rows), rtol=1e-10)


def test_a_report_prints_the_card_without_the_name_of_a_rare_category():
    table, studies = clinic(), []
    table.loc[table.index[table.y == "ill"][:3], "ward"] = "Mrs Q's room"
    options = {"positive": "ill", "folds": 2, "on_comparison": studies.append}
    assert "Mrs Q" in str(medfast.train(table, "y", model="points", **options).show().card)
    text = Page(studies[0].to_html()).text
    assert "From score to risk" in text
    assert "a rare category" in text
    assert "Mrs Q" not in text


def test_an_empty_card_says_so():
    table = pd.DataFrame({"x": np.arange(80) // 2, "z": np.arange(80) // 2 % 7})
    model = medfast.train(table.assign(y=np.arange(80) % 2), "y", model="points", folds=2)
    assert "No condition" in str(model.show())
    assert_allclose(model.predict_proba(table), 0.5)


def test_with_more_classes_it_is_skipped_and_the_advice_works():
    table = patients(90, n_classes=3)
    study = medfast.compare(table, models=["logistic", "points"], folds=2)
    assert "needs two classes, not 3" in study.unfinished["points"]
    with pytest.raises(InputError, match="points cannot be trained: it needs two classes"):
        medfast.train(table, model="points")
    assert (
        medfast.train(table, model="points", positive="sick,very sick", folds=2).show().card.items
    )
