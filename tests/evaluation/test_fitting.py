from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.linear_model import LogisticRegression

import medfast
from medfast.evaluation import planning
from medfast.evaluation.calibration import slope_and_intercept
from medfast.evaluation.catalog import MODELS
from medfast.evaluation.fitting import Fitter, fit_pipeline
from medfast.evaluation.options import Options
from medfast.evaluation.preprocessing import Dataset
from tests.evaluation.tables import table


@pytest.mark.parametrize("model", MODELS)
def test_every_model_learns_from_a_messy_table_at_any_thread_count(model):
    frame = table(90, separation=3).assign(site=list("abc") * 30, constant=1.0)
    frame.loc[::7, ["x1", "site"]] = None
    cohort = medfast.inspect(frame, "label")
    values = Dataset.of(cohort).values
    one, two = (fit_pipeline(model, cohort, Options(n_threads=count)) for count in (1, 2))
    shares = one.predict_proba(values)
    assert_array_equal(shares, two.predict_proba(values))
    assert_allclose(shares.sum(axis=1), 1)
    assert (one.decide(shares) == cohort.labels).mean() >= (0.5 if model == "majority" else 0.85)


@pytest.mark.parametrize("model", ["logistic", "knn", "svm", "tree"])
def test_nothing_is_learned_from_other_rows(model):
    data = Dataset.of(medfast.inspect(table(120), "label"))
    changed = replace(data, values=data.values.copy(), labels=data.labels.copy())
    changed.values[90:], changed.labels[90:] = 1e3, 1
    options, pipelines = Options(select=2, sensitivity=0.9), []
    for version in (data, changed):
        plan = planning.plan_training(version, np.arange(90), options.select, 0)
        pipelines.append(Fitter(model, version, plan, options, 1).fit())
    assert_array_equal(*(pipeline.predict_proba(data.values) for pipeline in pipelines))
    assert pipelines[0].threshold == pipelines[1].threshold


def test_inner_folds_keep_patients_whole():
    cohort = medfast.inspect(table(120).assign(who=np.arange(120) // 4), "label", group="who")
    plan = planning.plan_training(Dataset.of(cohort), np.arange(20, 120), None, 0)
    assert len(plan.inner) == 3
    assert not any(set(split.train // 4) & set(split.test // 4) for split in plan.inner)


def test_tuning_finds_the_setting_that_the_table_needs():
    noisy, fine = table(600, 1, separation=1), table(600, 1)
    fine["label"] = (fine.x0.rank() // 6 % 2).astype(int)
    fits = (fit_pipeline("knn", medfast.inspect(f, "label"), Options()) for f in (noisy, fine))
    many, few = (fit.settings["n_neighbors"] for fit in fits)
    assert many >= 15
    assert few <= 5


@pytest.mark.parametrize(
    ("model", "peer"),
    [
        ("forest", RandomForestClassifier(7, max_depth=2, random_state=1)),
        ("forest", RandomForestClassifier(7, max_samples=50, random_state=1)),
        ("boosting", HistGradientBoostingClassifier(max_iter=7, early_stopping=False)),
    ],
)
def test_a_fit_in_steps_is_scikit_learns_own(model, peer):
    frame = table(30_000)
    frame.loc[7, "label"] = 2  # which most trees never draw
    y, X = frame.pop("label").to_numpy(), frame.to_numpy()
    fitted = MODELS[model].fit(peer.get_params(), X, y, 1, 2)
    assert_allclose(fitted.predict_proba(X[:50]), peer.fit(X, y).predict_proba(X[:50]))


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("solver", ["newton-cholesky", "lbfgs"])
def test_a_logistic_fit_in_steps_reaches_the_same_optimum(solver):
    frame, peer = table(15_000, 40, n_classes=3), LogisticRegression(solver=solver, tol=1e-6)
    y, X = frame.pop("label").to_numpy(), frame.to_numpy()
    fitted = MODELS["logistic"].fit(peer.get_params(), X, y, 1, 1)
    assert_allclose(fitted.predict_proba(X[:50]), peer.fit(X, y).predict_proba(X[:50]), atol=1e-3)


@pytest.mark.parametrize("cost", [0.01, 1.0])
def test_tuning_by_auc_leaves_sound_probabilities(monkeypatch, cost):
    spec = replace(MODELS["logistic"], grid=lambda _: [{"C": cost}, {"C": 1.1 * cost}])
    monkeypatch.setitem(MODELS, "logistic", spec)
    study = medfast.compare(table(300, 40), "label", models=[])
    assert 0.7 < study.models["logistic"].scores.metrics["calibration_slope"].value < 1.5


@pytest.mark.parametrize("n_rows", [900, 15_000])
def test_an_untuned_model_is_calibrated_if_it_needs_it(monkeypatch, n_rows):
    timid = {"n_estimators": 12, "max_depth": 1, "max_features": 1}
    monkeypatch.setitem(MODELS, "forest", replace(MODELS["forest"], grid=lambda _: [timid]))
    cohort, new = medfast.inspect(table(n_rows, 2), "label"), table(5000, 2, seed=1)
    pipeline, events = fit_pipeline("forest", cohort, Options()), new.pop("label").to_numpy() == 1
    own, calibrated = (
        slope_and_intercept(model.predict_proba(new.to_numpy())[:, 1], events)[0][0]
        for model in (replace(pipeline, calibration=None), pipeline)
    )
    assert own > 1.4
    assert calibrated == pytest.approx(1, abs=0.25)


def test_spare_rows_are_whole_patients_and_never_a_class_s_last():
    frame = table(1200).assign(who=np.arange(1200) // 3)
    frame.loc[:2, "label"] = 2
    data = Dataset.of(medfast.inspect(frame, "label", group="who"))
    for seed in range(20):
        needed, spare = planning.plan_training(data, np.arange(1140), None, seed).spare(data)
        assert sorted([*needed, *spare]) == list(range(1140))
        assert not set(needed // 3) & set(spare // 3)
        assert 0 in needed
        assert 45 <= len(spare) <= 66


def test_the_decision_table_takes_categories_and_missing_values_as_they_are():
    frame = table(120, 1).assign(site=list("abc") * 40)
    frame["x0"] = frame.x0.mask(frame.label == 1)
    pipeline = fit_pipeline("decision-table", medfast.inspect(frame, "label", keep="x0"), Options())
    assert pipeline.estimator.is_categorical_.tolist() == [False, True]
    assert pipeline.predict_proba(np.array([[np.nan, 0]]))[0, 1] > 0.9


def test_a_tie_goes_to_the_better_probabilities():
    study = medfast.compare(table(100, separation=12), "label", models="knn,naive-bayes")
    briers = [model.scores.metrics["brier"].value for model in study.models.values()]
    assert study.models["knn"].scores.metrics["auc"].value == 1
    assert briers == sorted(briers)
