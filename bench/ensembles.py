"""What the benchmarks of the forest and of boosting share: the timed calls, and their check."""

import numpy as np
import pytest
from sklearn.metrics import log_loss, roc_auc_score

from bench.data import split

#: How far a library's AUC may be from medfast's. On small tables the seed alone moves it.
AUC_TOLERANCES = {"100k x 30": 0.003, "100k x 30 mixed": 0.003, "300 x 5,000": 0.15}


def settings(make, cell, dtypes=(np.float64,), **fit_arguments):
    """For each type, a call that fits `make()` and gives the new rows' probabilities."""
    train, test, labels, _ = split(cell)
    return [
        lambda dtype=dtype: (
            make()
            .fit(train.astype(dtype, copy=False), labels, **fit_arguments)
            .predict_proba(test.astype(dtype, copy=False))
        )
        for dtype in dtypes
    ]


def checker(make, cell, log_loss_tolerance=None):
    labels = split(cell)[3]

    def auc(probabilities):
        return roc_auc_score(labels[:, None] == np.arange(probabilities.shape[1]), probabilities)

    # One thread, so that no idle pool of medfast's is left beside a peer's.
    (reference,) = settings(lambda: make(n_threads=1), cell)
    ours = reference()

    def check(found):
        assert auc(found) == pytest.approx(auc(ours), abs=AUC_TOLERANCES.get(cell, 0.03))
        if log_loss_tolerance:
            loss = log_loss(labels, found / found.sum(axis=1, keepdims=True))
            assert loss == pytest.approx(log_loss(labels, ours), log_loss_tolerance)

    return check
