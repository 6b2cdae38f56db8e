import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.metrics import log_loss

from medfast import DecisionTreeClassifier, GradientBoostingClassifier, RandomForestClassifier
from medfast.data.outcome import Outcome
from medfast.pipeline import grids
from medfast.pipeline.learner import Examples
from medfast.pipeline.strong_signal import fit_boosting
from medfast.pipeline.trees import Trees
from tests.reference.ensembles import patients


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize(
    "kind", [DecisionTreeClassifier, RandomForestClassifier, GradientBoostingClassifier]
)
def test_the_predictor_reads_the_inputs_own_codes(kind, n_classes):
    X, y = patients(400, n_classes, missing=0.1)
    # Training lacks some codes, so the estimator's differ.
    X[:, 1], X[:, 2] = 2 * (X[:, 1] + 20), 3 + 4 * np.clip(X[:, 2], 0, 1)
    model = kind(categorical_features=[1, 2], random_state=0).fit(X, y)
    X[::7, 1] += 1
    assert_allclose(Trees.of(model).raw(X), model.predict_proba(X), atol=1e-14)


@pytest.mark.parametrize("kind", [RandomForestClassifier, GradientBoostingClassifier])
def test_a_cut_between_the_two_categories_that_have_weight_stays_between_them(kind):
    X = np.tile([2.0, 5, 9], 40)[:, None]
    model = kind(categorical_features=[0]).fit(X, X[:, 0] == 9, sample_weight=X[:, 0] > 2)
    assert_allclose(Trees.of(model).raw(X), model.predict_proba(X), atol=1e-14)


@pytest.mark.parametrize(
    ("slope", "n_columns", "is_refitted"), [(1, 8, False), (30, 8, True), (30, 60, False)]
)
def test_boosting_grows_bolder_only_on_a_strong_signal_in_few_columns(
    slope, n_columns, is_refitted
):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(2400, n_columns))
    y = (slope * X[:, 0] > rng.logistic(size=2400)).astype(np.int32)
    (settings,) = grids.boosting(grids.Shape(400, 2, [False] * n_columns))
    # The rows lack the middle class.
    found = fit_boosting(settings, Examples(X[:400], Outcome(2 * y[:400], list("abc"), None)), 0)
    cautious = GradientBoostingClassifier(**settings, random_state=0).fit(X[:400], y[:400])
    loss, before = (
        log_loss(y[400:], p) for p in (found.raw(X[400:]), cautious.predict_proba(X[400:]))
    )
    assert loss < 0.9 * before if is_refitted else loss == before
