import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import softmax
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.metrics import log_loss
from threadpoolctl import threadpool_limits

from medfast import GradientBoostingClassifier, RandomForestClassifier
from tests.reference.ensembles import leaf_values, path, patients, reached


@pytest.mark.parametrize(
    ("n_rows", "n_columns", "missing", "settings"),
    [
        (800, 6, 0, {}),
        (800, 21, 0.1, {"l2_regularization": 3.0, "max_depth": 3}),
        (800, 6, 0.1, {"monotonic_cst": [1, -1, 0, 0, 1, 0], "max_leaf_nodes": 8}),
        (800, 6, 0, {"interaction_cst": [{0, 1}, {1, 2, 3}]}),
        (800, 6, 0, {"class_weight": "balanced", "min_samples_leaf": 70, "max_leaf_nodes": None}),
        # Counts wrap round, and threads share the rows.
        (30_000, 6, 0.05, {"max_leaf_nodes": 6}),
    ],
)
def test_two_classes_give_scikit_learns_model(n_rows, n_columns, missing, settings):
    X, y = patients(n_rows, 2, missing, n_columns=n_columns)
    # Unequal weights break the ties that the first round's two gradients would make.
    weights = None if "class_weight" in settings else np.random.default_rng(0).uniform(1, 2, n_rows)
    settings = settings | {"max_iter": 4, "early_stopping": False}
    ours = GradientBoostingClassifier(**settings).fit(X, y, weights).decision_function(X)
    with threadpool_limits(1):  # its threads spin for seconds on a busy machine
        peer = HistGradientBoostingClassifier(**settings).fit(X, y, weights).decision_function(X)
    assert_allclose(ours, peer, atol=1e-5)


def test_every_node_takes_a_newton_step_on_the_rows_that_reach_it():
    X, y = patients(300, 3, missing=0.1)
    weights = np.random.default_rng(0).integers(0, 4, len(y)) / 2
    model = GradientBoostingClassifier(max_iter=2, l2_regularization=2, categorical_features=[0, 4])
    passes = reached(model.fit(X, y, weights), X) * weights
    assert len(model.branch_child_) > 0
    assert_allclose(model.node_weights_, passes.sum(axis=1))
    assert np.count_nonzero(passes, axis=1).min() >= 20

    first = np.tile(np.bincount(y, weights) / weights.sum(), (len(y), 1))
    before = np.hstack([first, next(model.staged_predict_proba(X))])
    trees = model.roots_.searchsorted(np.arange(len(passes)), side="right") - 1
    risks, is_class = before.T[trees], y == trees[:, None] % 3
    hessians = 3 / 2 * (passes * risks * (1 - risks)).sum(axis=1)
    steps = (passes * (is_class - risks)).sum(axis=1) / (hessians + 2)
    assert_allclose(model.values_[:, 0], 0.1 * steps, atol=1e-12)
    scores = model.intercept_ + leaf_values(model, X).reshape(2, 3, -1).sum(axis=0).T
    assert_allclose(model.predict_proba(X), softmax(scores, axis=1))


@pytest.mark.parametrize("sign", [-1, 1])
def test_a_split_on_being_missing_keeps_new_values_with_the_known_ones(sign):
    # Only at the second site does a blank matter, and there the dose has a narrow range.
    site, is_blank = np.arange(400) >= 200, np.arange(400) % 2 == 1
    dose = np.where(is_blank, np.nan, sign * np.where(site, 0, np.arange(400) % 9 - 4))
    model = GradientBoostingClassifier(max_iter=1, max_depth=2)
    model.fit(np.c_[site, dose], np.where(site, is_blank & (np.arange(400) > 300), True))
    low, usual, high, blank = model.decision_function([[1, -9], [1, 0], [1, 9], [1, np.nan]])
    assert low == usual == high < blank


def test_the_cost_of_many_categories_does_not_stop_a_fit_that_has_nothing_else():
    codes = np.arange(4000)[:, None] % 200
    y = codes[:, 0] % 3 == 1
    model = GradientBoostingClassifier(categorical_features=[0]).fit(codes, y)
    assert log_loss(y, model.predict_proba(codes)) < 1e-3


def test_rows_that_hold_their_own_codes_are_not_copied():
    X, y = patients(2000, 2, missing=0.1)
    X[:, 0] = np.where(np.isnan(X[:, 0]), np.nan, y)
    model = GradientBoostingClassifier(max_iter=3, categorical_features=[0]).fit(X, y)
    assert np.shares_memory(model._encode(X), X)
    unseen, blank = X.copy(), X.copy()
    unseen[-2:, 0], blank[-2:, 0] = [-1, 2], np.nan
    assert_array_equal(model.predict_proba(unseen), model.predict_proba(blank))
    assert unseen[-1, 0] == 2


@pytest.mark.parametrize("n_classes", [2, 3])
def test_a_stage_is_the_model_with_that_many_rounds(n_classes):
    X, y = patients(200, n_classes)
    long, short = (
        GradientBoostingClassifier(max_iter=n, subsample=0.7, random_state=0).fit(X, y)
        for n in (6, 4)
    )
    for method in ("decision_function", "predict_proba", "predict"):
        stages = list(getattr(long, f"staged_{method}")(X))
        assert_array_equal(stages[3], getattr(short, method)(X))
        assert_array_equal(stages[5], getattr(long, method)(X))


def test_early_stopping_follows_the_loss_of_rows_that_are_not_fitted():
    X, y = patients(700, 3, missing=0.1)
    weights = np.random.default_rng(0).uniform(1, 2, 200)
    settings = {"subsample": 0.6, "categorical_features": [0], "random_state": 0}
    model = GradientBoostingClassifier(n_iter_no_change=4, **settings)
    model.fit(X[:500], y[:500], X_val=X[500:], y_val=y[500:], sample_weight_val=weights)
    stages = list(model.staged_predict_proba(X))
    losses = [log_loss(y[500:], stage[500:], sample_weight=weights) for stage in stages]
    assert_allclose(-model.validation_score_[1:], losses)
    assert_allclose(-model.train_score_[-1], log_loss(y[:500], stages[-1][:500]))
    assert model.n_iter_ == np.argmin(losses) + 1 + 4 < 100
    alone = GradientBoostingClassifier(max_iter=model.n_iter_, **settings).fit(X[:500], y[:500])
    assert_allclose(alone.predict_proba(X), stages[-1])


def test_early_stopping_holds_out_a_share_of_each_class_and_never_a_last_row():
    X, y = patients(10_001, 2)[0], np.repeat([0, 1, 2], [9000, 1000, 1])
    model = GradientBoostingClassifier(validation_fraction=0.2, random_state=0).fit(X, y)
    assert model.do_early_stopping_
    assert model.n_iter_ < 100
    assert_allclose(softmax(model.intercept_) * model.node_weights_[0], [7200, 800, 1])
    assert not model.set_params(max_iter=1).fit(X[1:], y[1:]).do_early_stopping_


def test_risk_never_moves_against_a_constraint():
    X, y = patients(500, 2, missing=0.1, rounded=False)
    model = GradientBoostingClassifier(monotonic_cst={1: 1, 2: -1}, subsample=0.8, random_state=0)
    model.fit(X, y)
    for column, sign in model.monotonic_cst.items():
        rows = np.repeat(X[:40], 50, axis=0)
        rows[:, column] = np.tile(np.linspace(-3, 3, 50), 40)
        changes = sign * np.diff(model.decision_function(rows).reshape(40, 50))
        assert changes.min() >= -1e-12
        assert changes.max() > 0


def test_rounds_draw_their_share_of_rows_and_nodes_their_share_of_columns():
    X, _ = patients(400, 2, n_columns=8)
    model = GradientBoostingClassifier(max_depth=1, subsample=0.3, max_features=0.25, max_iter=200)
    model.set_params(learning_rate=1e-3, random_state=0).fit(X, X[:, 5] > 0)
    assert model.node_weights_[model.roots_].mean() == pytest.approx(120, abs=3)
    assert np.mean(model.feature_[model.roots_] == 5) == pytest.approx(0.25, abs=0.1)


@pytest.mark.parametrize(("kind", "most"), [("no_interactions", 1), ("pairwise", 2)])
def test_named_interaction_limits_hold_on_every_path(kind, most):
    X, y = patients(300, 2)
    model = GradientBoostingClassifier(max_iter=3, interaction_cst=kind).fit(X, y)
    paths = [path(model, root, row)[:-1] for root in model.roots_ for row in X]
    assert max(len(set(model.feature_[nodes])) for nodes in paths) == most


@pytest.mark.parametrize("shape", [(30_000, 20, 2), (2000, 20, 5), (200, 3000, 2), (300_000, 2, 2)])
def test_threads_change_nothing_however_they_share_the_work(shape):
    n_rows, n_columns, n_classes = shape
    X, y = patients(n_rows, n_classes, 0.05, rounded=False, n_columns=max(n_columns, 3))
    model = GradientBoostingClassifier(max_iter=3, subsample=0.9, max_features=0.8, random_state=0)
    one, three = (model.set_params(n_threads=n).fit(X, y).values_ for n in (1, 3))
    assert_array_equal(one, three)
    assert log_loss(y, model.predict_proba(X)) < np.log(n_classes)


@pytest.mark.parametrize(
    "model",
    [
        GradientBoostingClassifier(learning_rate=1, max_iter=300, min_samples_leaf=1),
        RandomForestClassifier(random_state=0),
    ],
)
@pytest.mark.parametrize("counts", [(100, 100), (199, 1), (100, 99, 1)])
def test_separable_classes_and_a_class_of_one_row_stay_finite(model, counts):
    y = np.repeat(np.arange(len(counts)), counts)
    X = np.arange(200.0)[:, None]
    assert np.isfinite(model.fit(X, y).values_).all()
    assert model.score(X, y) == 1


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"monotonic_cst": [1]}, "for each column"),
        ({"monotonic_cst": {"age": 1}}, "monotonic_cst must give columns"),
        ({"monotonic_cst": {0: 1}, "categorical_features": [0]}, "categorical column cannot"),
        ({"interaction_cst": [[9]]}, "interaction_cst must give columns"),
        ({"early_stopping": "yes"}, "early_stopping"),
        ({"early_stopping": True, "validation_fraction": 1.0}, "validation_fraction"),
        ({"scoring": "roc_auc"}, "scoring"),
        ({"subsample": 0}, "subsample"),
    ],
)
def test_a_bad_parameter_is_named(settings, message):
    with pytest.raises(ValueError, match=message):
        GradientBoostingClassifier(**settings).fit(*patients(30, 2))


def test_pairs_of_too_many_columns_are_refused_at_once():
    with pytest.raises(ValueError, match="at most 300 columns"):
        GradientBoostingClassifier(interaction_cst="pairwise").fit(np.eye(2, 5000), [0, 1])


@pytest.mark.parametrize("n_classes", [2, 3, 5, 7])
def test_scores_and_probabilities_agree_where_classes_tie_but_for_rounding(n_classes):
    for seed in range(20):
        y = np.random.default_rng(seed).permutation(np.arange(10 * n_classes) % n_classes)
        model = GradientBoostingClassifier(max_iter=5).fit(np.ones((len(y), 1)), y)
        scores = model.decision_function([[1.0]])
        assert model.predict([[1.0]]) == (scores > 0 if n_classes == 2 else scores.argmax())


@pytest.mark.filterwarnings("ignore:The number of unique classes")
def test_a_class_for_each_row_is_refused_before_the_scores_are_made():
    ids = np.arange(32_000)
    with pytest.raises(ValueError, match="rows times classes must be at most a billion"):
        GradientBoostingClassifier().fit(ids[:, None], ids)
