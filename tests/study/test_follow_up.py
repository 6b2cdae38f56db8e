from dataclasses import replace

import numpy as np
import pytest
from sklearn.dummy import DummyClassifier

import medfast
from medfast.data.follow_up import EVENT
from medfast.pipeline.catalogue import CATALOGUE, catalogue
from medfast.pipeline.learner import FitEstimator, Learner
from tests.pipeline.fits import dataset, fit
from tests.reference.survival import aalen_johansen, cohort

OPTIONS = {"positive": 1, "time": "years", "horizon": 2}


@pytest.fixture(scope="module")
def study():
    table, _ = cohort(500, competing=0.2)
    return medfast.compare(table, "status", folds=3, subgroup="smoker", sensitivity=0.8, **OPTIONS)


class TakesNoWeights(DummyClassifier):
    def fit(self, X, y):
        return super().fit(X, y)


def test_every_built_in_model_takes_weights(study):
    assert {"majority", "cox", "logistic", "forest", "boosting", "svm", "knn", "blend"} <= set(
        study.models
    )
    assert not study.unfinished


def test_models_that_take_no_weights_are_skipped_with_the_reason(monkeypatch):
    plain = Learner("plain", "No weights", FitEstimator(f"{__name__}:TakesNoWeights"))
    monkeypatch.setitem(CATALOGUE, "plain", plain)
    table = cohort(200)[0]
    study = medfast.compare(table, "status", models=["logistic", "plain"], folds=3, **OPTIONS)
    assert study.unfinished == {"plain": "skipped: it takes no row weights, which censoring needs"}
    with pytest.raises(
        medfast.InputError, match="plain cannot be trained: it takes no row weights"
    ):
        medfast.train(table, "status", model="plain", **OPTIONS)


@pytest.mark.parametrize(
    "name",
    [
        "naive-bayes",
        "kernel-bayes",
        "soft-set",
        "tree",
        "decision-table",
        "mlp",
        "in-rnn",
        "fisher-hmm",
    ],
)
def test_weighted_models_give_the_risk_by_the_horizon_on_average(study, name):
    assert study.models[name].scores.metrics["observed_expected"].value == pytest.approx(1, abs=0.1)


def test_the_null_model_is_the_cumulative_incidence_of_its_training_rows(study):
    follow_up, majority = study.cohort.follow_up, study.models["majority"]
    for fold in study.design.folds:
        training = follow_up.take(fold.training.rows)
        expected = aalen_johansen(training.times, training.status, 2)
        assert majority.probabilities[0, fold.test, 1] == pytest.approx(expected)
    for name in ("auc", "c_index"):
        assert vars(majority.scores.metrics[name]) == {"value": 0.5, "low": 0.5, "high": 0.5}


def test_the_outputs_speak_of_the_horizon(study):
    found, page = study.to_dict(), study.to_html()
    assert found["follow_up"]["horizon"] == 2
    assert {"auc", "brier", "c_index"} <= set(found["recommended_metrics"])
    assert sum(group["rows"] for group in found["risk_groups"]) == 500
    assert "by years 2" in repr(study)
    for words in ("by years 2", "Cumulative incidence by risk group", "inverse of", "competing"):
        assert words in page
    assert len(study.plot_risk_groups().axes[0].get_legend().texts) == 4


def test_what_needs_follow_up_says_so():
    table = cohort(200)[0].drop(columns="years")
    for options in ({"models": "cox"}, {"metric": "c_index"}):
        with pytest.raises(medfast.InputError, match="give --time and --horizon"):
            medfast.compare(table, "status", **options)
    plain = medfast.compare(table, "status", models="logistic")
    assert "c_index" not in plain.recommended_scores.metrics
    with pytest.raises(medfast.InputError, match="need a time and a horizon"):
        plain.plot_risk_groups()


def cut_short(table, rows):
    return table.mask(rows & (table.years > 1.5), table.assign(years=1.5, status=0), axis=0)


def test_both_sides_of_a_split_must_reach_the_horizon():
    table, options = cohort(600)[0].assign(ward=np.arange(600) % 3), OPTIONS | {"models": "cox"}
    with pytest.raises(medfast.InputError, match=r"training rows, which ends at 1\.5"):
        medfast.compare(cut_short(table, table.ward > 0), "status", site="ward", **options)
    later = table.ward == 2
    with pytest.raises(medfast.InputError, match="followed to the horizon"):
        medfast.compare(cut_short(table, later), "status", split_at="ward=2", **options)
    later[table.years.where(later).nlargest(3).index] = False
    few = medfast.compare(cut_short(table, later), "status", split_at="ward=2", **options)
    assert any("Only 3 test rows reached the horizon" in caveat for caveat in few.caveats)


@pytest.mark.parametrize("model", ["cox", "logistic", "boosting", "svm"])
def test_a_fit_learns_nothing_from_the_follow_up_of_other_rows(model):
    data, rows = dataset(cohort(400, competing=0.2)[0], "status", **OPTIONS), np.arange(300)
    follow_up = data.outcome.follow_up
    times, status = follow_up.times.copy(), follow_up.status.copy()
    times[300:], status[300:] = times[300:] / 9, 0
    outcome = data.outcome.by_horizon(replace(follow_up, times=times, status=status), ["0", "1"])
    first, second = (
        fit(catalogue(has_times=True)[model], given, rows, sensitivity=0.8).pipeline
        for given in (data, replace(data, outcome=outcome))
    )
    assert np.array_equal(first.predict_proba(data.values), second.predict_proba(data.values))
    assert first.threshold == second.threshold


@pytest.fixture(scope="module")
def heavily_censored():
    table, true_risk = cohort(8000, competing=0.3, censoring=0.9)
    data = dataset(table, "status", **OPTIONS)
    assert data.outcome.follow_up.is_lost.mean() > 0.5
    return data, true_risk(2)


@pytest.mark.parametrize(
    ("model", "error"),
    [("cox", 0.02), ("logistic", 0.02), ("additive", 0.025), ("boosting", 0.06), ("forest", 0.1)],
)
def test_heavy_censoring_and_a_competing_event_leave_the_risks_true(heavily_censored, model, error):
    data, truth = heavily_censored
    learner = catalogue(has_times=True)[model]
    assert isinstance(learner, Learner)
    pipeline = fit(learner, data, sensitivity=0.8).pipeline
    new, true_risk = cohort(4000, seed=1, competing=0.3)
    truth, risks = true_risk(2), pipeline.predict_proba(new.iloc[:, :4].to_numpy(float))[:, 1]
    assert risks.mean() == pytest.approx(truth.mean(), abs=0.025)
    assert np.abs(risks - truth).mean() < error
    sensitivity = truth[risks >= pipeline.threshold.value].sum() / truth.sum()
    assert sensitivity == pytest.approx(0.8, abs=0.04)
    # Leaving out the censored rows, or taking them as well, would be far off.
    has_event = data.outcome.follow_up.status_at_horizon == EVENT
    assert has_event[data.outcome.known].mean() - truth.mean() > 0.05
    assert truth.mean() - has_event.mean() > 0.1


def test_without_censoring_it_is_plain_classification():
    table, _ = cohort(300, censoring=1e-9)
    plain = table.assign(status=(table.years <= 2).astype(int)).drop(columns="years")
    found, expected = (
        medfast.compare(frame, "status", models="logistic", **options).recommended_scores.metrics
        for frame, options in ((table, OPTIONS), (plain, {}))
    )
    for name, estimate in expected.items():
        assert found[name].value == pytest.approx(estimate.value, abs=1e-6)
        assert vars(found[name]) == pytest.approx(vars(estimate), abs=5e-3)


@pytest.mark.parametrize(
    ("name", "target", "time", "horizon", "risk", "auc", "brier", "c_index"),
    [
        ("rotterdam", "death", "dtime", 1826, 0.256, 0.724, 0.167, 0.690),
        ("gbsg", "status", "rfstime", 1826, 0.508, 0.726, 0.214, 0.679),
        ("flchain", "death", "futime", 3652, 0.235, 0.832, 0.122, 0.796),
    ],
)
def test_public_cohorts_give_scikit_survivals_figures(
    followup_data, name, target, time, horizon, risk, auc, brier, c_index
):
    study = medfast.compare(
        followup_data / f"{name}.csv", target, time=time, horizon=horizon, models="cox", repeats=4
    )
    found = study.models["cox"].scores.metrics
    assert study.to_dict()["follow_up"]["risk"] == pytest.approx(risk, abs=5e-4)
    assert found["auc"].value == pytest.approx(auc, abs=0.015)
    assert found["brier"].value == pytest.approx(brier, abs=0.005)
    assert found["c_index"].value == pytest.approx(c_index, abs=0.01)
