import tracemalloc
from functools import partial

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, logit
from typer.testing import CliRunner

import medfast
from medfast.cli import app
from medfast.data.training_columns import TrainingColumn
from medfast.deployment import explanation, prediction
from medfast.pipeline.calibration import Calibration
from medfast.pipeline.explain.attribution import Attribution, log_odds, to_log_odds
from medfast.pipeline.explain.background import Background
from medfast.pipeline.explain.permutations import Walks
from medfast.pipeline.link import Link
from medfast.report.canvas import to_svg
from tests.deployment.kinds import VERSION_1, new_rows, trained, with_links
from tests.deployment.patients import patients
from tests.reference.shapley import shapley

NAMES = ["logistic", "additive", "tree", "forest", "boosting", "blend", "svm", "naive-bayes"]
KINDS = [(name, n_classes) for name in NAMES for n_classes in (2, 3)] + [("cox", 2), ("points", 2)]


def assert_adds_up(model, rows):
    table = model.explain(rows)
    shown = [model.positive] * len(table) if model.positive else table["prediction"]
    risks = np.array([table[f"probability_{name}"][at] for at, name in enumerate(shown)])
    totals = table.filter(like="contribution_").sum(axis=1, skipna=False).to_numpy()
    np.testing.assert_allclose(expit(totals), risks, rtol=0, atol=1e-9)
    is_told = (risks > 0) & (risks < 1 - 1e-7)
    np.testing.assert_allclose(totals[is_told], logit(risks[is_told]), rtol=1e-7, atol=1e-7)


@pytest.mark.parametrize(("name", "n_classes"), KINDS)
def test_contributions_add_up_under_every_link(name, n_classes):
    for model in with_links(trained(name, n_classes)):
        assert_adds_up(model, new_rows(12))


@pytest.mark.parametrize("path", sorted(VERSION_1.glob("*.medfast")), ids=lambda path: path.stem)
def test_they_add_up_for_version_1_files(path):
    assert_adds_up(medfast.load(path), new_rows(8))


def test_they_add_up_after_an_update():
    assert_adds_up(trained("blend").update(patients(200, seed=3), folds=2), new_rows())


@pytest.mark.parametrize("name", ["additive", "blend", "naive-bayes"])
def test_a_row_does_not_depend_on_the_others(name, monkeypatch):
    model, rows = trained(name, 3), new_rows(12)
    whole = model.explain(rows)
    pd.testing.assert_frame_equal(model.explain(rows[7:8]), whole[7:8], check_exact=True)
    monkeypatch.setattr(prediction, "_BATCH_CELLS", 50)
    monkeypatch.setattr(explanation, "_BATCH_CELLS", 50)
    pd.testing.assert_frame_equal(model.explain(rows[::-1])[::-1], whole, check_exact=True)


def test_a_linear_term_is_its_slope_times_the_distance_from_the_mean():
    model, rows = trained("logistic"), patients(150)
    table = model.explain(rows)
    assert list(table.filter(like="contribution_")) == [
        f"contribution_{name}" for name in ("base", "age", "marker", "smoker", "site")
    ]
    older = model.predict_proba(rows.assign(age=rows["age"] + 1))[:, 1]
    slopes = logit(older) - logit(table["probability_sick"])
    expected = slopes * (rows["age"] - rows["age"].mean())
    np.testing.assert_allclose(table["contribution_age"], expected, atol=1e-7)
    by_site = table["contribution_site"].groupby(rows["site"])
    assert by_site.nunique().tolist() == [1, 1, 1]
    assert table.filter(like="contribution_").iloc[:, 1:].mean().abs().max() < 1e-9


@pytest.mark.parametrize("n_classes", [2, 4])
@pytest.mark.parametrize("is_calibrated", [False, True])
@pytest.mark.parametrize("scale", ["probabilities", "plain probabilities", "squashed logits"])
def test_parts_that_cancel_are_carried_as_those_that_nearly_do(scale, is_calibrated, n_classes):
    base = np.arange(1.0, n_classes + 1) / sum(range(n_classes + 1))
    push = 0.01 * (np.arange(n_classes) - (n_classes - 1) / 2)
    parts = np.array([[push, -push], [push, -0.999 * push]])
    link = Link(scale, Calibration(0.7, base) if is_calibrated else None)
    exactly, nearly = to_log_odds(Attribution.of(base, parts), link).parts[:, 0]
    assert abs(exactly).min() > 1e-4
    np.testing.assert_allclose(exactly, nearly, rtol=1e-3)


def test_log_odds_keep_their_digits_and_take_memory_in_proportion_to_the_classes():
    probabilities = np.full((200, 500), 1e-30)
    probabilities[:, 7] = 1
    tracemalloc.start()
    odds = log_odds(probabilities)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 10 * probabilities.nbytes
    np.testing.assert_allclose(odds[0, 6:8], np.log([1e-30, 1 / 499e-30]))


def test_the_background_has_the_columns_moments_and_no_row():
    generator = np.random.default_rng(0)
    skewed = np.append(generator.lognormal(size=900), np.full(100, np.nan))
    values = [skewed, 1.0 + (generator.random(1000) < 0.2), np.full(9, 4.0), np.full(9, np.nan)]
    columns = [TrainingColumn.of("x", own, None) for own in values]
    columns.append(TrainingColumn.of("x", np.array([0.0, 2, 2, 2]), ["a", "b", "c"]))
    rows = Background.of(columns).rows(2000, generator)
    assert np.isnan(rows).mean(axis=0) == pytest.approx([0.1, 0, 0, 1, 0], abs=1e-3)
    assert np.nanmean(rows[:, 0]) == pytest.approx(columns[0].mean, rel=0.01)
    assert np.nanstd(rows[:, 0]) == pytest.approx(columns[0].sd, rel=0.05)
    assert not np.isin(rows[:, 0], skewed).any()
    assert [set(rows[:, at]) for at in (1, 2, 4)] == [{1, 2}, {4}, {0, 2}]
    assert rows[:, 4].mean() == 1.5


def test_sampling_is_near_enumeration():
    def score(rows):
        a, b, c, _ = rows.T
        return (a * b + np.tanh(a + b * c))[:, None]

    generator = np.random.default_rng(1)
    columns = [TrainingColumn.of("x", generator.normal(size=500), None) for _ in range(4)]
    background, row = Background.of(columns), np.array([1.5, -1, 2, 3])
    many = background.rows(20_000, generator)

    def worth(row, known):
        return score(np.where(np.isin(range(4), list(known)), row, many)).mean(axis=0)

    (parts,) = Walks(score, background)(row[None]).parts
    np.testing.assert_allclose(parts, shapley(partial(worth, row), 4), atol=0.12)
    assert parts[3] == 0


def test_a_row_without_a_prediction_has_no_contributions():
    rows = new_rows(8)
    rows.loc[7, ["age", "marker", "smoker", "site"]] = np.nan
    blanks = trained("forest").explain(rows).filter(like="contribution_").isna()
    assert blanks.all(axis=1).tolist() == blanks.any(axis=1).tolist() == [False] * 7 + [True]
    with pytest.raises(medfast.InputError, match="has no prediction"):
        trained("forest").plot_contributions(rows, 7)


def test_a_column_called_base_keeps_its_own_contribution():
    table = patients().rename(columns={"age": "base"})
    model = medfast.train(table, model="logistic", folds=2)
    assert {"contribution_base", "contribution_base.1"} < set(model.explain(table))
    assert_adds_up(model, table)


def test_the_plots_name_the_columns_as_text():
    table = patients().rename(columns={"age": "$a_1$ <b>"})
    model = medfast.train(table, model="additive", folds=2)
    one, risk = to_svg(model.plot_contributions(table, 2)), model.predict_proba(table)[2, 1]
    assert f"$a_1$ &lt;b&gt;: {table.iloc[2, 1]:.0f}<" in one
    assert f">{risk:.1%}<" in one
    assert "1,000 of 3,000 rows" in to_svg(model.plot_contributions(pd.concat([table] * 25)))
    assert "very sick" in to_svg(trained("tree", 3).plot_contributions(new_rows()))
    for row in (120, -1, "2"):
        with pytest.raises(medfast.InputError, match="row"):
            model.plot_contributions(table, row)


def test_the_command(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    model, rows, plot = trained("boosting"), tmp_path / "rows.csv", tmp_path / "why.pdf"
    model.save(tmp_path / "m.medfast")
    new_rows().to_csv(rows, index=False)
    command = ["predict", "m.medfast", rows, "--explain", "-o", "out.csv", "--plot", plot]
    assert CliRunner().invoke(app, [*map(str, command)]).exit_code == 0
    written = pd.read_csv(tmp_path / "out.csv").filter(like="contribution_")
    pd.testing.assert_frame_equal(written, model.explain(rows).filter(like="contribution_"))
    assert plot.read_bytes().startswith(b"%PDF")
    with pytest.raises(medfast.InputError, match=r"must end in \.png"):
        model.predict_file(rows, tmp_path / "out.csv", plot=tmp_path / "why.jpg")
