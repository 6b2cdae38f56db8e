import numpy as np
import pytest
from scipy.optimize import brentq
from scipy.special import expit, logit
from scipy.stats import t
from statsmodels.stats.meta_analysis import combine_effects

from medfast.stats.intervals import Estimate, Z
from medfast.stats.jackknife import WithoutSite, with_sites, without_each_site
from medfast.stats.metrics import METRICS
from medfast.stats.pooling import between_variance, pool


def sites(seed):
    rng = np.random.default_rng(seed)
    variances = rng.uniform(0.05, 0.4, rng.integers(3, 12)) ** 2
    return rng.normal(1, np.sqrt(variances + (seed % 3) * 0.3)), variances


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize(
    ("metric", "back"),
    [("auc", expit), ("observed_expected", np.exp), ("calibration_slope", np.asarray)],
)
def test_pooling_follows_the_formulas(seed, metric, back):
    values, variances = sites(seed)

    def fit(tau_squared):
        weights = 1 / (variances + tau_squared)
        mean = weights @ values / weights.sum()
        return weights @ (values - mean) ** 2 - (len(values) - 1), mean, 1 / weights.sum()

    tau_squared = brentq(lambda x: fit(x)[0], 0, 100) if fit(0)[0] > 0 else 0
    _, mean, variance = fit(tau_squared)
    ends = back(values[:, None] + Z * np.sqrt(variances)[:, None] * [0, -1, 1])
    pooled = pool([*(Estimate(*row) for row in ends), Estimate(np.nan)], METRICS[metric])
    assert (pooled.n_sites, pooled.tau**2) == (len(values), pytest.approx(tau_squared))
    ranges = (pooled.mean, variance, 1), (pooled.new_site, variance + tau_squared, 2)
    for found, spread, lost in ranges:
        expected = back(np.array([mean, *t.interval(0.95, len(values) - lost, mean, spread**0.5)]))
        assert list(vars(found).values()) == pytest.approx(expected)


@pytest.mark.parametrize("seed", [1, 2, 4, 5])
def test_tau_is_that_of_statsmodels(seed):
    expected = combine_effects(*sites(seed), method_re="iterated").tau2
    assert between_variance(*sites(seed)) == pytest.approx(expected, rel=1e-3)


def test_a_perfect_site_still_counts():
    usual = [Estimate(*expit(logit(0.8) + np.array([0, -0.5, 0.5])))] * 3
    pooled = pool([*usual, Estimate(1, 0.9, 1)], METRICS["auc"])
    assert pooled.n_sites == 4
    assert 0.8 < pooled.mean.value < 0.95


def test_one_site_is_not_pooled():
    assert pool([Estimate(0.8, 0.7, 0.9)], METRICS["auc"]).to_dict()["value"] is None


def test_the_jackknife_of_a_mean_gives_students_interval_over_sites():
    codes = np.repeat([3, 5, 8, 9], 10)
    values = np.random.default_rng(0).normal(codes)
    jackknife = without_each_site(codes)
    without = WithoutSite.of(jackknife.mean(values), jackknife, METRICS["brier"])
    means = values.reshape(4, 10).mean(axis=1)
    reach = t.ppf(0.975, 3) * means.std(ddof=1) / 2
    assert Z * with_sites(0, without) ** 0.5 == pytest.approx(reach)
    assert with_sites(100, without) == 100
    assert without_each_site(codes[:20]) is None


def test_unequal_sites_count_as_fewer():
    jackknife = without_each_site(np.repeat(np.arange(6), [100, 100, 100, 10, 10, 10]))
    by_rows, by_pairs = (
        WithoutSite.of(np.ones(7), jackknife, METRICS[n]) for n in ("brier", "auc")
    )
    assert (by_rows.n_effective, by_pairs.n_effective) == pytest.approx((3.59, 3.06), abs=0.01)
