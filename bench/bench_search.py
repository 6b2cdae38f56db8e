"""Tuning C and gamma of an SVM with `PSOSearchCV`.

`RandomizedSearchCV` tries as many settings, 40, of medfast's SVM on three folds. The fits take
nearly all the time, and a swarm's settings, which gather near the best, need not cost the same.
"""

import pytest
from scipy.stats import loguniform
from sklearn.model_selection import RandomizedSearchCV

from bench.data import SEED, synthetic
from medfast import PSOSearchCV, SVMClassifier

BOUNDS = {"C": (0.1, 100), "gamma": (0.001, 1)}
ROWS = {"100 rows": 100, "1,000 rows": 1000}
cells = pytest.mark.parametrize("cell", ROWS)


def measure_cell(measure, cell, search):
    X, y = synthetic(ROWS[cell], 21)

    def check(fitted):
        assert 36 <= len(fitted.cv_results_["params"]) <= 40  # a repeated setting is fitted once
        assert fitted.best_score_ > 0.4

    measure(lambda: search.fit(X, y), check=check)


@cells
def test_medfast(measure, cell):
    search = PSOSearchCV(SVMClassifier(), BOUNDS, max_iter=3, tol=None, cv=3, random_state=SEED)
    measure_cell(measure, cell, search)


@cells
@pytest.mark.context
def test_randomized(measure, cell):
    ranges = {name: loguniform(*ends) for name, ends in BOUNDS.items()}
    search = RandomizedSearchCV(SVMClassifier(), ranges, n_iter=40, cv=3, random_state=SEED)
    measure_cell(measure, cell, search)
