"""Pages stay readable however many sites, classes or columns there are."""

import re

import numpy as np
import pandas as pd

import medfast
from medfast.report import phrases
from tests.report.pages import Page


def test_of_many_sites_the_largest_are_shown_and_all_are_in_json():
    rng = np.random.default_rng(0)
    sites = np.repeat(np.arange(45), 20 + np.arange(45))
    risks = rng.uniform(0.2, 0.8, len(sites))
    table = pd.DataFrame({"at": [f"H{site:02}" for site in sites], "risk": risks})
    result = medfast.score(table.assign(ill=rng.random(len(sites)) < risks), risk="risk", site="at")
    assert len(result.to_dict()["sites"]) == 45
    for text in repr(result), Page(result.to_html()).text:
        _, table_text = text.split("The 40 largest of 45 are shown")
        assert set(re.findall(r"H(\d\d)", table_text)) == {f"{site:02}" for site in range(5, 45)}


def test_a_model_of_many_classes_and_terms_shows_the_leading_ones():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(400, 8))).add_prefix("x")
    table["y"] = pd.qcut(table["x7"] + rng.normal(0, 0.5, 400), 10, [f"k{at}" for at in range(10)])
    description = medfast.train(table, model="logistic", folds=2).show()
    text = Page(description.to_html()).text
    assert "k9: x7, per 1" in text.split("The 60 largest of 72")[1].split("The model's own, on")[0]
    assert "for the other classes together" in text
    assert "Adds to" not in text
    assert repr(description).count(", per 1") == 72


def test_zero_has_no_sign():
    assert phrases.number(-0.0) == "0"
