from functools import cache, partial

import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import train_test_split

import medfast
from bench.data import SEED, SUITE
from bench.support import peer


@cache
def split(cell):
    X = pd.read_csv(SUITE[cell])
    y = X.pop(X.columns[-1])
    return train_test_split(X, y, stratify=y, random_state=SEED)


def measure_model(measure, cell, make):
    X, new, y, truth = split(cell)

    def probabilities(make):
        return make().fit(X, y).predict_proba(new)

    def auc(found):
        return roc_auc_score(pd.get_dummies(truth), found)

    expected = auc(probabilities(partial(medfast.AdditiveClassifier, n_threads=1)))

    def check(found):
        assert auc(found) == pytest.approx(expected, abs=0.15)

    measure(partial(probabilities, make), check=check, target=100)


class TestAdditive:
    """The additive model, fit + predict.

    Three quarters of each table in `MEDFAST_SUITE` are fitted. InterpretML's EBM has its defaults,
    but no pairs of columns, which would slow it. Its AUC on the last quarter, as few as 48 rows,
    must be within 0.15 of medfast's. The target is 100×.
    """

    cells = SUITE
    quick = tuple(SUITE)[3:4]

    def test_medfast(self, measure, cell):
        measure_model(measure, cell, medfast.AdditiveClassifier)

    def test_ebm(self, measure, cell):
        ebm = peer("interpret.glassbox").ExplainableBoostingClassifier
        measure_model(measure, cell, partial(ebm, n_jobs=-1, interactions=0))
