import io
import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import medfast
from medfast.report import plots
from medfast.report.page import _breakable
from tests.report.pages import MARKUP, MATH, Page


def test_the_conclusion_comes_first_and_the_figures_are_the_studys(study, study_page):
    text = Page(study_page).text
    parts = [study.verdict, "Cohort", "Missing data", "Findings", "Ranking", "ROC", "Precision-"]
    parts += ["Decision curve", "Confusion", "Subgroups", "Feature importance", "Methods"]
    places = [text.index(part) for part in parts]
    assert places == sorted(places)
    auc = study.recommended_scores.metrics["auc"]
    assert f"AUC {auc.value:.3f} {auc.low:.3f} to {auc.high:.3f}" in text
    assert f"the PPV would be {study.at_prevalence.ppv.value:.1%}" in text
    assert f"The seed was 0, and the software was medfast {medfast.__version__}" in text
    assert not re.search(r"\b(nan|None|inf)\b", text)


def test_the_page_is_small_and_needs_no_network(study_page):
    assert all(address.startswith(("#", "data:")) for address in Page(study_page).addresses)
    assert not re.search(r"https?:|@import|url\((?!#)", study_page)
    assert len(study_page) < 250_000


def test_users_text_stays_text(study_page):
    page = Page(study_page)
    assert "script" not in page.tags
    for name in (MARKUP, MATH):
        assert name in page.text
        assert name in [label.strip() for label in page.labels]


def test_no_identifier_or_rare_value_is_shown(study_page):
    assert "secret" not in study_page.lower()
    assert "rarer values 2 (1.1%)" in Page(study_page).text


def test_an_interrupted_study_says_so_and_fits_nothing_more(study):
    stopped = replace(study, interrupted=True, unfinished={"svm": f"failed: {MARKUP}"})
    text = Page(stopped.to_html()).text
    assert "The study was interrupted" in text
    assert f"failed: {MARKUP}" in text
    assert "importance" not in vars(stopped)


def test_many_classes_and_columns_and_no_model_that_finished():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(300, 80))).add_prefix("x")
    table["y"] = [f"class {number % 50}" for number in range(300)]
    study = medfast.compare(table, models="logistic", folds=2, time_limit=1e-9)
    html = study.to_html()
    text = Page(html).text
    assert study.unfinished["logistic"] in text
    assert "The positive class is" not in text
    assert "Not shown: 20 more predictors" in text
    assert "The 6 largest of 50 classes" in text
    assert "class 49 6 " in text
    assert len(html) < 300_000


@pytest.mark.filterwarnings("ignore:Glyph")
@pytest.mark.parametrize("name", ["roc", "confusion", "importance"])
def test_plots_can_be_saved_with_matplotlibs_own_settings(study, name):
    file = io.BytesIO()
    getattr(plots, name)(study).savefig(file, format="png", dpi=30)
    assert file.getvalue().startswith(b"\x89PNG")


def test_the_ranking_shows_each_models_interval(study):
    [axes] = plots.ranking(study).axes
    drawn = [(start[0], end[0]) for start, end in axes.collections[0].get_segments()]
    scores = [*(model.scores for model in study.models.values()), study.recommended_scores]
    assert drawn == [(s.metrics["auc"].low, s.metrics["auc"].high) for s in scores]
    assert [label.get_text() for label in axes.get_yticklabels()][:-1] == list(study.models)


def test_a_long_name_wraps_at_its_underscores_and_stays_text():
    assert _breakable("percentage_of_<b>time_abnormal") == (
        "percentage_<wbr>of_<wbr>&lt;b&gt;time_<wbr>abnormal"
    )


def test_the_headline_states_the_threshold_and_uses_it(study, study_page):
    text, point = Page(study_page).text, study.threshold.operating_point
    headline = text[: text.index("Cohort")]
    assert f"at a threshold of {study.threshold.value:.3g}" in headline
    found = point.true_positives / (point.true_positives + point.false_negatives)
    assert f"Sensitivity {found:.1%}" in headline
    counts = f"{point.true_positives:.0f} {point.false_positives:.0f}"
    assert re.search(rf"or more {counts} \d+ {point.lr_positive.value:.2f} ", text)


def test_a_class_of_three_patients_is_not_described():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"x": rng.normal(size=83), "y": ["a", "b"] * 40 + ["rare"] * 3})
    page = Page(medfast.compare(table, models="logistic", folds=3).to_html())
    assert re.search(r"rare 3 – – [\d.]+% [\d. to]+% – [\d.]+% [\d. to]+% – –", page.text)
    assert "fewer than 5 patients has its scores and curves withheld" in page.text
    labels = [label.strip() for label in page.labels]
    assert (labels.count("rare"), labels.count("–")) == (
        2,
        3,
    )  # the confusion matrix's axes and row
