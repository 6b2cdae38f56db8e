import json

import numpy as np
import pytest
from typer.testing import CliRunner

import medfast
from medfast.cli import app
from tests.reference.survival import aalen_johansen, cohort

OPTIONS = {"target": "status", "positive": 1, "time": "years", "horizon": 2}
SITE = cohort(900, seed=1, competing=0.2)[0]


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    path = tmp_path_factory.mktemp("models") / "risk.medfast"
    medfast.train(cohort(1500, competing=0.2)[0], model="cox", output=path, **OPTIONS)
    return path


@pytest.fixture(scope="module")
def model(path):
    return medfast.load(path)


def test_a_saved_model_knows_its_horizon_and_says_so(model, tmp_path):
    assert model.horizon == 2
    assert "status by years 2" in repr(model)
    findings = model.predict_file(SITE.drop(columns=["years", "status"]), tmp_path / "out.csv")
    assert findings[0].message == "probability_1 is the risk of status by years 2."


def test_validation_allows_for_censoring_unasked(model):
    found, risks = model.validate(SITE), model.predict_proba(SITE)[:, 1]
    observed = aalen_johansen(SITE.years, SITE.status, 2)
    assert len(found.labels) == len(SITE)
    assert found.scores.metrics["observed_expected"].value == pytest.approx(observed / risks.mean())
    assert found.to_dict()["follow_up"]["risk"] == pytest.approx(observed)
    assert [group["rows"] for group in found.to_dict()["risk_groups"]] == [225] * 4
    assert "by years 2" in repr(found)
    assert "highest risk" in repr(found)
    assert "Aalen–Johansen" in found.to_html()


def test_another_site_may_have_other_names_units_and_labels(model, path, tmp_path):
    ending = np.take(["lost", "relapse", "died"], SITE.status)
    other = SITE.assign(months=12 * SITE.years, end=ending).drop(columns=["years", "status"])
    other.to_csv(tmp_path / "site.csv", index=False)
    flags = "--target end --time months --horizon 24 --positive relapse --censored lost --json"
    run = CliRunner().invoke(
        app, ["validate", str(path), str(tmp_path / "site.csv"), *flags.split()]
    )
    found = json.loads(run.stdout)
    for name, estimate in model.validate(SITE).scores.metrics.items():
        assert found["metrics"][name]["value"] == pytest.approx(estimate.value)
    assert any("another unit" in finding["message"] for finding in found["findings"])


def test_rows_without_a_time_are_counted_and_left_out(model):
    found = model.validate(SITE.assign(years=SITE.years.mask(SITE.index < 7)))
    assert len(found.labels) == len(SITE) - 7
    assert any("no years: 7 rows" in finding.message for finding in found.findings)


@pytest.mark.parametrize(
    ("table", "options", "error"),
    [
        (SITE.drop(columns="years"), {}, "--time: there is no column"),
        (SITE.assign(years=SITE.years - 0.01), {}, "negative"),
        (SITE.assign(years=SITE.years.clip(upper=1.5)), {}, "beyond follow-up"),
        (SITE.assign(years=SITE.years * 365 + 3), {}, "no row has the event"),
        (SITE.assign(status=SITE.status.replace(2, 3)), {}, "does not know: 3"),
        (SITE, {"horizon": 3}, "by no other time"),
        (SITE, {"negative": 0}, "--censored"),
    ],
)
def test_follow_up_that_does_not_suit_the_model_is_refused(model, table, options, error):
    with pytest.raises(medfast.InputError, match=error):
        model.validate(table, **options)


def test_a_model_without_a_horizon_can_be_scored_against_follow_up():
    table = cohort(600, censoring=1e-9)[0]
    known = table.assign(status=(table.years <= 2).astype(int)).drop(columns="years")
    site = cohort(900, seed=1)[0]
    found = medfast.train(known, "status", model="logistic").validate(site, time="years", horizon=2)
    assert found.scores.metrics["observed_expected"].value == pytest.approx(1, abs=0.12)
