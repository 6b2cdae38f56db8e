from functools import partial

import numpy as np
from sklearn.ensemble import HistGradientBoostingClassifier

import medfast
from bench.data import MIXED, SHAPES, categorical, split
from bench.ensembles import checker, settings
from bench.support import peak_megabytes, peer


def configured(make, cell):
    return partial(make, early_stopping=False, categorical_features=categorical(cell))


def measure_runs(measure, cell, runs, **more):
    tolerance = 0.01 if "100k" in cell else None
    check = checker(configured(medfast.GradientBoostingClassifier, cell), cell, tolerance)
    measure(*runs, check=check, target=4 if cell in ("500 x 15", "CTG") else 2, **more)


class TestBoosting:
    """Gradient boosting, fit + predict.

    100 rounds of 31 leaves at a rate of 0.1, with 255 bins and no early stopping, then
    probabilities for new rows. A mixed table has categories and missing values. On 100k rows every
    library's log loss must be within 1% of medfast's. On small tables, where the order of equal
    splits alone moves that by more, its AUC must be within 0.03, or 0.15 on the wide one. The
    target is 4× on the first two.
    """

    cells = SHAPES | MIXED
    quick = "500 x 15", "CTG", "100k x 30"

    def test_medfast(self, measure, cell):
        runs = settings(configured(medfast.GradientBoostingClassifier, cell), cell)
        measure_runs(measure, cell, runs, memory=peak_megabytes)

    def test_lightgbm(self, measure, cell):
        make, columns = partial(peer("lightgbm").LGBMClassifier, verbose=-1), categorical(cell)
        runs = [
            run
            for layout in ("force_col_wise", "force_row_wise")
            for run in settings(
                partial(make, **{layout: True}),
                cell,
                [np.float32],
                categorical_feature=columns or "auto",
            )
        ]
        measure_runs(measure, cell, runs)

    def test_xgboost(self, measure, cell):
        columns = categorical(cell) or ()
        make = partial(
            peer("xgboost").XGBClassifier,
            n_estimators=100,
            learning_rate=0.1,
            grow_policy="lossguide",
            max_depth=0,
            max_leaves=31,
            reg_lambda=0,
            # It limits a leaf's Hessian, not its rows. At a risk of 5%, 20 rows have its default.
            min_child_weight=1,
            enable_categorical=True,
            feature_types=["c" if i in columns else "q" for i in range(split(cell)[0].shape[1])],
        )
        measure_runs(measure, cell, settings(make, cell, [np.float32]))

    def test_sklearn(self, measure, cell):
        make = configured(HistGradientBoostingClassifier, cell)
        measure_runs(measure, cell, settings(make, cell))
