import json
import math

import numpy as np
import pandas as pd
import pytest
from scipy.stats import beta

import medfast
from medfast.stats.intervals import Estimate, likelihood_ratios


@pytest.fixture(scope="module")
def table():
    rng = np.random.default_rng(0)
    ill = rng.random(300) < 0.3
    columns = {
        "a": rng.normal(1.5 * ill),
        "b": rng.normal(ill),
        "ward": rng.choice(["x", "y"], 300),
    }
    return pd.DataFrame(columns | {"ill": np.where(ill, "yes", "no")})


def test_headline_figures_are_those_at_a_given_threshold(table):
    study = medfast.compare(table, models="tree", threshold=0.15, subgroup="ward")
    ill, risks = table["ill"] == "yes", study.models[study.recommended].probabilities[0, :, 1]
    (rejections, alarms), (misses, hits) = pd.crosstab(ill, risks >= 0.15).to_numpy()
    found = json.loads(json.dumps(study.to_dict(), allow_nan=False))
    assert list(found["threshold"]["counts"].values()) == [hits, misses, alarms, rejections]
    sensitivity, specificity = hits / ill.sum(), rejections / (~ill).sum()
    assert found["recommended_metrics"]["sensitivity"]["value"] == pytest.approx(sensitivity)
    ratios = [found["threshold"][name]["value"] for name in ("lr_positive", "lr_negative")]
    assert ratios == pytest.approx(
        [sensitivity / (1 - specificity), (1 - sensitivity) / specificity]
    )
    assert "at a threshold of 0.15" in " ".join(repr(study).split())
    in_x = table["ward"] == "x"
    assert found["subgroups"][0]["events"] == ill[in_x].sum()
    ratio = found["subgroups"][0]["metrics"]["observed_expected"]
    assert ratio["low"] < ratio["value"] == pytest.approx(ill[in_x].sum() / risks[in_x].sum())


@pytest.mark.parametrize("option", [{"threshold": 0.2}, {"sensitivity": 0.9}])
def test_compare_train_and_the_saved_model_agree(table, option, tmp_path):
    study = medfast.compare(table, models="logistic", **option)
    medfast.train(table, model="logistic", output=tmp_path / "model", **option)
    model = medfast.load(tmp_path / "model")
    assert model.threshold == study.threshold.value
    assert model.operating_point == study.threshold.operating_point
    assert model.metrics["specificity"] == study.recommended_scores.metrics["specificity"]
    rows = model.predict(table)
    assert ((rows["prediction"] == "yes") == (rows["probability_yes"] >= model.threshold)).all()


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"threshold": 20}, "threshold"),
        ({"threshold": 0}, "threshold"),
        ({"threshold": 0.2, "sensitivity": 0.9}, "not both"),
        ({"threshold": 0.2, "target": "ward"}, "needs a positive class"),
    ],
)
def test_a_threshold_that_cannot_be_used_is_refused(table, options, words):
    with pytest.raises(medfast.InputError, match=words):
        medfast.compare(table, **options)


def jeffreys(hits, n_rows):
    low, high = beta.ppf([0.025, 0.975], hits + 0.5, n_rows - hits + 0.5)
    return Estimate(hits / n_rows, min(low, hits / n_rows), max(high, hits / n_rows))


def test_likelihood_ratios_are_near_those_of_the_log_method():
    positive, negative = likelihood_ratios(jeffreys(160, 200), jeffreys(350, 500))
    for found, top, bottom in ((positive, 160, 150), (negative, 40, 350)):
        reach = 1.96 * math.sqrt(1 / top - 1 / 200 + 1 / bottom - 1 / 500)
        expected = (top / 200) / (bottom / 500) * np.exp([0, -reach, reach])
        assert list(vars(found).values()) == pytest.approx(expected, rel=0.02)


def test_an_empty_cell_leaves_one_limit():
    positive, negative = likelihood_ratios(jeffreys(20, 20), jeffreys(50, 50))
    assert 5 < positive.low < positive.value == positive.high == math.inf
    assert 0 == negative.low == negative.value < negative.high < 0.2
    assert positive.to_dict()["value"] is None
    assert math.isnan(likelihood_ratios(jeffreys(0, 20), jeffreys(50, 50))[0].value)
