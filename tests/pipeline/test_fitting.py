from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import medfast
from medfast.pipeline.blend import blend
from medfast.pipeline.catalogue import CATALOGUE
from medfast.pipeline.fitting import Goal
from medfast.pipeline.learner import FitEstimator, Learner
from medfast.pipeline.link import Link
from medfast.stats.miscalibration import slope_and_intercept
from tests.pipeline.fits import LEARNERS, dataset, fit, training_set
from tests.study.tables import table


@pytest.mark.parametrize("model", LEARNERS)
def test_every_model_learns_from_a_messy_table_at_any_thread_count(model):
    frame = table(90, separation=3).assign(colour=list("abc") * 30, constant=1.0)
    frame.loc[::7, ["x1", "colour"]] = None
    data = dataset(frame)
    one, two = (fit(model, data, n_threads=count).pipeline for count in (1, 2))
    risks = one.predict_proba(data.values)
    assert_array_equal(risks, two.predict_proba(data.values))
    assert_allclose(risks.sum(axis=1), 1)
    accuracy = (one.decide(risks) == data.outcome.labels).mean()
    assert accuracy >= (0.5 if model == "majority" else 0.85)


@pytest.mark.parametrize("model", LEARNERS)
def test_nothing_is_learned_from_other_rows(model):
    data = dataset(table(120))
    values, labels = data.values.copy(), data.outcome.labels.copy()
    values[90:], labels[90:] = 1e3, 1
    changed = replace(data, values=values, outcome=replace(data.outcome, labels=labels))
    pipelines = [fit(model, version, np.arange(90), 2, 0.9).pipeline for version in (data, changed)]
    assert_array_equal(*(pipeline.predict_proba(data.values) for pipeline in pipelines))
    assert pipelines[0].threshold == pipelines[1].threshold


def test_inner_folds_keep_patients_whole():
    data = dataset(table(120).assign(who=np.arange(120) // 4), group="who")
    inner = training_set(data, np.arange(20, 120)).inner
    assert len(inner) == 3
    assert not any(set(split.train // 4) & set(split.test // 4) for split in inner)


def test_tuning_finds_the_setting_that_the_table_needs():
    noisy, fine = table(600, 1, separation=1), table(600, 1)
    fine["label"] = (fine.x0.rank() // 6 % 2).astype(int)
    many, few = (fit("knn", dataset(f, keep="x0")).settings["n_neighbors"] for f in (noisy, fine))
    assert many >= 15
    assert few <= 5


@pytest.mark.parametrize("cost", [0.01, 1.0])
def test_tuning_by_auc_leaves_sound_probabilities(monkeypatch, cost):
    learner = Learner(
        "ridge",
        "Ridge",
        FitEstimator("sklearn.linear_model:LogisticRegression"),
        lambda _: [{"C": cost}, {"C": 1.1 * cost}],
        calibrate="if tuned",
    )
    monkeypatch.setitem(CATALOGUE, "ridge", learner)
    study = medfast.compare(table(300, 40), "label", models="ridge")
    assert 0.7 < study.models["ridge"].scores.metrics["calibration_slope"].value < 1.5


@pytest.mark.parametrize("n_rows", [900, 15_000])
def test_an_untuned_model_is_calibrated_if_it_needs_it(n_rows):
    timid = {"n_estimators": 12, "max_depth": 1, "max_features": 1}
    forest = FitEstimator("sklearn.ensemble:RandomForestClassifier")
    pipeline = fit(
        Learner("timid", "", forest, lambda _: [timid]), dataset(table(n_rows, 2))
    ).pipeline
    new = table(5000, 2, seed=1)
    events = new.pop("label").to_numpy() == 1
    own, calibrated = (
        slope_and_intercept(model.predict_proba(new.to_numpy())[:, 1], events)[0][0]
        for model in (replace(pipeline, link=Link()), pipeline)
    )
    assert own > 1.4
    assert calibrated == pytest.approx(1, abs=0.25)


def test_spare_rows_are_whole_patients_and_never_a_class_s_last():
    frame = table(1200).assign(who=np.arange(1200) // 3)
    frame.loc[:2, "label"] = 2
    data = dataset(frame, group="who")
    for seed in range(20):
        needed, spare = training_set(data, np.arange(1140), seed=seed).spare(data)
        assert sorted([*needed, *spare]) == list(range(1140))
        assert not set(needed // 3) & set(spare // 3)
        assert 0 in needed
        assert 45 <= len(spare) <= 66


def test_the_decision_table_takes_categories_and_missing_values_as_they_are():
    frame = table(120, 1).assign(colour=list("abc") * 40)
    frame["x0"] = frame.x0.mask(frame.label == 1)
    pipeline = fit("decision-table", dataset(frame, keep="x0")).pipeline
    assert pipeline.predictor.estimator.is_categorical_.tolist() == [False, True]
    assert pipeline.predict_proba(np.array([[np.nan, 0]]))[0, 1] > 0.9


def test_a_tie_goes_to_the_better_probabilities():
    frame = table(100, separation=12)
    study = medfast.compare(frame, "label", models="knn,naive-bayes", keep="x0")
    briers = [model.scores.metrics["brier"].value for model in study.models.values()]
    assert study.models["knn"].scores.metrics["auc"].value == 1
    assert briers == sorted(briers)


def test_a_blend_is_its_members_mean_with_a_threshold_of_its_own():
    data, new = dataset(table(900, 6).iloc[:, ::-1]), dataset(table(4000, 6, seed=1).iloc[:, ::-1])
    fits = [fit(model, data, select=3, sensitivity=0.9) for model in ("logistic", "tree")]
    pipeline = blend(fits, Goal("auc", 0.9)).pipeline
    risks = pipeline.predict_proba(new.values)
    assert_allclose(risks, np.mean([one.pipeline.predict_proba(new.values) for one in fits], 0))
    assert pipeline.decide(risks)[new.outcome.labels == 1].mean() == pytest.approx(0.9, abs=0.04)
