import json

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_iris

import medfast
from bench import leaks
from medfast import InputError, inspect
from medfast.tables.audit import interpolation, vocabulary
from tests.audit.cohorts import baseline, named, roles


def followed(n_rows=500, seed=0, entry=0.3):
    """Death, with days to it or to the end of a study that took patients in for a while."""
    rng = np.random.default_rng(seed)
    table = baseline(n_rows, seed + 1)
    end = rng.uniform(entry, 1, n_rows) * 1500
    death = rng.exponential(2500, n_rows) / np.exp((table["a"] - 60) / 24)
    return table.assign(k=np.minimum(end, death).round(), y=(death < end) * 1)


@pytest.mark.parametrize("entry", [0.3, 0.7, 1])
@pytest.mark.parametrize("labels", [(0, 1), (1, 2), ("vivant", "mort")])
def test_a_follow_up_time_is_found_without_its_name(entry, labels):
    table = followed(entry=entry)
    table["y"] = np.array(labels)[table["y"]]
    cohort = inspect(table, "y")
    assert (roles(cohort), list(cohort.features)) == ({"k": "follow-up"}, [*"abcd"])


def test_keep_restores_a_leak_and_the_conclusion_says_so():
    table = followed()
    result = medfast.compare(table, "y", models="logistic")
    assert "Left out as known only with the outcome: k (follow-up)." in result.caveats
    cohort = inspect(table, "y", keep="k")
    assert "k" in cohort.features
    assert "too high" in cohort.caveats[0]


@pytest.mark.parametrize(
    "name", ["futime", "OS_months", "days to death", "Nachbeobachtung", "time"]
)
def test_a_name_settles_a_time_that_its_values_cannot(name):
    times = np.random.default_rng(1).exponential(300, 400).round()
    table = baseline().rename(columns={"y": "status"}).assign(**{name: times})
    assert roles(inspect(table, "status")) == {name: "follow-up"}


@pytest.mark.parametrize("name", ["k", "protime", "symptom_days", "duration", "T3", "age", "year"])
@pytest.mark.parametrize("effect", [-1, 1])
@pytest.mark.parametrize("n_rows", [600, 30_000])
def test_baseline_times_stay(name, effect, n_rows):
    rng = np.random.default_rng(1)
    table = baseline(n_rows)
    shift = effect * table["y"]
    for values in (rng.normal(13 + 2 * shift, 2), rng.exponential(8 * 2.5**shift)):
        assert roles(inspect(table.assign(**{name: values.round(1)}), "y")) == {}


def test_a_time_without_a_ceiling_stays_and_is_named():
    table = baseline(1000)
    table["k"] = np.random.default_rng(0).gamma(np.where(table["y"], 1.4, 2.6), 100).round()
    cohort = inspect(table, "y")
    assert (roles(cohort), named(cohort, "possible-follow-up")) == ({}, ["k"])


def test_a_flat_predictor_of_a_rare_class_is_no_time():
    rng = np.random.default_rng(0)
    values = rng.uniform(0, 60, 40_000).round(1)
    table = baseline(40_000).assign(k=values, y=rng.random(40_000) < 0.3 * np.exp(-values / 15))
    assert roles(inspect(table, "y")) == {}


@pytest.mark.parametrize(("target", "other"), ["uv", "vu"])
def test_other_outcomes_go_with_their_times(target, other):
    rng = np.random.default_rng(0)
    end, relapse = rng.uniform(500, 2000, 600), rng.exponential(2000, 600)
    death = np.minimum(relapse + rng.exponential(500, 600), rng.exponential(20_000, 600))
    last = np.minimum(end, death)
    table = baseline(600).drop(columns="y")
    table = table.assign(p=np.minimum(relapse, last).round(), q=last.round())
    cohort = inspect(table.assign(u=relapse < last, v=death < end), target)
    assert roles(cohort) == {"p": "follow-up", "q": "follow-up", other: "another outcome"}


def test_a_cause_of_death_is_an_outcome_and_a_risk_factor_is_not():
    rng = np.random.default_rng(1)
    table = followed()
    table["u"] = table["y"] * rng.integers(2, size=500)
    table["v"] = rng.random(500) < 0.15 + 0.5 * table["y"]
    assert roles(inspect(table, "y")) == {"k": "follow-up", "u": "another outcome"}
    table = baseline().assign(died=table["v"], father_died=table["u"])
    assert roles(inspect(table, "y")) == {"died": "another outcome"}


@pytest.mark.parametrize("column", ["a", "b", "c"])
@pytest.mark.parametrize("shares", [[0.5], [0.92], [0.2, 0.7]])
@pytest.mark.parametrize("n_rows", [200, 20_000])
def test_a_measurement_of_which_the_target_is_a_cut(column, shares, n_rows):
    table = baseline(n_rows)
    table["y"] = np.digitize(table[column], table[column].quantile(shares))
    table.loc[table.index % 9 == 0, column] = np.nan
    cohort = inspect(table)
    assert (named(cohort, "target-cut"), roles(cohort)) == (
        [column],
        {column: "copy of the target"},
    )


def test_a_cut_with_slips_or_made_before_rounding():
    table = baseline(1000)
    table["y"] = (table["b"] > 9) ^ (table.index % 70 == 0)
    assert named(inspect(table), "target-cut") == ["b"]
    assert named(
        inspect(table.assign(y=table["c"] > 13.2, c=(table["c"] * 2.5).round())), "target-cut"
    ) == ["c"]


@pytest.mark.parametrize("distance", [3.8, 5, 12])
@pytest.mark.parametrize("scale", [np.positive, np.exp])
def test_a_strong_measurement_stays_and_is_named(distance, scale):
    table = baseline()
    table["k"] = scale(np.random.default_rng(1).normal(distance * table["y"]) / 2)
    cohort = inspect(table, "y")
    assert (roles(cohort), named(cohort, "strong-predictor")) == ({}, ["k"])
    assert "k" in cohort.caveats[0]


def test_one_iris_against_the_others_is_no_cut():
    assert inspect(load_iris(as_frame=True).frame, positive=0).features.shape == (150, 4)


def test_no_column_of_thousands_leaks_by_chance():
    values = np.random.default_rng(0).lognormal(size=(16, 3000))
    values[np.random.default_rng(1).random(values.shape) < 0.3] = np.nan
    assert roles(inspect(pd.DataFrame(values).add_prefix("g").assign(y=[0, 1] * 8))) == {}


@pytest.mark.parametrize("living", [np.nan, 0, 9999])
def test_a_day_of_death(living):
    table = baseline()
    table["k"] = np.where(table["y"], np.random.default_rng(0).integers(1, 900, 400), living)
    assert "k" not in inspect(table, "y").features


def test_being_blank_leaks_from_a_balanced_accuracy_of_nine_tenths():
    table = baseline().assign(y=np.arange(400) < 50)
    for n_well, gone in [(70, ["b", "u"]), (71, [])]:
        done = table.index < 50 + n_well
        cohort = inspect(table.assign(b=table["b"].where(done), u=done), "y")
        assert named(cohort, "target-blanks") == gone
        assert named(cohort, "telling-blanks") == ([] if gone else ["b"])


def oversampled(decimals):
    rng = np.random.default_rng(0)
    real = rng.normal(size=(340, 5)).round(decimals)
    cases = real[300:]
    nearest = ((cases[:, None] - cases) ** 2).sum(axis=2).argsort(axis=1)
    first = rng.integers(40, size=260)
    second = nearest[first, rng.integers(1, 6, 260)]
    made = cases[first] + rng.random((260, 1)) * (cases[second] - cases[first])
    table = pd.DataFrame(np.r_[real, made.round(decimals)]).add_prefix("x")
    return table.assign(y=table.index >= 300)


@pytest.mark.parametrize("decimals", [2, 3, 12])
def test_interpolated_rows_are_left_out_until_the_target_is_kept(decimals):
    table = oversampled(decimals)
    cohort = inspect(table.sample(frac=1, random_state=0))
    assert cohort.class_counts["False"] == 300
    assert abs(cohort.class_counts["True"] - 40) <= (4 if decimals == 2 else 1)
    assert len(cohort.frame) == len(cohort.features) == len(cohort.labels)
    assert "oversampled" in cohort.caveats[0]
    kept = inspect(table, keep="y")
    assert (len(kept.labels), "too high" in kept.caveats[0]) == (600, True)


def test_too_many_interpolated_rows_are_refused(monkeypatch):
    monkeypatch.setattr(interpolation, "_MAX_CLEANED_ROWS", 200)
    with pytest.raises(InputError, match=r"oversampling.*--keep y"):
        inspect(oversampled(3))


def test_coarse_or_dependent_columns_are_not_interpolated():
    rng = np.random.default_rng(0)
    first, second = rng.normal(size=(2, 3000))
    for columns in (
        rng.integers(1, 11, (3, 3000)),
        [first, 2 * first + 1, 3 - first],
        [first.round(3), second.round(3), first.round(3) + second.round(3)],
    ):
        table = pd.DataFrame(np.transpose(columns)).add_prefix("x")
        assert len(inspect(table.assign(y=rng.integers(2, size=3000))).labels) == 3000


def test_many_rows_without_a_target_are_a_caveat():
    table = baseline()
    assert inspect(table.assign(y=table["y"].mask(table.index < 20))).caveats == []
    assert "30%" in inspect(table.assign(y=table["y"].mask(table.index < 120))).caveats[0]


def test_the_command_shows_roles_and_evidence(saved):
    from typer.testing import CliRunner

    from medfast.cli import app

    arguments = ["inspect", str(saved(followed().to_csv(index=False))), "--target", "y"]
    lines = CliRunner().invoke(app, arguments).output.splitlines()
    assert ["k", "numeric", "follow-up", "no"] in [line.split()[:4] for line in lines]
    columns = json.loads(CliRunner().invoke(app, [*arguments, "--json"]).output)["columns"]
    assert [column["role"] for column in columns] == [*["predictor"] * 4, "target", "follow-up"]
    assert "censored" in columns[-1]["evidence"]
    assert all(column["evidence"] for column in columns)


def test_a_long_name_is_matched_at_once():
    name = "days" * 2000 + "x"
    assert vocabulary.time_hint(name) == "none"
    assert not vocabulary.names_an_outcome(name)


@pytest.mark.parametrize("kind", [k for k in leaks.KINDS if "until" not in k and "drop" not in k])
def test_simulated_tables(kind):
    assert sum(leaks.is_handled(kind, 0, run) for run in range(10)) >= 8


@pytest.mark.filterwarnings("error")
def test_a_number_near_the_largest_raises_no_warning():
    table = baseline()
    table["c"] = np.where(table["y"], 0.3, 1) * np.abs(table["c"] - 10) * 1e306
    assert "a" in inspect(table).features
