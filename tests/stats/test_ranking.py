import numpy as np
import pytest
from scipy.special import expit

from medfast.data.outcome import Outcome
from medfast.stats.bootstrap import Bootstrap
from medfast.stats.metrics import METRICS
from medfast.stats.predictions import Predictions
from medfast.stats.ranking import rank
from medfast.stats.scores import replicate
from medfast.study.verdict import conclude

LABELS = (np.arange(100) % 2).astype(np.int32)
OUTCOME = Outcome(LABELS, ["a", "b"])
BOOTSTRAP = Bootstrap.draw(None, 100, 0).with_out_of_bag()


def ranked(separations, metric="auc", seed=0, readable=()):
    """The ranking of models m0, m1, … of these strengths, and each one's own estimate."""
    rng = np.random.default_rng(seed)
    risks = {"majority": np.full(100, 0.5)} | {
        f"m{place}": expit(rng.normal(size=100) + gap * (LABELS - 0.5))
        for place, gap in enumerate(separations)
    }
    models = {
        name: replicate(
            [Predictions(OUTCOME, np.c_[1 - p, p], 0 * LABELS)],
            BOOTSTRAP,
            cross_validated=True,
            metrics=[metric, "auc"],
        )
        for name, p in risks.items()
    }
    own = {name: model.scores().metrics[metric] for name, model in models.items()}
    return rank(models, METRICS[metric], BOOTSTRAP, readable), own


def judge(separations, metric="auc", seed=0):
    """The best's own score, the corrected one, and the outcome."""
    ranking, own = ranked(separations, metric, seed)
    verdict, _ = conclude(ranking, METRICS[metric])
    return own[ranking.best.name], ranking.best.scores.metrics[metric], verdict


def test_the_best_of_many_noise_models_is_corrected_to_chance():
    own, corrected, outcomes = zip(*(judge([0] * 12, seed=s) for s in range(30)), strict=True)
    assert np.mean([estimate.value for estimate in own]) > 0.57
    assert np.mean([estimate.value for estimate in corrected]) == pytest.approx(0.5, abs=0.025)
    assert outcomes.count("no_better_than_majority") >= 29


@pytest.mark.parametrize(("metric", "chance"), [("auc", 0.5), ("brier", 0.25)])
def test_when_the_majority_wins(metric, chance):
    own, corrected, outcome = judge([-3, -3], metric)
    assert own.value == corrected.value == chance
    assert outcome == "no_better_than_majority"


@pytest.mark.parametrize("metric", ["auc", "brier"])
def test_a_clear_winner_needs_no_correction(metric):
    own, corrected, outcome = judge([0.3, 5], metric)
    assert (corrected, outcome) == (own, "clear_winner")


def test_guessing_does_not_beat_the_majority_by_f1():
    own, _, outcome = judge([0], "f1")
    assert own.value > 0.4  # the majority's is 1/3
    assert outcome == "no_better_than_majority"


def test_equal_models_have_no_clear_winner():
    own, corrected, outcome = judge([1.5] * 6)
    assert outcome == "no_clear_winner"
    assert corrected.low < corrected.value < own.value


@pytest.mark.parametrize("metric", ["auc", "brier"])
def test_the_first_readable_model_within_a_standard_error_is_recommended(metric):
    n_preferred = 0
    for seed in range(20):
        ranking, own = ranked([0, 1.5, 1.5, 1.6], metric, seed, readable=["m0", "m1", "m2"])
        best, name = own[ranking.best.name], ranking.recommended.name
        error = (best.high - best.low) / 3.92
        gaps = {model: abs(own[model].value - best.value) / error for model in ("m1", "m2")}
        assert name in ("m1", "m2", ranking.best.name)
        assert gaps.get(name, 0) < 1.1
        assert name == "m1" or gaps["m1"] > 0.9
        n_preferred += name != ranking.best.name
    assert n_preferred >= 5


def test_the_recommendation_is_corrected_for_its_own_rule():
    rankings = [ranked([0] * 12, seed=seed, readable=["m0"]) for seed in range(30)]
    assert np.mean([own[ranking.recommended.name].value for ranking, own in rankings]) > 0.55
    corrected = [ranking.recommended.scores.metrics["auc"].value for ranking, _ in rankings]
    assert np.mean(corrected) == pytest.approx(0.5, abs=0.025)


def test_one_model_is_no_choice():
    ranking, own = ranked([0.5])
    assert ranking.recommended.scores.metrics["auc"] == own["m0"]
    assert "choice" not in conclude(ranking, METRICS["auc"])[1]
