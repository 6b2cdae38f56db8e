import numpy as np
import pytest
from scipy.special import expit
from sklearn.metrics import roc_auc_score

from bench.data import SEED
from medfast.data.outcome import Outcome
from medfast.stats.bootstrap import Bootstrap
from medfast.stats.predictions import Predictions
from medfast.stats.scores import replicate

N_ROWS, N_RESAMPLES = 2126, 2000


def scores():
    rng = np.random.default_rng(SEED)
    labels = (rng.random(N_ROWS) < 0.22).astype(int)
    return labels, expit(rng.normal(size=N_ROWS) + 1.5 * labels - 2)


def check(interval):
    value = roc_auc_score(*scores())
    assert interval == pytest.approx((value - 0.019, value + 0.019), abs=0.005)


class TestBootstrap:
    """Bootstrap.

    An interval for AUC from 2,000 resamples of 2,126 rows. The target is 100×.
    """

    cells = quick = ("auc-2126",)

    def test_medfast(self, measure, cell):
        labels, risk = scores()

        def run():
            rows = Predictions(Outcome(labels, ["0", "1"]), np.c_[1 - risk, risk], 0 * labels)
            bootstrap = Bootstrap.draw(None, N_ROWS, 0)
            replicates = replicate([rows], bootstrap, cross_validated=False, metrics=["auc"])
            auc = replicates.scores().metrics["auc"]
            return auc.low, auc.high

        measure(run, check=check)

    def test_sklearn(self, measure, cell):
        labels, risk = scores()

        def run():
            resamples = np.random.default_rng(0).integers(N_ROWS, size=(N_RESAMPLES, N_ROWS))
            areas = [roc_auc_score(labels[rows], risk[rows]) for rows in resamples]
            return tuple(np.quantile(areas, [0.025, 0.975]))

        measure(run, check=check, target=100)
