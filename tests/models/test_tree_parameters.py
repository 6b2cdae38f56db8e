"""The tree's weights, limits and pruning, against scikit-learn's."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.ensemble import AdaBoostClassifier, BaggingClassifier
from sklearn.tree import DecisionTreeClassifier as Peer

from medfast import DecisionTreeClassifier
from tests.estimators import noisy_table

X, y = noisy_table(600, 5)
X = X.astype(np.float32).astype(np.float64)  # as scikit-learn reads it
WEIGHTS = np.random.default_rng(2).uniform(0.2, 3, len(y))


@pytest.mark.parametrize("criterion", ["gini", "entropy", "log_loss"])
@pytest.mark.parametrize("weights", [None, WEIGHTS, WEIGHTS * 1e-6], ids=["none", "some", "tiny"])
@pytest.mark.parametrize(
    "options",
    [
        {"max_depth": 3},
        {"max_leaf_nodes": 12},
        {"min_impurity_decrease": 0.008},
        {"ccp_alpha": 0.012},
        {"min_weight_fraction_leaf": 0.08},
        {"class_weight": {0: 3, 2: 0.5}, "max_depth": 3},
    ],
    ids=str,
)
def test_same_tree_as_scikit_learn(criterion, weights, options):
    ours, peer = (
        kind(criterion=criterion, min_samples_leaf=15, random_state=0, **options).fit(X, y, weights)
        for kind in (DecisionTreeClassifier, Peer)
    )
    assert ours.get_n_leaves() == peer.get_n_leaves() > 2
    assert_allclose(ours.predict_proba(X), peer.predict_proba(X), atol=1e-12)
    assert_allclose(ours.feature_importances_, peer.feature_importances_, atol=1e-9)


def test_balanced_classes():
    ours, peer = (
        kind(class_weight="balanced", max_depth=3).fit(X, y == 0)
        for kind in (DecisionTreeClassifier, Peer)
    )
    assert_allclose(ours.predict_proba(X), peer.predict_proba(X))
    assert_allclose(ours.class_counts_[0], [300, 300])
    assert "000000" not in ours.rules().split(": ")[-1]


@pytest.mark.parametrize("criterion", ["gini", "entropy"])
def test_pruning_path(criterion):
    ours, peer = (
        kind(criterion=criterion, min_samples_leaf=12) for kind in (DecisionTreeClassifier, Peer)
    )
    path, expected = (tree.cost_complexity_pruning_path(X, y, WEIGHTS) for tree in (ours, peer))
    assert_allclose(path.ccp_alphas, expected.ccp_alphas, atol=1e-12)
    assert_allclose(path.impurities, expected.impurities)
    sizes = [
        ours.set_params(ccp_alpha=a).fit(X, y, WEIGHTS).get_n_leaves() for a in path.ccp_alphas
    ]
    assert np.diff(sizes).max() < 0
    assert sizes[-1] == 1


def test_structure_is_scikit_learns_in_another_order():
    ours, peer = (kind(max_depth=3).fit(X, y, WEIGHTS) for kind in (DecisionTreeClassifier, Peer))
    order = [0]
    for node in order:
        if peer.tree_.children_left[node] >= 0:
            order += [peer.tree_.children_left[node], peer.tree_.children_right[node]]
    for name in ("node_count", "n_leaves", "max_depth"):
        assert getattr(ours.tree_, name) == getattr(peer.tree_, name)
    for name in (
        "feature",
        "threshold",
        "value",
        "impurity",
        "n_node_samples",
        "weighted_n_node_samples",
    ):
        assert_allclose(getattr(ours.tree_, name), getattr(peer.tree_, name)[order], atol=1e-9)
    for name in ("children_left", "children_right"):
        assert_array_equal(
            np.append(order, -1)[getattr(ours.tree_, name)], getattr(peer.tree_, name)[order]
        )
    assert_array_equal(ours.decision_path(X).toarray(), peer.decision_path(X).toarray()[:, order])
    assert ours.set_params(max_depth=1).fit(X, y).tree_.node_count == 3


def test_splits_by_category_keep_to_the_limits():
    frame = pd.DataFrame({"site": [f"s{code}" for code in y * 2 + (X[:, 0] > 0)], "x": X[:, 1]})
    assert DecisionTreeClassifier(max_leaf_nodes=5).fit(frame, y).get_n_leaves() <= 5
    tree = DecisionTreeClassifier(max_leaf_nodes=6).fit(frame, y)
    assert tree.get_n_leaves() == 6
    assert_allclose(tree.cost_complexity_pruning_path(frame, y).ccp_alphas, [0, 2 / 3 / 5])
    with pytest.raises(AttributeError, match="split by category"):
        _ = tree.tree_


@pytest.mark.parametrize("max_features", [1, 0.4, "sqrt", "log2"])
def test_max_features_draws_as_many_columns_as_scikit_learn(max_features):
    def share_of_best_column(kind):
        stumps = (kind(max_depth=1, max_features=max_features, random_state=n) for n in range(200))
        return np.mean([s.fit(X[:60], X[:60, 3] > 0).tree_.feature[0] == 3 for s in stumps])

    assert abs(share_of_best_column(DecisionTreeClassifier) - share_of_best_column(Peer)) < 0.13


def test_max_features_grows_a_full_tree_at_any_thread_count():
    rows, labels = noisy_table(6000, 12)
    rows[:, :6] = 0
    trees = [
        DecisionTreeClassifier(max_features=1, random_state=0, n_threads=n).fit(rows, labels)
        for n in (1, 3)
    ]
    assert_array_equal(trees[0].threshold_, trees[1].threshold_)
    assert trees[0].score(rows, labels) == 1


def test_adaboost_and_bagging():
    ours, peer = (
        AdaBoostClassifier(kind(max_depth=1), n_estimators=40, random_state=0).fit(X, y)
        for kind in (DecisionTreeClassifier, Peer)
    )
    assert_allclose(ours.estimator_weights_, peer.estimator_weights_)
    assert_allclose(ours.predict_proba(X), peer.predict_proba(X))
    assert_allclose(ours.feature_importances_, peer.feature_importances_)
    assert BaggingClassifier(DecisionTreeClassifier(), random_state=0).fit(X, y).score(X, y) > 0.9


@pytest.mark.parametrize("criterion", ["gini", "entropy", "gain_ratio"])
def test_weights_far_apart_still_give_pure_leaves(criterion):
    weights = 10 ** np.random.default_rng(0).uniform(-40, 40, len(y))
    assert DecisionTreeClassifier(criterion).fit(X, y, weights).score(X, y) == 1


@pytest.mark.parametrize("criterion", ["gini", "entropy", "gain_ratio"])
def test_skipping_cuts_within_a_class_leaves_the_tree_of_repeated_rows(criterion):
    for seed in range(60):
        generator = np.random.default_rng(seed)
        X = generator.normal(size=(120, 3)).round(1 + seed % 3)
        y = np.digitize(X[:, 0] + 0.3 * generator.normal(size=120), [-1.5, 0, 1.7])
        X[generator.random(X.shape) < 0.1 * (seed % 2)] = np.nan
        tree = DecisionTreeClassifier(criterion, min_weight_fraction_leaf=seed % 4 / 32)
        least = 1 + seed % 7
        weighed = tree.set_params(min_samples_leaf=least).fit(X, y, np.full(120, 2)).threshold_
        tree.set_params(min_samples_leaf=2 * least).fit(X.repeat(2, axis=0), y.repeat(2))
        np.testing.assert_array_equal(weighed, tree.threshold_)
