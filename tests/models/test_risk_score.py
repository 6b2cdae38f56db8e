import pickle

import numpy as np
import pandas as pd
import pytest
import sklearn
from numpy.testing import assert_allclose, assert_array_equal
from packaging.version import Version
from scipy.special import expit
from sklearn.metrics import log_loss
from sklearn.utils.estimator_checks import check_estimator

from medfast import RiskScoreClassifier
from tests.reference import points as reference


def clinic(n_rows, seed=0):
    """Patients whose risk follows a card, and their true scores."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(
        {
            "age": rng.normal(62, 13, n_rows).round(),
            "sodium": rng.normal(138, 4, n_rows).round(),
            "lactate": np.where(rng.random(n_rows) < 0.2, np.nan, rng.lognormal(0.4, 0.6, n_rows)),
            "ward": rng.choice(["A", "B", "C", "D", "E"], n_rows),
            "smoker": rng.integers(2, size=n_rows),
            "noise": rng.normal(size=n_rows),
        }
    )
    scores = 2 * (X.age >= 65) + (X.age >= 75) + 2 * (X.sodium < 134) + 3 * ~(X.lactate < 2.5)
    scores += 2 * X.ward.isin(["B", "E"]) + X.smoker
    return X, rng.random(n_rows) < expit(0.6 * scores - 3), scores


def test_passes_check_estimator():
    reason = "older releases merge classes by the first label, which this check shuffles"
    invalid = {f"check_sample_weight_equivalence_on_{x}_data": reason for x in ("dense", "sparse")}
    is_recent = Version(sklearn.__version__) >= Version("1.9")
    expected = None if is_recent else invalid
    check_estimator(RiskScoreClassifier(), on_skip=None, expected_failed_checks=expected)


def test_finds_the_card_that_made_the_data():
    X, y, scores = clinic(30_000)
    model = RiskScoreClassifier().fit(X, y)
    assert [(i.column, i.condition, i.points, i.points_if_missing) for i in model.card().items] == [
        ("age", "65 to under 75", 2, 0),
        ("age", "75 or more", 3, 0),
        ("sodium", "under 134", 2, 0),
        ("lactate", "2.5 or more", 3, 3),
        ("ward", "B or E", 2, 0),
        ("smoker", "1", 1, int(X.smoker.mean() > 0.5)),
    ]
    assert_array_equal(model.points(X), scores)
    assert_allclose([model.intercept_[0], model.per_point_], [-3, 0.6], rtol=0.04)


def test_equals_an_exhaustive_search_on_most_tiny_tables_and_is_close_on_all():
    gaps = []
    for seed in range(25):
        rng = np.random.default_rng(seed)
        X = rng.integers([2, 2, 3, 4], size=(70, 4)).astype(float)
        y = rng.random(70) < expit((X - X.mean(axis=0)) @ rng.normal(size=4) * 1.2)
        model = RiskScoreClassifier(3, max_points=3).fit(X, y)
        found = {}
        for column, cutoff, price in reference.conditions(X):
            rows = np.zeros((2, 4))
            rows[:, column] = cutoff - 1, cutoff
            if step := np.diff(model.points(rows))[0]:
                found[column, cutoff, price] = step
        cost = reference.costs(X, y, found, np.array([list(found.values())]))[0]
        gaps.append(cost - reference.least_cost(X, y, 3, 3))
    assert min(gaps) > -1e-6
    assert np.mean(np.less(gaps, 1e-6)) >= 0.85
    assert max(gaps) < 0.5


@pytest.mark.parametrize("seed", range(8))
def test_the_card_by_hand_gives_the_probability(seed):
    X, y, _ = clinic(200 + 100 * seed, seed)
    model = RiskScoreClassifier(1 + seed, max_points=1 + seed % 5).fit(X, y)
    card, new = model.card().to_dict(), clinic(150, 99)[0].astype({"smoker": float})
    assert 1 <= len(card["items"]) <= model.max_items
    assert card["risks"][-1]["score"] <= model.max_items * model.max_points
    new = new.mask(np.random.default_rng(seed).random(new.shape) < 0.15)
    cutoffs = [(i["column"], i[end]) for i in card["items"] for end in ("at_least", "below")]
    for row, (column, cutoff) in enumerate(pair for pair in cutoffs if pair[1] is not None):
        new.loc[[2 * row, 2 * row + 1], column] = cutoff, np.nextafter(cutoff, -np.inf)
    scores = [reference.by_hand(card, row) for row in new.to_dict("records")]
    risks = {entry["score"]: entry["risk"] for entry in card["risks"]}
    assert_array_equal(model.points(new), scores)
    assert_allclose(model.predict_proba(new)[:, 1], [risks[s] for s in scores], rtol=1e-12)
    assert len(np.unique(model.predict_proba(new)[:, 1])) == len(set(scores))
    assert_array_equal(model.points(new.assign(ward="new")), model.points(new.assign(ward=None)))


@pytest.mark.parametrize(
    ("mean", "sd", "true", "written"),
    [(60, 14, 64.2, 65), (7.38, 0.07, 7.302, 7.3), (2.6e5, 9e4, 148_700, 150_000), (0, 1, 0.01, 0)],
)
def test_cutoffs_are_round(mean, sd, true, written):
    x = np.random.default_rng(0).normal(mean, sd, (2000, 1))
    assert RiskScoreClassifier(1).fit(x, x[:, 0] >= true).card().items[0].at_least == written


@pytest.mark.parametrize("n_rows", [100, 1000, 20_000])
@pytest.mark.parametrize("log_odds_ratio", [4, 100])
def test_one_step_gets_one_cutoff_and_a_slope_gets_several(n_rows, log_odds_ratio):
    rng = np.random.default_rng(0)
    age, chances = rng.integers(40, 80, n_rows), rng.random(n_rows)
    step = chances < expit(log_odds_ratio * ((age >= 60) - 0.5))
    items = RiskScoreClassifier().fit(age[:, None], step).card().items
    assert [(item.condition, item.points) for item in items] == [("60 or more", 1)]
    slope = chances < expit((age - 60) / 5)
    assert len(RiskScoreClassifier().fit(age[:, None], slope).card().items) > 1


def test_a_missing_value_goes_with_the_majority_unless_training_shows_otherwise():
    x = np.arange(200.0)[:, None]
    for cutoff, expected in [(50, 1), (150, 0)]:
        assert RiskScoreClassifier(1).fit(x, x[:, 0] >= cutoff).points([[np.nan]]) == expected
    y = np.arange(200) % 4 == 0
    model = RiskScoreClassifier(1).fit(np.where(y[:, None], np.nan, x), y)
    assert [item.condition for item in model.card().items] == ["missing"]
    assert_array_equal(model.points([[np.nan], [3]]), [1, 0])


def test_weights_are_repeats_and_repeated_visits_are_no_evidence():
    X, y, _ = clinic(300)
    weights = np.random.default_rng(0).integers(4, size=300)
    rows = np.arange(300).repeat(weights)
    weighted = RiskScoreClassifier().fit(X, y, weights).predict_proba(X)
    assert_allclose(weighted, RiskScoreClassifier().fit(X.iloc[rows], y[rows]).predict_proba(X))
    rows = np.tile(np.arange(300), 4)
    visits = RiskScoreClassifier().fit(X.iloc[rows], y[rows], groups=rows)
    assert_allclose(visits.predict_proba(X), RiskScoreClassifier().fit(X, y).predict_proba(X))


def test_a_wide_table_keeps_the_few_columns_that_matter():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(600, 1500))
    y = rng.random(600) < expit(2 * (X[:, [7, 800, 1499]] >= 0).sum(axis=1) - 3)
    assert RiskScoreClassifier(3).fit(X, y).curves_.columns_in_use().tolist() == [7, 800, 1499]


def test_a_card_from_noise_claims_little():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(1100, 1000)), rng.integers(2, size=1100)
    risks = RiskScoreClassifier().fit(X[:100], y[:100]).predict_proba(X[100:])
    assert log_loss(y[100:], risks) < 0.73


def test_hard_tables_give_finite_answers():
    x = np.arange(40.0)[:, None]
    extremes = np.where(x < 20, -1.7e308, 1.7e308)
    for X in (x, x * 1e-30, x * 1e30, x + 1.7e9, x * 5e-324, extremes, np.c_[x, x, 0 * x]):
        model = RiskScoreClassifier().fit(X, x[:, 0] >= 20)
        assert model.score(X, x[:, 0] >= 20) == 1
        assert 0.01 < model.predict_proba(X).min() < 0.4
    alone = RiskScoreClassifier().fit(x, x[:, 0] == 39).predict_proba(x)[:, 1]
    assert_allclose(alone.mean(), 1 / 40, rtol=1e-4)
    for value in (1.0, np.nan):
        blank = RiskScoreClassifier().fit(np.full((4, 1), value), [0, 1, 1, 1])
        assert_allclose(blank.predict_proba([[1.0]]), [[0.25, 0.75]])
        assert "No condition" in str(blank.card())


def test_threads_change_nothing_on_long_and_wide_tables():
    rng = np.random.default_rng(0)
    for shape in [(30_000, 20), (150, 2000)]:
        X = rng.normal(size=shape)
        y = X[:, :9].sum(axis=1) + rng.logistic(size=len(X)) > 0
        fits = [RiskScoreClassifier(n_threads=n).fit(X, y).curves_ for n in (1, 3)]
        assert pickle.dumps(fits[0]) == pickle.dumps(fits[1])


def test_prints_as_a_card_in_which_names_stay_text():
    X, y, _ = clinic(2000)
    X = X.rename(columns={"age": "\x1b[2J年齢\n" + "at the first visit " * 3})
    text = str(RiskScoreClassifier().fit(X, y).card())
    assert "\x1b" not in text
    assert max(map(len, text.splitlines())) < 80
    assert all(part in text for part in ("年齢", "B or E", "If missing", "Risk of class True", "%"))


def test_more_classes_are_refused():
    with pytest.raises(ValueError, match="3 classes: fit one class against the rest"):
        RiskScoreClassifier().fit(np.eye(6), np.arange(6) % 3)
