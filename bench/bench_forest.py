from functools import partial

import numpy as np
from sklearn.ensemble import RandomForestClassifier

import medfast
from bench.data import SEED, SHAPES, split
from bench.ensembles import checker, settings
from bench.support import peak_megabytes, peer

ours = partial(medfast.RandomForestClassifier, random_state=SEED)


class TestForest:
    """Random forest, fit + predict.

    100 full trees with √columns at each node, then probabilities for new rows. On 100k rows every
    library's AUC must be within 0.003 of medfast's. On small tables, where the seed alone moves it
    by more, it must be within 0.03, or 0.15 on the wide one.
    """

    cells = SHAPES
    quick = "500 x 15", "CTG", "300 x 5,000"

    def test_medfast(self, measure, cell):
        measure(*settings(ours, cell), check=checker(ours, cell), memory=peak_megabytes)

    def test_intelex(self, measure, cell):
        forest = peer("sklearnex.ensemble").RandomForestClassifier
        make = partial(forest, n_jobs=-1, random_state=SEED)
        measure(*settings(make, cell, (np.float32, np.float64)), check=checker(ours, cell))

    def test_ydf(self, measure, cell):
        ydf = peer("ydf")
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

        measure(run, check=checker(ours, cell))

    def test_sklearn(self, measure, cell):
        # Its pool of threads costs more than a small table's trees.
        job_counts = [-1] if len(split(cell)[0]) > 10_000 else [-1, 1]
        makes = [partial(RandomForestClassifier, n_jobs=n, random_state=SEED) for n in job_counts]
        runs = [run for make in makes for run in settings(make, cell, [np.float32])]
        measure(*runs, check=checker(ours, cell))
