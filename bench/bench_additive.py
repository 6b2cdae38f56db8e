from functools import cache, partial

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

import medfast
from bench.data import SUITE, suite_folds
from bench.support import peer


@cache
def fold(cell):
    return next(suite_folds(cell))


def ours(cell, **more):
    return medfast.AdditiveClassifier(categorical_features=fold(cell)[-1], **more)


def measure_model(measure, cell, make):
    train, labels, test, truth, _ = fold(cell)

    def probabilities(make):
        return make().fit(train, labels).predict_proba(test)

    def auc(found):
        return roc_auc_score(np.eye(labels.max() + 1)[truth], found)

    expected = auc(probabilities(partial(ours, cell, n_threads=1)))

    def check(found):
        assert auc(found) == pytest.approx(expected, abs=0.15)

    measure(partial(probabilities, make), check=check, target=100)


class TestAdditive:
    """The additive model, fit + predict.

    One of five folds of each table in `MEDFAST_SUITE`. InterpretML's EBM has its defaults, but no
    pairs of columns, which would slow it. Its AUC on the fold, of as few as 38 rows, must be within
    0.15 of medfast's. The target is 100×.
    """

    cells = SUITE
    quick = tuple(SUITE)[3:4]

    def test_medfast(self, measure, cell):
        measure_model(measure, cell, partial(ours, cell))

    def test_ebm(self, measure, cell):
        ebm = peer("interpret.glassbox").ExplainableBoostingClassifier
        kinds = ["nominal" if has_levels else "continuous" for has_levels in fold(cell)[-1]]
        measure_model(measure, cell, partial(ebm, feature_types=kinds, n_jobs=-1, interactions=0))
