from dataclasses import replace
from functools import partial

import numpy as np
import pytest

import medfast
from medfast import _core
from medfast.pipeline.trees import Trees
from tests.reference.shapley import shapley, tree_worth

pytestmark = pytest.mark.every_isa

MODELS = {
    "tree": medfast.DecisionTreeClassifier,
    "forest": partial(medfast.RandomForestClassifier, n_estimators=3, random_state=0),
    "boosting": partial(medfast.GradientBoostingClassifier, max_iter=2, min_samples_leaf=4),
}


def table(n_rows, n_classes, seed):
    generator = np.random.default_rng(seed)
    X = generator.normal(size=(n_rows, 5))
    X[:, 3], X[:, 4] = generator.integers(0, [[6], [2]], (2, n_rows))
    signal = X[:, 0] * X[:, 1] + X[:, 3] % 3 + X[:, 4] + generator.normal(0, 0.5, n_rows)
    X[generator.random(X.shape) < 0.1] = np.nan
    return X, signal.argsort().argsort() * n_classes // n_rows


def fitted(name, n_classes):
    return Trees.of(MODELS[name](categorical_features=[3, 4]).fit(*table(120, n_classes, 0)))


def explain(trees, rows, n_threads=None):
    width = trees.values.shape[1] if trees.intercepts is None else len(trees.intercepts)
    arrays = trees.nodes, trees.roots, trees.values, trees.node_weights
    return _core.tree_shap(*arrays, rows, width, n_threads)


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize("name", MODELS)
def test_it_equals_enumeration(name, n_classes):
    trees, rows = fitted(name, n_classes), table(5, 2, 1)[0]
    assert np.isnan(trees.threshold[trees.feature == 3]).any()
    rows[0, 3], rows[1] = 17, np.nan
    node = np.flatnonzero((trees.feature >= 0) & (trees.feature < 3))[0]
    rows[2, trees.feature[node]] = trees.threshold[node]
    base, parts = explain(trees, rows)

    def worth(row, known):
        values = np.concatenate([tree_worth(trees, root, row, known) for root in trees.roots])
        return values.reshape(-1, len(base)).sum(axis=0)

    np.testing.assert_allclose(base, worth(rows[0], set()), atol=1e-13)
    for row, found in zip(rows, parts, strict=True):
        np.testing.assert_allclose(found, shapley(partial(worth, row), 5), atol=1e-13)


def test_deep_trees_add_up_the_same_in_any_batch_and_on_any_threads():
    generator = np.random.default_rng(0)
    X, y = generator.normal(size=(1500, 60)), generator.integers(0, 2, 1500)
    trees = Trees.of(medfast.RandomForestClassifier(4, random_state=0).fit(X, y))
    base, parts = explain(trees, X[:333], 1)
    np.testing.assert_allclose(base + parts.sum(axis=1), trees.sums(X[:333]), atol=1e-12)
    np.testing.assert_array_equal(explain(trees, X[:333], 3)[1], parts)
    np.testing.assert_array_equal(explain(trees, X[70:71])[1], parts[70:71])


def test_a_lone_leaf_and_branches_without_weight():
    X, y = table(40, 2, 0)
    stump = Trees.of(medfast.DecisionTreeClassifier(min_samples_split=99).fit(X, y))
    base, parts = explain(stump, X)
    assert base.tolist() == [0.5, 0.5]
    assert not parts.any()
    trees = fitted("tree", 2)
    trees = replace(
        trees, node_weights=trees.node_weights * (np.arange(len(trees.feature)) % 3 > 1)
    )
    base, parts = explain(trees, X)
    np.testing.assert_allclose(base + parts.sum(axis=1), trees.sums(X), atol=1e-13)


@pytest.mark.parametrize(
    "name", ["feature", "default_child", "branch_child", "branch_start", "roots", "node_weights"]
)
def test_damaged_arrays_are_refused(name):
    trees = fitted("forest", 2)
    damaged = np.full_like(getattr(trees, name), -1 if name == "node_weights" else 10**6)
    with pytest.raises(ValueError, match="do not fit"):
        explain(replace(trees, **{name: damaged}), table(5, 2, 1)[0])
