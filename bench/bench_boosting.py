"""Gradient boosting, fit + predict.

100 rounds of 31 leaves at a rate of 0.1, with 255 bins and no early stopping, then probabilities
for new rows. On 100k rows every library's log loss must be within 1% of medfast's. On small tables,
where the order of equal splits alone moves it by several per cent, it must be within 25%.
"""

from functools import partial

import numpy as np
import pytest
from sklearn.metrics import log_loss

from bench.ensembles import MIXED, SHAPES, categorical, settings, split

cells = pytest.mark.parametrize(
    "cell",
    [
        pytest.param(cell, marks=pytest.mark.target(4 if cell in ("500 x 15", "CTG") else 2))
        for cell in SHAPES | MIXED
    ],
)


def ours(cell, **more):
    from medfast import GradientBoostingClassifier

    return GradientBoostingClassifier(
        early_stopping=False, categorical_features=categorical(cell), **more
    )


def checker(cell):
    labels = split(cell)[3]
    # One thread, so that no idle pool of medfast's is left beside a peer's.
    (reference,) = settings(partial(ours, cell, n_threads=1), cell)
    expected = pytest.approx(log_loss(labels, reference()), 0.01 if len(labels) > 10_000 else 0.25)

    def check(probabilities):
        assert log_loss(labels, probabilities / probabilities.sum(axis=1)[:, None]) == expected

    return check


@cells
def test_medfast(measure, cell):
    measure(*settings(partial(ours, cell), cell), check=checker(cell), memory=True)


@cells
def test_lightgbm(measure, cell):
    make = partial(pytest.importorskip("lightgbm").LGBMClassifier, verbose=-1)
    columns = categorical(cell) or "auto"
    runs = [
        run
        for layout in ("force_col_wise", "force_row_wise")
        for run in settings(
            partial(make, **{layout: True}), cell, [np.float32], categorical_feature=columns
        )
    ]
    measure(*runs, check=checker(cell))


@cells
def test_xgboost(measure, cell):
    columns = categorical(cell) or ()
    make = partial(
        pytest.importorskip("xgboost").XGBClassifier,
        n_estimators=100,
        learning_rate=0.1,
        grow_policy="lossguide",
        max_depth=0,
        max_leaves=31,
        reg_lambda=0,
        # It limits a leaf's Hessian and not its rows. At a risk of 5%, 20 rows have its default.
        min_child_weight=1,
        enable_categorical=True,
        feature_types=["c" if i in columns else "q" for i in range(split(cell)[0].shape[1])],
    )
    measure(*settings(make, cell, [np.float32]), check=checker(cell))


@cells
def test_sklearn(measure, cell):
    from sklearn.ensemble import HistGradientBoostingClassifier

    make = partial(
        HistGradientBoostingClassifier, early_stopping=False, categorical_features=categorical(cell)
    )
    measure(*settings(make, cell), check=checker(cell))
