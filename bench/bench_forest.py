"""Random forest, fit + predict.

100 full trees with √columns at each node, then probabilities for new rows. On 100k rows every
library's AUC must be within 0.003 of medfast's. On small tables, where the seed alone moves it by
more, it must be within 0.03, or 0.15 on the wide one.
"""

from functools import partial

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from bench.data import SEED
from bench.ensembles import SHAPES, settings, split

cells = pytest.mark.parametrize("cell", SHAPES)
TOLERANCES = {"100k x 30": 0.003, "300 x 5,000": 0.15}


def checker(cell):
    from medfast import RandomForestClassifier

    def auc(probabilities):
        is_class = split(cell)[3][:, None] == np.arange(probabilities.shape[1])
        return roc_auc_score(is_class, probabilities)

    # One thread, so that no idle pool of medfast's is left beside a peer's.
    (reference,) = settings(partial(RandomForestClassifier, random_state=SEED, n_threads=1), cell)
    expected = pytest.approx(auc(reference()), abs=TOLERANCES.get(cell, 0.03))

    def check(probabilities):
        assert auc(probabilities) == expected

    return check


@cells
def test_medfast(measure, cell):
    from medfast import RandomForestClassifier

    make = partial(RandomForestClassifier, random_state=SEED)
    measure(*settings(make, cell), check=checker(cell), memory=True)


@cells
def test_intelex(measure, cell):
    forest = pytest.importorskip("sklearnex.ensemble").RandomForestClassifier
    make = partial(forest, n_jobs=-1, random_state=SEED)
    measure(*settings(make, cell, (np.float32, np.float64)), check=checker(cell))


@cells
def test_ydf(measure, cell):
    ydf = pytest.importorskip("ydf")
    train, test, labels, _ = split(cell)

    def run():
        learner = ydf.RandomForestLearner(
            label="y",
            num_trees=100,
            max_depth=-1,
            min_examples=1,
            compute_oob_performances=False,
            discretize_numerical_columns=len(train) > 10_000,
            random_seed=SEED,
        )
        model = learner.train({"x": train.astype(np.float32), "y": labels}, verbose=0)
        risks = model.predict({"x": test.astype(np.float32)})
        risks = np.column_stack([1 - risks, risks]) if risks.ndim == 1 else risks
        return risks[:, np.argsort([int(label) for label in model.label_classes()])]

    measure(run, check=checker(cell))


@cells
def test_sklearn(measure, cell):
    from sklearn.ensemble import RandomForestClassifier

    # Its pool of threads costs more than a small table's trees.
    job_counts = [-1] if len(split(cell)[0]) > 10_000 else [-1, 1]
    makes = [partial(RandomForestClassifier, n_jobs=n, random_state=SEED) for n in job_counts]
    runs = [run for make in makes for run in settings(make, cell, [np.float32])]
    measure(*runs, check=checker(cell))
