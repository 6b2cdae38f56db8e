import numpy as np
import pandas as pd
import pytest

import medfast
from medfast.pipeline.catalogue import CATALOGUE
from tests.report.pages import Page


def methods(page):
    return Page(page[page.index('<section id="methods">') :]).text


@pytest.fixture(scope="module")
def table():
    rng = np.random.default_rng(0)
    ill = rng.random(200) < 0.4
    table = pd.DataFrame({name: rng.normal(50 + 8 * ill, 10).round(1) for name in "abc"})
    table.loc[:19, "a"] = 77.7
    table["ward"] = np.where(np.arange(200) < 190, "east", "west")
    table["ill"] = np.where(ill, "yes", "no")
    table.loc[190:, "ill"] = ["yes"] * 2 + ["no"] * 8
    table.loc[:6, "ill"] = None
    return table


@pytest.fixture(scope="module")
def plain(table):
    return medfast.compare(table, models="logistic", missing="a=77.7", drop="c", subgroup="ward")


def test_every_learner_has_its_sentence():
    assert [name for name, entry in CATALOGUE.items() if not entry.method.endswith(".")] == []


def test_the_methods_say_what_ran_and_nothing_else(plain, study_page):
    text = methods(plain.to_html())
    for words in ("excluded 7 rows with no outcome", "“77.7” to mean missing in a", "c (named by"):
        assert words in text
    assert CATALOGUE["logistic"].method in text
    assert ("Platt" in text) == any(model.n_calibrated for model in plain.models.values())
    others = ("nearest", "weightings", "threshold", "likelihood ratios", "Bayes' rule", "patient's")
    assert [words for words in ("tree", "naive", *others[:5]) if words in text] == []
    assert [words for words in others if words not in methods(study_page)] == []
    assert "mean missing" not in methods(study_page)


def test_the_flow_diagram_accounts_for_every_row(plain, table):
    boxes = [text.get_text() for text in plain.plot_flow().texts]
    n_ill = (table["ill"] == "yes").sum()
    assert boxes[:2] == ["200 rows in the table", "193 rows analysed\n13 with a predictor missing"]
    assert f"{n_ill} rows ({n_ill / 193:.1%})\nClass “yes”" in boxes
    assert boxes[-1] == "Excluded: 7 rows with no outcome"


def test_a_subgroup_shows_its_events_and_calibration_unless_they_are_few(plain):
    east, west = plain.subgroups
    text, ratio = Page(plain.to_html()).text, east.scores.metrics["observed_expected"]
    assert (
        f"east {east.events} of 183 {ratio.value:.2f} {ratio.low:.2f} to {ratio.high:.2f}" in text
    )
    assert west.events == 2
    assert "west – – – –" in text
    rate = west.scores.metrics["specificity"]
    assert f"west 10 – – – {rate.value:.1%} {100 * rate.low:.1f} to {rate.high:.1%} – " in text
