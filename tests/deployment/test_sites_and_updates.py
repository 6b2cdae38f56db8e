"""`validate` beyond its scores, `score` and `update`."""

import json

import numpy as np
import pytest
from scipy.special import expit, logit
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import brier_score_loss, roc_auc_score
from typer.testing import CliRunner

import medfast
from medfast import InputError
from medfast.cli import app
from tests.report.pages import Page
from tests.study.tables import hospitals


def site(n_rows=600, shift=0, seed=1):
    return hospitals([n_rows], [shift], seed).drop(columns="hospital")


@pytest.fixture(scope="module")
def model():
    return medfast.train(site(1000, seed=0), model="logistic")


def as_json(result):
    return json.loads(json.dumps(result.to_dict(), allow_nan=False))


def test_subgroups_and_prevalence(model):
    table = site().assign(sex=["f", "m", "m"] * 199 + ["x"] * 3)
    result = model.validate(table, subgroup="sex,x0", prevalence=0.1, threshold=0.3)
    shown = as_json(result)
    assert [part["column"] for part in shown["subgroups"]] == ["sex"] * 2 + ["x0"] * 3
    women = model.validate(table[table.sex == "f"], threshold=0.3)
    assert shown["subgroups"][0]["metrics"] == as_json(women)["metrics"]
    assert "Withheld for having fewer than 5 patients: 1 subgroup." in shown["notes"]
    found, spared = (shown["metrics"][name]["value"] for name in ("sensitivity", "specificity"))
    assert found == np.mean(model.predict_proba(table)[table.ill == 1, 1] >= 0.3)
    ppv = 0.1 * found / (0.1 * found + 0.9 * (1 - spared))
    assert shown["at_prevalence"]["ppv"]["value"] == pytest.approx(ppv)
    text = Page(result.to_html()).text
    assert all(words in text for words in ("Subgroups", "prevalence is 10%", "net benefit"))
    assert "logistic by sex" in repr(result)


def test_a_validation_pools_its_sites(model):
    table = hospitals([200] * 4, [0, 0, 0, 2], seed=3)
    result = model.validate(table, site="hospital")
    last = model.validate(table[600:])
    assert result.by_site.sites[3].scores.metrics == last.scores.metrics
    assert "H03 (too low)" in result.caveats[-1]
    assert "Forest plot" in result.to_html()


@pytest.mark.parametrize(("shift", "policy"), [(3, "everyone"), (-3, "no one")])
def test_a_model_that_does_harm_is_named(model, shift, policy):
    table = site(shift=shift)
    result = model.validate(table)
    (caveat,) = result.caveats
    assert caveat.startswith(f"The model does worse than treating {policy} at its threshold of 0.5")
    assert caveat in Page(result.to_html()).text
    treated = table.ill[model.predict_proba(table)[:, 1] >= 0.5]
    assert result.utility.model.value == pytest.approx((2 * treated - 1).sum() / len(table))
    assert result.utility.everyone.value == pytest.approx(2 * table.ill.mean() - 1)


def test_cases_alone_say_nothing_of_net_benefit(model):
    result = model.validate(site().query("ill == 1"))
    assert (result.utility, result.caveats) == (None, [])


@pytest.mark.parametrize("spread", [0.05, 1.5])
def test_calibrated_risks_are_rarely_said_to_do_harm(spread):
    rng, n_warned = np.random.default_rng(0), 0
    for _ in range(20):
        risk = expit(rng.normal(-1, spread, 200))
        table = site(200).assign(risk=risk, ill=(rng.random(200) < risk) * 1)
        n_warned += bool(medfast.score(table, "ill", risk="risk").caveats)
    assert n_warned <= 2


def test_scoring_a_models_risks_is_validating_it(model):
    table = site().assign(patient_id=np.arange(600) // 2, ward=["a", "b", "c"] * 200)
    options = {"subgroup": "ward", "threshold": 0.3, "prevalence": 0.2}
    expected = as_json(model.validate(table, **options))
    table.insert(0, "risk", model.predict_proba(table)[:, 1])
    table["notes"] = ["1.2.3", *map(str, range(599))]  # which no other command would read
    result = medfast.score(table, "ill", risk="risk", **options)
    found = as_json(result)
    for key in ("classes", "confusion", "counts", "net_benefit", "at_prevalence"):
        assert found[key] == expected[key]
    for name, estimate in found["metrics"].items():
        assert estimate == pytest.approx(expected["metrics"][name])
    assert found["metrics"]["brier"]["value"] == pytest.approx(
        brier_score_loss(table.ill, table.risk)
    )
    text = Page(result.to_html()).text
    assert all(words in text for words in ("Decision curve", "Subgroups", "column risk"))
    assert "training" not in text.lower()


def test_risks_as_people_write_them():
    table = site(200)
    risk = expit(table.x0).round(3)
    expected = roc_auc_score(table.ill[2:], risk[2:])
    table["written"] = [None, "n/a", *(f"{100 * value:.1f}%" for value in risk[2:])]
    table["ill"] = np.where(table.ill, "affected", "spared")
    result = medfast.score(table, risk="written", positive="affected")
    assert result.target == "ill"
    assert result.scores.metrics["auc"].value == pytest.approx(expected)
    assert result.probabilities[:, 0] == pytest.approx(risk[2:])
    assert any("no written: 2 rows" in finding.message for finding in result.findings)
    assert "worse than chance" in medfast.score(table, risk="written", positive="spared").verdict
    with pytest.raises(InputError, match="Name it with --positive"):
        medfast.score(table, risk="written")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"risk": "percent"}, "divide them by 100"),
        ({"risk": "x0"}, "a probability from 0 to 1"),
        ({"risk": "words"}, "holds no numbers"),
        ({"risk": "blank"}, "is empty"),
        ({"risk": "ill"}, "named by another option"),
        ({"risk": "rsik"}, "there is no column"),
        ({"risk": "risk", "prevalence": 5}, "prevalence"),
        ({"risk": "risk", "horizon": 5}, "needs --time"),
    ],
)
def test_wrong_risks(options, message):
    table = site(40).assign(risk=0.5, percent=np.arange(40), words=["low", "high"] * 20, blank=None)
    with pytest.raises(InputError, match=message):
        medfast.score(table, "ill", **options)


def test_an_update_is_logistic_recalibration(model, tmp_path):
    table = site(3000, shift=1.5)
    table["x0"] += np.random.default_rng(0).normal(size=3000)
    old = model.predict_proba(table)[:, 1]
    updated = model.update(table, output=tmp_path / "new.medfast")
    assert np.array_equal(model.predict_proba(table)[:, 1], old)
    peer = LogisticRegression(C=1e9, tol=1e-10).fit(logit(old)[:, None], table.ill)
    loaded = medfast.load(tmp_path / "new.medfast")
    new = loaded.predict_proba(table)
    assert np.array_equal(new, updated.predict_proba(table))
    assert new == pytest.approx(peer.predict_proba(logit(old)[:, None]), abs=0.005)
    assert loaded.recalibration.before == model.validate(table).scores.metrics
    before, after = loaded.recalibration.before, loaded.metrics
    assert after["auc"] == before["auc"]
    assert after["brier"].high < before["brier"].low
    again = loaded.validate(table)
    assert again.scores.metrics["log_loss"].value < after["log_loss"].value  # which was held out
    assert [finding.kind for finding in again.findings] == ["recalibration-table"]
    twice = loaded.update(table).predict_proba(table)
    assert twice == pytest.approx(new, abs=0.005)


@pytest.mark.parametrize("name", ["forest", "svm", "naive-bayes", "blend", "boosting"])
def test_any_model_can_be_updated(name, tmp_path):
    model = medfast.train(site(300, seed=0), model=name, folds=2)
    model.update(site(400, -2), output=tmp_path / "new.medfast")
    later = site(2000, -2, seed=2)
    old, new = (
        m.predict_proba(later)[:, 1] for m in (model, medfast.load(tmp_path / "new.medfast"))
    )
    assert roc_auc_score(later.ill, new) == pytest.approx(roc_auc_score(later.ill, old), abs=1e-4)
    assert abs(new.mean() - later.ill.mean()) < 0.04 < 0.2 < old.mean() - later.ill.mean()


def test_three_classes_are_updated():
    def graded(shift, seed):
        table = site(600, seed=seed)
        noise = np.random.default_rng(seed).normal(size=600)
        return table.assign(ill=np.digitize(table.x0 + shift + noise, [-1, 1]))

    table = graded(1, 2)
    updated = medfast.train(graded(0, 3), model="logistic").update(table)
    assert updated.predict_proba(table).sum(axis=0) == pytest.approx(
        np.bincount(table.ill), abs=0.01
    )


def test_a_threshold_is_set_again_for_what_it_was_set_for():
    rare, later = site(1500, -3), site(4000, -3, seed=2)
    given = medfast.train(site(seed=0), model="logistic", threshold=0.2)
    assert given.update(rare).threshold == 0.2
    aimed = medfast.train(site(seed=0), model="logistic", sensitivity=0.9)
    updated = aimed.update(rare)
    assert updated.threshold < aimed.threshold / 2
    assert updated.validate(later).scores.metrics["sensitivity"].value == pytest.approx(
        0.9, abs=0.05
    )
    assert aimed.update(rare, threshold=0.3).sensitivity is None


def test_wrong_updates(model, tmp_path):
    table, output = site(), tmp_path / "new.medfast"
    cases = {
        "seems to be the training table": site(1000, seed=0),
        'at least 5 patients of each class, and "1" has 0': table[table.ill == 0],
        "does not rank these patients": table.assign(ill=1 - table.ill),
        "pass --extrapolate": table.assign(x2=table.x2 + 50),
    }
    for message, wrong in cases.items():
        with pytest.raises(InputError, match=message):
            model.update(wrong, output=output)
    assert not output.exists()
    assert model.update(cases["pass --extrapolate"], extrapolate=True).recalibration.rows == 600
    with pytest.raises(TypeError, match="models"):
        model.update(table, models="knn")


def followed(shift, seed, n_rows=1200):
    """A third of the rows are censored before day 10, and `truth` is the risk by then."""
    table, rng = (
        hospitals([n_rows // 4] * 4, seed=seed).drop(columns="ill"),
        np.random.default_rng(seed + 9),
    )
    rate = 0.04 * np.exp(shift + 0.8 * table.x0)
    event, loss = rng.exponential(1 / rate), rng.exponential(20, n_rows)
    table = table.assign(days=np.minimum(event, loss), died=(event <= loss) * 1)
    return table, -np.expm1(-10 * rate)


@pytest.mark.parametrize("name", ["logistic", "cox"])
def test_every_figure_allows_for_censoring(name):
    table, truth = followed(0, 0)
    options, seen = {"time": "days", "horizon": 10}, []
    model = medfast.train(
        table,
        model=name,
        site="hospital",
        baseline="x1",
        on_comparison=seen.append,
        **options,
    )
    assert seen[0].by_site.pooled["observed_expected"].mean.value == pytest.approx(1, abs=0.06)
    assert list(seen[0].baseline.gain) == ["auc", "c_index", "brier", "net_benefit"]
    assert all(gain.low > 0 for gain in seen[0].baseline.gain.values())
    assert "Forest plot" in seen[0].to_html()
    scored = medfast.score(table.assign(risk=truth), "died", risk="risk", **options)
    assert scored.scores.metrics["observed_expected"].value == pytest.approx(1, abs=0.08)
    assert scored.utility.everyone.value == pytest.approx(2 * truth.mean() - 1, abs=0.06)
    other, truth = followed(1, 1)
    assert model.update(other).predict_proba(other)[:, 1].mean() == pytest.approx(
        truth.mean(), abs=0.03
    )


def test_follow_up_that_ends_before_the_horizon():
    table, _ = followed(0, 0)
    short = table.hospital == "H03"
    table.loc[short & (table.days > 5), ["days", "died"]] = 5, 0
    options = {"target": "died", "time": "days", "horizon": 10, "models": []}
    study = medfast.compare(table, site="hospital", **options)
    assert any("at H03, because no row there was followed" in note for note in study.notes)
    assert as_json(study)["pooled"]["auc"]["sites"] == 3
    with pytest.raises(InputError, match="no row with late from 1 on was followed to the horizon"):
        medfast.compare(table.assign(late=short * 1), split_at="late=1", **options)


def test_the_commands(model, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    model.save("old.medfast")
    table = site(shift=2)
    table.assign(risk=expit(table.x0)).to_csv("site.csv", index=False)

    def run(command):
        return CliRunner().invoke(app, command.split(), catch_exceptions=False).stdout

    updated = json.loads(run("update old.medfast site.csv -o new.medfast --json"))
    assert updated["after"]["brier"]["value"] < updated["before"]["brier"]["value"]
    assert updated["offsets"]["1"] == pytest.approx(2, abs=0.4)
    assert "after, cross-validated" in run("update old.medfast site.csv -o new.medfast")
    assert "At a prevalence of 0.1" in run("validate new.medfast site.csv --prevalence 0.1")
    assert "worse than treating everyone" in run("score site.csv --risk risk --report r.html")
    assert (tmp_path / "r.html").exists()
    with pytest.raises(InputError, match="overwrite"):
        run("update old.medfast site.csv -o old.medfast")
