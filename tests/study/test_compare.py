import json
import pickle
import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import accuracy_score, roc_auc_score

import medfast
from medfast.pipeline.catalogue import CATALOGUE
from tests.pipeline.fits import LEARNERS
from tests.study.tables import QUICK, table, without_times


@pytest.fixture(scope="module")
def study():
    frame = table(600).assign(sex=["f", "m", None] * 200)
    extras = {"select": 2, "sensitivity": 0.95, "prevalence": 0.02, "subgroup": "sex,x1"}
    return medfast.compare(frame, "label", models="naive-bayes", repeats=2, **extras)


def test_scores_are_those_of_the_held_out_probabilities(study):
    labels, model = study.cohort.labels, study.models["logistic"]
    repeats = list(zip(model.probabilities[..., 1], study.folds, strict=True))
    areas = [roc_auc_score(labels[f == k], p[f == k]) for p, f in repeats for k in range(5)]
    assert model.scores.metrics["auc"].value == pytest.approx(np.mean(areas))
    accuracy = np.mean([accuracy_score(labels, p > 0.5) for p, _ in repeats])
    assert study.to_frame().loc["logistic", "accuracy"] == pytest.approx(accuracy)
    assert set(study.models) == {"majority", "logistic", "naive-bayes"}
    assert (study.folds[0] != study.folds[1]).any()


def test_threshold_prevalence_and_subgroups(study):
    rates = {name: item.value for name, item in study.threshold.scores.metrics.items()}
    assert rates["sensitivity"] == pytest.approx(0.95, abs=0.025)
    assert study.threshold.value < 0.4
    hits, alarms = 0.02 * rates["sensitivity"], 0.98 * (1 - rates["specificity"])
    assert study.at_prevalence.ppv.value == pytest.approx(hits / (hits + alarms))
    assert [group.level for group in study.subgroups[:3]] == ["f", "m", "(missing)"]
    assert [group.rows for group in study.subgroups] == [200] * 6
    thirds = [group.scores.metrics["accuracy"].value for group in study.subgroups[3:]]
    assert np.mean(thirds) == pytest.approx(rates["accuracy"])


def test_a_subgroup_of_a_few_patients_is_withheld():
    frame = table(200).assign(who=np.arange(200) // 2, colour=["mauve"] * 8 + ["red", "blue"] * 96)
    study = medfast.compare(frame, "label", models=[], group="who", subgroup="colour")
    assert [group.level for group in study.subgroups] == ["blue", "red"]
    assert "mauve" not in repr(study) + json.dumps(study.to_dict()["subgroups"])
    assert "fewer than 5 patients: 1 subgroup" in study.notes[-1]


def test_the_blend_is_the_mean_of_its_members_held_out_probabilities():
    study = medfast.compare(table(), "label", models="blend")
    members = [study.models[name].probabilities for name in CATALOGUE["blend"].members]
    np.testing.assert_allclose(study.models["blend"].probabilities, np.mean(members, axis=0))


def test_one_model_is_reported_with_no_word_of_a_choice():
    study = medfast.compare(table(), "label", models="logistic")
    assert study.recommended_scores.metrics == study.models["logistic"].scores.metrics
    assert not re.search('choice|chosen|choosing|winner\\b[^"]', repr(study) + study.verdict)
    assert not re.search("for the choice|been chosen|for choosing", study.to_html())


def test_selection_and_importance_find_the_column_that_matters(study):
    assert next(iter(study.selection.items())) == ("x0", 10)
    assert sum(study.selection.values()) == 20
    assert study.importance.loc["x0", "low"] > 0.3
    assert study.importance["importance"].drop("x0").abs().max() < 0.02


def test_a_study_can_be_shown_and_stored(study):
    assert json.loads(json.dumps(study.to_dict(), allow_nan=False))["best"] == study.best
    assert max(map(len, repr(study).splitlines())) < 80
    assert pickle.loads(pickle.dumps(study)).to_dict() == study.to_dict()
    assert study.plot_roc().axes


def test_results_depend_on_the_seed_and_not_on_threads():
    def run(**options):
        study = medfast.compare(table(n_classes=3), "label", models=QUICK, **options)
        return without_times(study.to_dict())["models"]

    assert run(n_threads=1) == run(n_threads=3) != run(seed=1)


def test_wide_noise_scores_chance_with_selection_and_tuning():
    frames = (table(40, 2000, separation=0, seed=seed) for seed in range(2))
    studies = [medfast.compare(frame, "label", models="knn", select=5) for frame in frames]
    assert np.mean([s.best_scores.metrics["auc"].value for s in studies]) < 0.65
    assert {study.outcome for study in studies} == {"no_better_than_majority"}


def test_the_majority_has_an_auc_of_one_half_in_many_small_folds():
    study = medfast.compare(table(47, n_classes=3), "label", models="majority", folds=20)
    auc = study.models["majority"].scores.metrics["auc"]
    assert (auc.value, auc.low, auc.high) == (0.5, 0.5, 0.5)


@pytest.mark.parametrize(("n_rare", "note"), [(1, "lies in one fold"), (2, "3 of 5 test folds")])
@pytest.mark.parametrize("n_common", [1, 2])
def test_a_rare_class_runs_and_is_noted(n_rare, note, n_common):
    frame = table(60, n_classes=n_common)
    frame.loc[: n_rare - 1, "label"] = 2
    study = medfast.compare(frame, "label", models=QUICK)
    assert not study.unfinished
    assert note in study.notes[0]
    json.dumps(study.to_dict(), allow_nan=False)


def test_a_patient_is_never_on_both_sides():
    patients = table(40, separation=0).rename_axis("who").reset_index()
    frame = patients.loc[patients.index.repeat(5)].reset_index(drop=True)
    frame[["x0", "x1", "x2", "x3"]] += np.random.default_rng(0).normal(0, 0.01, (200, 4))
    study = medfast.compare(frame, "label", group="who", models="knn")
    assert pd.Series(study.folds[0]).groupby(frame.who).nunique().max() == 1
    assert study.models["knn"].scores.metrics["accuracy"].value < 0.7


def test_a_model_is_skipped_for_shape_unless_it_is_named(monkeypatch):
    for name in set(LEARNERS) - {"majority"}:
        monkeypatch.setitem(CATALOGUE, name, replace(CATALOGUE[name], max_rows=100))
    assert "more than 100 rows" in medfast.compare(table(), "label").unfinished["svm"]
    assert "svm" in medfast.compare(table(), "label", models="svm").models


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"models": "knn,xgboost"}, "one of 'majority'.* not 'xgboost'"),
        ({"folds": 1}, "folds must be"),
        ({"folds": 151}, "folds"),
        ({"folds": 150}, "no fold holds two classes"),
        ({"repeats": 0}, "repeats must be"),
        ({"seed": -1}, "seed must be"),
        ({"metric": "r2"}, "metric must be"),
        ({"select": 5}, "there are 4 features"),
        ({"time_limit": float("nan")}, "time limit must be"),
        ({"sensitivity": 90}, "sensitivity must be"),
        ({"prevalence": 0.1}, "needs a positive class"),
        ({"subgroup": "sex"}, "no column"),
        ({"scheduler": " "}, "empty"),
        ({"report": "no/such/folder.html"}, "folder does not exist"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(medfast.InputError, match=message):
        medfast.compare(table(n_classes=3), "label", **options)


def test_the_report_never_replaces_the_table(tmp_path):
    table().to_csv(path := tmp_path / "table.csv", index=False)
    with pytest.raises(medfast.InputError, match="overwrite"):
        medfast.compare(path, report=str(path))
    assert len(pd.read_csv(path)) == 150


def test_ctg(paper_data):
    study = medfast.compare(paper_data / "fetal_health.csv", models="knn,boosting")
    assert study.models["knn"].scores.metrics["accuracy"].value == pytest.approx(0.91, abs=0.012)
    assert study.best_scores.metrics["accuracy"].value >= 0.945


@pytest.mark.parametrize(
    ("file", "target", "most"),
    [("parkinsons.data", "status", 0.86), ("maternal_health_risk.csv", "RiskLevel", 0.72)],
)
def test_repeated_patients_do_not_inflate_scores(real_files, file, target, most):
    study = medfast.compare(real_files / file, target, models="knn", metric="accuracy")
    assert 0.55 < study.models["knn"].scores.metrics["accuracy"].value < most
