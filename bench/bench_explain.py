from functools import cache

import numpy as np
import pytest
from sklearn.ensemble import RandomForestClassifier

from bench.data import SEED, split
from bench.support import peer
from medfast import _core

N_ROWS = 2000
BOOSTED = [f"boosting, {shape}" for shape in ("500 x 15", "CTG", "100k x 30", "300 x 5,000")]
FORESTS = [f"forest, {shape}" for shape in ("500 x 15", "CTG", "5k x 30")]


@cache
def fitted(cell):
    """The peer's model, and the rows to explain."""
    shape = cell.split(", ", 1)[1]
    train, test, labels, _ = split(shape.replace("5k", "100k"))
    # scikit-learn's trees compare in float32.
    rows = np.resize(test, (N_ROWS, test.shape[1])).astype(np.float32).astype(float)
    if cell in FORESTS:
        return RandomForestClassifier(random_state=SEED).fit(train[:5000], labels[:5000]), rows
    boosting = peer("lightgbm").LGBMClassifier(random_state=SEED, verbose=-1)
    return boosting.fit(train, labels).booster_, rows


def boosted_trees(booster):
    """Each tree as its root, and a function from a node to its facts and children."""

    def read(node):
        if "leaf_value" in node:
            return -1, 0.0, [node["leaf_value"]], node.get("leaf_count", 1), []
        children = [node["left_child"], node["right_child"]]
        return node["split_feature"], node["threshold"], [0.0], node["internal_count"], children

    return [(tree["tree_structure"], read) for tree in booster.dump_model()["tree_info"]]


def forest_trees(forest):
    def reader(tree):
        def read(node):
            children = [tree.children_left[node], tree.children_right[node]]
            values, weight = tree.value[node, 0] / 100, tree.weighted_n_node_samples[node]
            column = max(tree.feature[node], -1)
            return column, tree.threshold[node], values, weight, children * int(column >= 0)

        return read

    return [(0, reader(estimator.tree_)) for estimator in forest.estimators_]


def medfast_call(cell, n_threads=None):
    model, rows = fitted(cell)
    nodes, roots = [], []
    for root, read in (forest_trees if cell in FORESTS else boosted_trees)(model):
        roots.append(len(nodes))
        queue = [root]
        for node in queue:
            *facts, children = read(node)
            nodes.append((*facts, roots[-1] + len(queue)))
            queue += children
    columns, cuts, values, weights, firsts = map(np.array, zip(*nodes, strict=True))
    arrays = [columns, cuts, firsts, firsts, np.zeros(len(nodes) + 1), [], []]
    width = model.n_classes_ if cell in FORESTS else model.num_model_per_iteration()
    return lambda: _core.tree_shap(arrays, roots, values, weights, rows, width, n_threads)[1]


def checker(cell):
    # One thread, so that no idle pool of medfast's is left beside a peer's.
    expected = medfast_call(cell, 1)()
    return lambda found: np.testing.assert_allclose(np.atleast_3d(found), expected, atol=1e-9)


class TestTreeShap:
    """TreeSHAP for 2,000 rows and 100 trees.

    Every library explains the same trees, which LightGBM or scikit-learn fitted, and must give the
    same contributions as medfast. Boosted trees have up to 31 leaves; a forest's are grown in full.
    Handing the trees over is not timed, for anyone.
    """

    cells, quick = BOOSTED + FORESTS, (BOOSTED[0], FORESTS[0])

    def test_medfast(self, measure, cell):
        measure(medfast_call(cell), check=checker(cell))

    def test_lightgbm(self, measure, cell):
        if cell in FORESTS:
            pytest.skip("the trees are not its own")
        booster, rows = fitted(cell)

        def run():
            by_class = booster.predict(rows, pred_contrib=True).reshape(
                N_ROWS, -1, rows.shape[1] + 1
            )
            return by_class[:, :, :-1].transpose(0, 2, 1)

        measure(run, check=checker(cell))

    def test_shap(self, measure, cell):
        if cell in BOOSTED:
            pytest.skip("it would call LightGBM's `pred_contrib`")
        model, rows = fitted(cell)
        explainer = peer("shap").TreeExplainer(model)
        measure(lambda: explainer.shap_values(rows, check_additivity=False), check=checker(cell))
