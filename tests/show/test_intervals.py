"""The ratios' intervals, the bands, and how far a risk moves between refits."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm

from tests.show.clinic import FOLLOW_UP, RARE, clinic
from tests.show.conftest import trained


def complete(**options):
    table = clinic(**options).iloc[3:].drop(columns=["far", "crp"]).reset_index(drop=True)
    return table.assign(ward=table["ward"].where(table["ward"].isin(["east", "west"]), "north"))


def terms_of(model):
    """Those that are not a reference."""
    shown = model.show().to_dict()
    return [term for term in shown["terms"] if term["coefficient"] != 0]


def design(table, terms):
    keys = dict.fromkeys((term["column"], term["level"]) for term in terms)
    return np.column_stack([table[c] if v is None else table[c] == v for c, v in keys]).astype(
        float
    )


def ends(terms, key="odds_ratio"):
    return np.log([[term[key]["low"], term[key]["high"]] for term in terms])


@pytest.mark.parametrize("positive", ["a", "b"])
@pytest.mark.parametrize("n_rows", [600, 12_000])
def test_unpenalised_odds_ratios_and_intervals_are_statsmodels(positive, n_rows):
    table = complete(n_rows=n_rows)
    terms = terms_of(trained("logistic", table, positive=positive))
    fit = sm.Logit(table["y"].eq(positive).to_numpy(), sm.add_constant(design(table, terms))).fit(
        disp=0
    )
    found = [term["unpenalised_odds_ratio"] for term in terms]
    np.testing.assert_allclose(found, np.exp(fit.params[1:]), rtol=1e-5)
    # A bootstrap's ends are within its own noise of Wald's, also when a refit draws only a share.
    assert abs((ends(terms) - fit.conf_int()[1:]) / fit.bse[1:, None]).max() < 0.8


def test_so_are_those_of_three_classes():
    table = complete(n_classes=3)
    terms = terms_of(trained("logistic", table))
    fit = sm.MNLogit(table["y"].to_numpy(), sm.add_constant(design(table, terms))).fit(disp=0)
    found = [term["unpenalised_odds_ratio"] for term in terms]
    np.testing.assert_allclose(found, np.exp(fit.params[1:].T.ravel()), rtol=1e-5)


def test_and_hazard_ratios():
    table = complete(has_times=True)
    terms = terms_of(trained("cox", table, **FOLLOW_UP))
    fit = sm.PHReg(table["months"], design(table, terms), table["y"], ties="efron").fit()
    found = [term["unpenalised_hazard_ratio"] for term in terms]
    np.testing.assert_allclose(found, np.exp(fit.params), rtol=1e-5)


def test_a_patients_visits_do_not_narrow_the_intervals():
    table = complete().rename_axis("patient").reset_index()
    visits = table.loc[table.index.repeat(4)]
    once, often = (terms_of(trained("logistic", t, group="patient")) for t in (table, visits))
    assert np.diff(ends(often)).sum() / np.diff(ends(once)).sum() == pytest.approx(1, abs=0.15)


def test_what_the_table_cannot_tell_has_no_narrow_interval():
    table = complete()
    table["age in months"] = 12 * table["age"]
    table.loc[table.index[table["y"] == "a"][:8], "ward"] = RARE
    terms = {(t["column"], t["level"]): t for t in terms_of(trained("logistic", table))}
    assert terms["ward", RARE]["odds_ratio"]["low"] is None
    age = terms["age", None]
    assert age["unpenalised_odds_ratio"] is None
    assert age["odds_ratio"]["low"] < 1 < age["odds_ratio"]["high"]


def test_a_wide_table_has_no_intervals_and_says_why():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(60, 500))).add_prefix("g").assign(y=[0, 1] * 30)
    shown = trained("logistic", table).show()
    assert {term["odds_ratio"]["low"] for term in shown.to_dict()["terms"]} == {None}
    assert "There are no intervals" in " ".join(str(shown).split())
    assert "too many for a page" in shown.to_html()


@pytest.mark.parametrize("name", ["additive", "forest"])
def test_the_description_does_not_depend_on_threads(name):
    one, two = (trained(name, clinic(), n_threads=n).show().to_dict() for n in (1, 2))
    assert one == two


def test_a_risk_moves_as_it_does_between_real_training_tables():
    shown = trained("logistic", complete(n_rows=500)).show().to_dict()
    example, risk = pd.DataFrame([shown["example"]["values"]]), shown["stability"]["example"]["b"]
    assert risk["low"] < risk["value"] == shown["example"]["probabilities"]["b"] < risk["high"]
    risks, terms = [], [term for term in shown["terms"] if term["coefficient"]]
    for table in (complete(n_rows=500, seed=seed) for seed in range(60)):
        fit = sm.Logit(table["y"].eq("b").to_numpy(), sm.add_constant(design(table, terms))).fit(
            disp=0
        )
        risks += list(fit.predict(np.append(1, design(example, terms))[None]))
    assert risk["high"] - risk["low"] == pytest.approx(3.92 * np.std(risks), rel=0.3)


def test_recalibration_scales_a_band_with_its_curve(cases):
    before, after = (
        cases[name][0].show().to_dict()["curves"][0] for name in ("additive", "updated")
    )
    slope = cases["updated"][0].recalibration.calibration.slope
    assert np.less(before["low"], before["effects"]).all()
    for key in ("effects", "low", "high"):
        np.testing.assert_allclose(after[key], slope * np.array(before[key]), atol=1e-12)
