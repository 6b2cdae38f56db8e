import json

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

import medfast
from medfast import InputError
from tests.study.tables import hospitals


def by_site(frame, **options):
    return medfast.compare(frame, "ill", **{"site": "hospital", "models": []} | options)


def test_each_site_is_scored_by_a_fit_to_the_others():
    frame = hospitals((60, 90, 120, 70), shifts=[0, 0, 2.5, 0])
    study = by_site(frame)
    assert study.design.data.schema.names == ["x0", "x1", "x2"]
    risks = study.models["logistic"].probabilities[0, :, 1]
    shown = json.loads(json.dumps(study.to_dict(), allow_nan=False))
    assert (shown["folds"], shown["repeats"]) == (4, 1)
    parts = zip(study.design.folds, shown["sites"], frame.groupby("hospital"), strict=True)
    for fold, site, (name, rows) in parts:
        assert fold.test.tolist() == rows.index.tolist()
        assert fold.training.rows.tolist() == frame.index.difference(rows.index).tolist()
        assert (site["name"], site["rows"], site["events"]) == (name, len(rows), rows.ill.sum())
        values = {metric: estimate["value"] for metric, estimate in site["metrics"].items()}
        assert values["auc"] == pytest.approx(roc_auc_score(rows.ill, risks[rows.index]))
        assert values["observed_expected"] == pytest.approx(
            rows.ill.sum() / risks[rows.index].sum()
        )
    auc = shown["pooled"]["auc"]
    assert (
        auc["prediction_low"] <= auc["low"] < auc["value"] < auc["high"] <= auc["prediction_high"]
    )
    assert any("At a new site" in caveat for caveat in study.caveats)
    assert any("H02 (too low)" in caveat for caveat in study.caveats)
    assert max(map(len, repr(study).splitlines())) < 80


def test_a_sites_outcomes_do_not_reach_its_predictions():
    frame = hospitals([40] * 7)
    flipped = frame.assign(ill=frame.ill ^ (frame.hospital == "H00"))
    first, second = (by_site(table, models=["knn"], select=2) for table in (frame, flipped))
    for name in ("logistic", "knn"):
        before, after = first.models[name].probabilities[0], second.models[name].probabilities[0]
        assert np.array_equal(before[:40], after[:40])
        assert not np.array_equal(before[40:], after[40:])


@pytest.mark.parametrize(
    ("sizes", "are_by_site"),
    [([1500] * 6, True), ([50] * 4, False), ([50, 900, 20, 20, 20, 20], False)],
)
def test_inner_splits_are_by_site_where_there_are_enough(sizes, are_by_site):
    frame = hospitals(sizes)
    training = by_site(frame).design.folds[0].training
    sites = frame.hospital.to_numpy()
    assert [not set(sites[s.train]) & set(sites[s.test]) for s in training.inner] == [
        are_by_site
    ] * 3
    if are_by_site:  # or calibration would learn the prevalence of the first few
        used = training.inner_for(400, frame.ill.to_numpy())
        assert len({site for split in used for site in sites[split.test]}) == 5


def test_a_patient_seen_at_two_sites_is_never_on_both_sides():
    frame = hospitals([50] * 7).assign(patient=np.arange(350) + 1000)
    frame.loc[50:59, "patient"] = np.arange(10) + 1000
    frame.loc[100:104, "patient"] = np.arange(5) + 1300
    study = by_site(frame, group="patient")
    patients = frame.patient.to_numpy()
    for fold in study.design.folds:
        for train, test in [(fold.training.rows, fold.test), *(s[:2] for s in fold.training.inner)]:
            assert not set(patients[train]) & set(patients[test])
    assert len(study.design.tested) == 350
    assert any("several sites" in note and "10 rows" in note for note in study.notes)


def test_numbers_that_restart_at_each_site_are_different_patients():
    frame = hospitals([60] * 3).assign(patient_id=np.tile(np.arange(1, 61), 3))
    study = by_site(frame)
    assert [len(fold.training.rows) for fold in study.design.folds] == [120] * 3

    rng = np.random.default_rng(0)
    for name in ("x0", "x1", "x2"):  # now they are the same sixty people
        frame[name] = np.tile(frame[name][:60], 3) + rng.normal(0, 0.05, 180)
    with pytest.raises(InputError, match="too few are left to train on"):
        by_site(frame)


def test_intervals_widen_where_sites_differ():
    def width(shifts):
        study = by_site(hospitals([1000] * 5, shifts))
        intercept = study.recommended_scores.metrics["calibration_intercept"]
        return intercept.high - intercept.low

    assert width([-1, -0.5, 0, 0.5, 1]) > 4 * width(None)


def test_a_model_that_works_at_every_site_beats_the_majority_however_they_differ():
    frame = hospitals([400] * 3)
    frame.loc[:399, ["x0", "x1"]] += np.random.default_rng(0).normal(0, 2, (400, 2))
    study = by_site(frame)
    assert all(site.scores.metrics["auc"].low > 0.5 for site in study.by_site.sites)
    assert study.recommended_scores.metrics["auc"].low < 0.5
    assert study.outcome != "no_better_than_majority"


def test_a_site_of_one_class_and_tiny_sites():
    frame = hospitals((80, 80, 80, 20, 3, 1), shifts=[0, 0, 0, -50, 0, 0])
    frame.loc[:1, "hospital"] = None
    study = by_site(frame)
    shown = study.to_dict()
    assert [site["name"] for site in shown["sites"]] == ["H00", "H01", "H02", "H03"]
    assert shown["tested_rows"] == len(frame) - 2
    metrics = shown["sites"][3]["metrics"]
    assert metrics["auc"]["value"] is None
    assert metrics["observed_expected"]["value"] == 0
    assert [shown["pooled"][name]["sites"] for name in ("auc", "observed_expected")] == [3, 4]
    assert any("at H03, because all rows there are of one class" in note for note in study.notes)
    assert any("fewer than 5 patients: 2 sites" in note for note in study.notes)
    page = study.to_html()
    assert "H03" in page
    assert not any(name in page + repr(study) for name in ("H04", "H05"))


def test_two_sites_give_no_range():
    study = by_site(hospitals((100, 100)))
    pooled = study.to_dict()["pooled"]["auc"]
    assert pooled["low"] < pooled["high"]
    assert pooled["prediction_low"] is None
    assert any("Two sites" in caveat for caveat in study.caveats)


def test_three_classes_and_numbered_sites():
    frame = hospitals()
    frame["ill"] += frame.x0 + np.random.default_rng(0).normal(size=len(frame)) > 1
    frame["hospital"] = frame.hospital.str[1:].astype(int) * 10
    study = by_site(frame)
    assert [(site.name, site.events) for site in study.by_site.sites][1] == ("10", None)
    assert "Forest plot" in study.to_html()


def test_another_name_for_the_site_is_no_predictor():
    frame = hospitals()
    frame["beds"] = frame.hospital.map({"H00": 120, "H01": 90, "H02": 800, "H03": 310})
    assert "beds" not in medfast.inspect(frame, "ill", site="hospital").features
    assert "beds" in medfast.inspect(frame, "ill", site="hospital", keep="beds").features


def test_the_audit_points_to_site():
    frame = hospitals()
    with pytest.raises(InputError, match="pass --site hospital in place of --group"):
        medfast.compare(frame, "ill", group="hospital")
    (finding,) = (f for f in medfast.inspect(frame, "ill").findings if f.kind == "site")
    assert "--site hospital" in finding.message
    assert medfast.inspect(frame[["x0", "ill", "hospital"]], site="hospital").target == "ill"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"site": "hopsital"}, "Did you mean hospital"),
        ({"site": "ill"}, "also the column of --target"),
        ({"site": "x0"}, "needs two sites of at least 5 patients"),
        ({"site": "same"}, "does not have two different values"),
        ({"site": "outcome"}, "each site has only one class"),
        ({"keep": "hospital"}, "is the site"),
        ({"group": "hospital"}, "also the column of --group"),
        ({"split_at": "x0=0"}, "not both"),
    ],
)
def test_wrong_sites(options, message):
    frame = hospitals().assign(same="a")
    with pytest.raises(InputError, match=message):
        by_site(frame.assign(outcome=frame.hospital + frame.ill.astype(str)), **options)


def test_training_by_site_saves_a_model_that_needs_no_site():
    frame, seen = hospitals(), []
    model = medfast.train(
        frame, "ill", site="hospital", model="logistic", on_comparison=seen.append
    )
    assert (
        model.metrics
        == seen[0].recommended_scores.metrics
        == by_site(frame).recommended_scores.metrics
    )
    plain = medfast.train(frame, "ill", drop="hospital", model="logistic")
    rows = frame.drop(columns="hospital")
    assert np.allclose(model.predict_proba(rows), plain.predict_proba(rows))


def dated(n_rows=240):
    frame = hospitals([n_rows]).drop(columns="hospital")
    days = pd.date_range("2018-01-01", periods=n_rows, freq="6D")
    return frame.assign(seen=days, year=days.year).sample(frac=1, random_state=0, ignore_index=True)


def by_time(frame, split_at, **options):
    return medfast.compare(frame, "ill", split_at=split_at, **{"models": []} | options)


@pytest.mark.parametrize(
    ("split_at", "spelling"),
    [
        ("year=2020", None),
        ("seen=2020", None),
        ("seen = 2020-01", "%Y-%m-%d"),
        ("seen=2020-01-01", "%d.%m.%Y"),
        ("seen=1 Jan 2020", "%m/%d/%Y"),
    ],
)
def test_a_split_trains_on_the_past_and_tests_on_the_rest(split_at, spelling):
    frame = dated()
    written = frame.assign(seen=frame.seen.dt.strftime(spelling)) if spelling else frame
    study = by_time(written, split_at)
    (fold,) = study.design.folds
    assert fold.training.rows.tolist() == frame.index[frame.year < 2020].tolist()
    assert fold.test.tolist() == frame.index[frame.year >= 2020].tolist()
    assert ("year" in study.cohort.features) == split_at.startswith("seen")


def test_a_split_scores_as_a_validation_of_the_earlier_model_does():
    frame = dated(400).drop(columns="seen")
    study = by_time(frame, "year=2021", subgroup="x2", sensitivity=0.9)
    model = medfast.train(frame[frame.year < 2021], "ill", drop="year", model="logistic")
    expected = model.validate(frame[frame.year >= 2021]).scores.metrics["auc"]
    assert vars(study.recommended_scores.metrics["auc"]) == pytest.approx(vars(expected), abs=0.005)
    assert sum(part.rows for part in study.subgroups) == (frame.year >= 2021).sum()
    assert "temporal validation" in study.to_html()
    assert "-fold" not in repr(study)


def test_a_returning_patient_is_not_tested():
    frame = dated().assign(patient=np.arange(240) + 500)
    earlier, later = frame.index[frame.year < 2020], frame.index[frame.year >= 2020]
    frame.loc[later[:7], "patient"] = frame.patient[earlier[:7]].to_numpy()
    frame.loc[later[7], "year"] = np.nan
    study = by_time(frame, "year=2020", group="patient")
    assert study.design.tested.tolist() == later[8:].tolist()
    assert study.design.folds[0].training.rows.tolist() == earlier.tolist()
    assert any("7 rows" in note for note in study.notes)


@pytest.mark.parametrize(
    ("split_at", "message"),
    [
        ("year=2018", "nothing to train on. It runs from 2018 to 2021"),
        ("seen=2030-01-01", "nothing to test on. It runs from 2018-01-01 to 2021-12-05"),
        ("seen=2018-01-10", "leaves 2 patients to train on"),
        ("seen=2021-12-01", "leaves 1 patient to test on"),
        ("year", "COL=VALUE"),
        ("year>=2020", "COL=VALUE"),
        ("year=", "COL=VALUE"),
        ("year=soon", "holds numbers from 2018 to 2021"),
        ("year=nan", "is not one"),
        ("seen=03/04/2020", "is not clearly one"),
        ("ward=b", "must hold dates or numbers"),
        ("unclear=2020", "whether the day or the month comes first"),
        ("late=1", "all of one class"),
    ],
)
def test_wrong_splits(split_at, message):
    frame = dated().assign(ward=["a", "b"] * 120, unclear=["01/02/2019", "03/04/2021"] * 120)
    frame["late"] = frame.ill * (frame.year > 2020)
    with pytest.raises(InputError, match=message):
        by_time(frame, split_at)
