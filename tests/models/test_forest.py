import numpy as np
import pandas as pd
import pytest
import sklearn
from numpy.testing import assert_allclose, assert_array_equal
from packaging.version import Version
from sklearn import ensemble, tree
from sklearn.metrics import balanced_accuracy_score, roc_auc_score

from medfast import GradientBoostingClassifier, RandomForestClassifier
from tests.reference.ensembles import leaf_values, patients, reached

ONE_TREE = {"n_estimators": 1, "bootstrap": False, "max_features": None}


@pytest.mark.parametrize("criterion", ["gini", "entropy"])
@pytest.mark.parametrize("n_classes", [2, 3, 6])
@pytest.mark.parametrize(
    "limit",
    [
        {"max_depth": 3},
        {"max_leaf_nodes": 9},
        {"min_samples_leaf": 40},
        {"min_samples_split": 0.2},
        {"min_weight_fraction_leaf": 0.08},
        {"min_impurity_decrease": 0.01, "max_depth": 4},
    ],
)
def test_one_tree_on_all_rows_and_columns_is_scikit_learns(criterion, n_classes, limit):
    # Older releases of the peer choose other splits where values are missing.
    is_recent = Version(sklearn.__version__) >= Version("1.9")
    X, y = patients(600, n_classes, missing=0.1 if is_recent else 0)
    weights = np.random.default_rng(0).uniform(0.1, 3, len(y))
    ours = RandomForestClassifier(criterion=criterion, **ONE_TREE, **limit).fit(X, y, weights)
    peer = tree.DecisionTreeClassifier(criterion=criterion, **limit).fit(X, y, weights)
    assert_allclose(ours.predict_proba(X), peer.predict_proba(X), atol=1e-5)
    assert_allclose(ours.feature_importances_, peer.feature_importances_, atol=1e-5)


def test_it_ranks_new_rows_as_well_as_scikit_learn():
    X, y = patients(3000, 2, rounded=False)
    ours, peer = (
        roc_auc_score(y[1000:], model.fit(X[:1000], y[:1000]).predict_proba(X[1000:])[:, 1])
        for model in (
            RandomForestClassifier(random_state=0),
            ensemble.RandomForestClassifier(random_state=0),
        )
    )
    assert ours > peer - 0.005


def test_nodes_hold_the_weight_and_shares_of_the_rows_that_reach_them():
    X, y = patients(400, 3, missing=0.15)
    weights = np.random.default_rng(0).integers(0, 9, len(y)).astype(float)
    forest = RandomForestClassifier(3, bootstrap=False, categorical_features=[0, 3], random_state=0)
    passes = reached(forest.fit(X, y, weights), X)
    assert len(forest.branch_child_) > 0
    assert_allclose(forest.node_weights_, passes @ weights)
    assert_allclose(
        forest.values_ * forest.node_weights_[:, None], passes * weights @ np.eye(3)[y], atol=1e-9
    )
    assert_allclose(forest.predict_proba(X), leaf_values(forest, X).mean(axis=0))


def test_categories_beyond_the_bins_count_as_missing():
    codes = np.r_[np.arange(300), np.repeat([500, 600, 700], 50)]
    forest = RandomForestClassifier(max_bins=3, categorical_features=[0], **ONE_TREE)
    forest.fit(codes[:, None], np.select([codes == 600, codes < 150], [1, 2]))
    assert_allclose(forest.predict_proba([[7], [np.nan], [600]]), [[0.5, 0, 0.5]] * 2 + [[0, 1, 0]])


def test_out_of_bag_scores_come_from_the_trees_that_did_not_draw_a_row():
    # Each row is a class, so a tree's root shows which rows it drew.
    X, y = patients(70, 2)[0], np.arange(70)
    forest = RandomForestClassifier(40, oob_score=True, random_state=0).fit(X, y)
    is_out = (forest.values_[forest.roots_] == 0)[:, :, None]
    expected = (leaf_values(forest, X) * is_out).sum(axis=0) / is_out.sum(axis=0)
    assert_allclose(forest.oob_decision_function_, expected)
    assert forest.oob_score_ == 0
    assert is_out.mean() == pytest.approx(1 / np.e, abs=0.03)


def test_out_of_bag_score_takes_a_metric_and_leaves_out_rows_without_one():
    X, y = patients(200, 2)
    forest = RandomForestClassifier(2, oob_score=balanced_accuracy_score, random_state=0)
    with pytest.warns(UserWarning, match="drawn by every tree"):
        shares = forest.fit(X, y).oob_decision_function_
    known = ~np.isnan(shares[:, 0])
    assert forest.oob_score_ == balanced_accuracy_score(y[known], shares[known].argmax(axis=1))
    assert not hasattr(forest.set_params(oob_score=False).fit(X, y), "oob_score_")


@pytest.mark.parametrize(
    ("settings", "weight", "n_drawn", "share"),
    [
        ({}, 1, 1000, 0.1),
        ({"max_samples": 0.3}, 1, 300, 0.1),
        ({"max_samples": 500, "class_weight": {0: 1, 1: 3}}, 1, 500, 0.25),
        ({"class_weight": "balanced"}, 2.5, 1000, 0.5),
        ({"class_weight": "balanced_subsample"}, 1, 1000, 0.5),
        ({}, 3, 1200, 0.25),
        ({}, 81, 1000, 0.9),
    ],
)
def test_what_each_tree_draws(settings, weight, n_drawn, share):
    X, y = patients(1000, 2)[0], np.arange(1000) < 100
    forest = RandomForestClassifier(max_depth=1, random_state=0, **settings)
    forest.fit(X, y, np.where(y, weight, 1))
    assert_allclose(forest.node_weights_[forest.roots_], n_drawn, rtol=1e-5)
    assert forest.values_[forest.roots_, 1].mean() == pytest.approx(share, abs=0.01)


def test_row_order_and_threads_change_nothing_on_a_table_of_several_batches():
    X, y = patients(30_000, 3, missing=0.05, rounded=False)
    X[:, 0] = X[:, 0].round()
    forest = RandomForestClassifier(
        13, min_samples_leaf=3, categorical_features=[0], random_state=1
    )
    expected = forest.set_params(n_threads=1).fit(X, y).values_
    assert_array_equal(forest.set_params(n_threads=3).fit(X[::-1], y[::-1]).values_, expected)


def test_a_frame_is_read_by_its_names_and_types():
    X = pd.DataFrame({"grade": [1, 2, 3] * 9, "site": pd.Categorical([4, 5, 6] * 9), "age": 50})
    forest = RandomForestClassifier(categorical_features=["grade"]).fit(X, X["grade"] == 2)
    assert forest.is_categorical_.tolist() == [True, True, False]
    assert forest.feature_importances_[2] == 0
    forest.set_params(categorical_features="from_dtype").fit(X, X["grade"] == 2)
    assert forest.is_categorical_.tolist() == [False, True, False]


@pytest.mark.parametrize(
    "settings",
    [
        {"max_features": "all"},
        {"max_features": 1.5},
        {"max_samples": 0.5, "bootstrap": False},
        {"oob_score": True, "bootstrap": False},
        {"class_weight": "even"},
        {"class_weight": {0: -1}},
        {"max_bins": 256},
        {"max_leaf_nodes": 1},
    ],
)
def test_a_bad_parameter_is_named(settings):
    with pytest.raises(ValueError, match=next(iter(settings))):
        RandomForestClassifier(**settings).fit(*patients(30, 2))


def test_a_forest_that_would_be_too_large_is_refused_in_its_first_tree():
    with pytest.raises(ValueError, match="nodes times its classes must be at most two billion"):
        RandomForestClassifier(10**6).fit(patients(500, 2)[0], np.arange(500) % 200)


@pytest.mark.parametrize("kind", [RandomForestClassifier, GradientBoostingClassifier])
def test_columns_of_many_meaningless_categories_cost_little(kind):
    generator = np.random.default_rng(0)
    X = np.hstack([generator.normal(size=(8000, 3)), generator.integers(0, 100, (8000, 3))])
    y = generator.logistic(size=8000) < 0.6 * X[:, :3].sum(axis=1)

    def auc(categorical):
        model = kind(min_samples_leaf=5, categorical_features=categorical, random_state=0)
        return roc_auc_score(y[3000:], model.fit(X[:3000], y[:3000]).predict_proba(X[3000:])[:, 1])

    assert auc([3, 4, 5]) > auc(None) - 0.01


@pytest.mark.parametrize("kind", [RandomForestClassifier, GradientBoostingClassifier])
@pytest.mark.parametrize("n_categories", [3, 96, 97, 254])
def test_one_split_finds_the_best_set_of_categories(kind, n_categories):
    names = np.array([f"ward {number}" for number in range(n_categories)] + [None])
    codes = np.arange(20 * len(names)) % len(names)
    X, y = names[codes, None], codes % 3 == n_categories % 3  # with the missing ones
    one_tree = ONE_TREE if kind is RandomForestClassifier else {"max_iter": 1, "learning_rate": 1}
    model = kind(max_depth=1, **one_tree).fit(X, y)
    assert model.score(X, y) == 1
    assert model.predict([["a new ward"]])[0]
