"""The risk score: fit and predict with six items, on one fold of each table in MEDFAST_SUITE.

FasterRisk chooses among deciles, categories and missingness. It needs NumPy below 2.3, so it is no
part of the extra `bench`. `python -m bench.risk_scores` compares accuracy over all five folds.
"""

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from bench import risk_scores

pytestmark = pytest.mark.parametrize("cell", risk_scores.TABLES, ids=lambda path: path.stem)


def run(measure, cell, model):
    train, labels, test, truth, is_categorical = next(risk_scores.folds(cell))

    def check(risks):
        assert roc_auc_score(truth, risks) > 0.5

    measure(lambda: model(train, labels, test, is_categorical), check=check)


@pytest.mark.target(20)
def test_medfast(measure, cell):
    run(measure, cell, risk_scores.points)


@pytest.mark.skipif(not hasattr(np.ndarray, "tostring"), reason="FasterRisk needs NumPy below 2.3")
def test_fasterrisk(measure, cell):
    pytest.importorskip("fasterrisk")
    run(measure, cell, risk_scores.fasterrisk)
