import json

import numpy as np
import pytest

import medfast
from medfast import InputError
from tests.study.tables import hospitals, without_times

FRAME = hospitals([100] * 4)


def compare(frame=FRAME, **options):
    return medfast.compare(frame, "ill", **{"models": [], "drop": "hospital"} | options)


def test_the_baseline_is_the_study_of_those_columns():
    study, alone = compare(baseline="x1,x2", repeats=2), compare(drop="hospital,x0", repeats=2)
    assert study.baseline.scores.metrics == alone.recommended_scores.metrics
    shown = json.loads(json.dumps(study.to_dict(), allow_nan=False))
    assert without_times(shown)["models"] == without_times(compare(repeats=2).to_dict())["models"]
    baseline, own = shown["baseline"], shown["recommended_metrics"]
    assert baseline["columns"] == ["x1", "x2"]
    for name, sign in (("auc", 1), ("brier", -1)):
        gap = sign * (own[name]["value"] - baseline["metrics"][name]["value"])
        assert baseline["gain"][name]["value"] == pytest.approx(gap)
    assert all(gain["low"] > 0 for gain in baseline["gain"].values())
    assert "does better than x1, x2 alone" in study.caveats[-1]


def test_net_benefit_is_compared_at_the_threshold():
    study = compare(baseline="x1", threshold=0.2)

    def net_benefit(probabilities):
        treated = FRAME.ill[probabilities[0, :, 1] >= 0.2]
        return (treated.sum() - (1 - treated).sum() / 4) / len(FRAME)

    full, small = study.models["logistic"].probabilities, study.baseline.probabilities
    gain = study.baseline.gain["net_benefit"].value
    assert gain == pytest.approx(net_benefit(full) - net_benefit(small))
    assert compare(baseline="x1").baseline.threshold == pytest.approx(FRAME.ill.mean())


def test_pairing_narrows_the_interval_and_noise_gains_nothing():
    study = compare(baseline="x0,x1", models=["knn", "tree"])
    gain, auc = study.baseline.gain["auc"], study.baseline.scores.metrics["auc"]
    assert gain.low < 0
    assert gain.high - gain.low < (auc.high - auc.low) / 2
    assert "No gain is shown" in study.caveats[-1]


def test_a_dropped_score_can_be_the_baseline_of_a_blend_by_site():
    frame, seen = FRAME.assign(score=(FRAME.x0 * 3).round()), []
    options = {"site": "hospital", "drop": "score", "baseline": "score", "select": 2}
    medfast.train(frame, "ill", model="blend", on_comparison=seen.append, **options)
    (study,) = seen
    assert (study.baseline.model, study.baseline.columns) == ("blend", ["score"])
    assert "score" not in study.cohort.features
    assert [line.get_label() for line in study.plot_roc().axes[0].lines[1:3]] == [
        "blend",
        "baseline",
    ]
    assert "Gain over the baseline" in study.to_html()


def test_without_a_positive_class_there_is_no_net_benefit():
    frame = FRAME.assign(ill=np.where(FRAME.ill, "b", ["a", "c"] * 200))
    study = compare(frame, baseline="x1")
    assert list(study.baseline.gain) == ["auc", "brier"]
    assert "gain over it" in repr(study)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"baseline": "x9"}, "there is no column"),
        ({"baseline": ""}, "names no column"),
        ({"baseline": "ill"}, "cannot be a predictor"),
        ({"baseline": "copy"}, "copy of the target"),
        ({"baseline": "hospital", "site": "hospital"}, "named by --site"),
        ({"baseline": "typed", "drop": "typed"}, "text among its numbers"),
    ],
)
def test_wrong_baselines(options, message):
    frame = FRAME.assign(copy=FRAME.ill)
    if "typed" in options.values():
        frame["typed"] = ["l2", *map(str, np.arange(399) % 30)]
    with pytest.raises(InputError, match=message):
        compare(frame, **options)
