import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import tree as peer

from medfast import DecisionTreeClassifier
from medfast.models.trees.arrays import NODE_ARRAYS
from medfast.models.trees.decision_tree import CRITERIA
from tests.reference import tree as reference


def table(n_rows, seed=0, missing=0.0):
    """Two continuous columns, a coarse one, and codes of which some are rare."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n_rows, 4))
    X[:, 2] = X[:, 2].round()
    X[:, 3] = rng.geometric(0.4, n_rows)
    y = np.digitize(X[:, 0] + X[:, 1] * X[:, 2] + X[:, 3] % 2 + rng.normal(size=n_rows), [0, 1])
    X[rng.random(X.shape) < missing] = np.nan
    return X, y


def groups(leaves):
    return sorted(np.flatnonzero(leaves == leaf).tolist() for leaf in np.unique(leaves))


@pytest.mark.parametrize("criterion", CRITERIA)
@pytest.mark.parametrize("missing", [0, 0.15])
@pytest.mark.parametrize(
    "options",
    [{"max_depth": 4}, {"min_samples_leaf": 4}, {"min_gain": 0.13}, {"confidence": 0.1}],
    ids=str,
)
def test_matches_the_reference(criterion, missing, options):
    X, y = table(50, seed=len(str(options)), missing=missing)
    tree = DecisionTreeClassifier(criterion, categorical_features=[3], **options).fit(X, y)
    expected = reference.leaves(X, y, [3], criterion, **options)
    assert groups(tree.apply(X)) == sorted(leaf.tolist() for leaf in expected)


@pytest.mark.parametrize("criterion", ["gini", "entropy"])
@pytest.mark.parametrize("missing", [0, 0.1])
def test_matches_scikit_learn(criterion, missing):
    X, y = table(3000, missing=missing)
    options = {"criterion": criterion, "max_depth": 5, "min_samples_leaf": 0.01}
    ours = DecisionTreeClassifier(**options).fit(X, y)
    theirs = peer.DecisionTreeClassifier(**options, random_state=0).fit(X, y)
    assert_allclose(ours.predict_proba(X), theirs.predict_proba(X))
    assert_allclose(ours.feature_importances_, theirs.feature_importances_)
    assert (ours.get_depth(), ours.get_n_leaves()) == (theirs.get_depth(), theirs.get_n_leaves())


@given(
    arrays(float, st.integers(2, 300), elements=st.floats(allow_nan=False, allow_infinity=False))
)
def test_any_distinct_values_are_told_apart(values):
    y = np.unique(values, return_inverse=True)[1] % 3
    assert_array_equal(DecisionTreeClassifier().fit(values[:, None], y).predict(values[:, None]), y)


@pytest.mark.parametrize("pair", [(1e-9, 5e-8), (1.7e9, 1.7e9 + 30), (1, np.nextafter(1, 2))])
def test_close_values_are_separated(pair):
    X = np.array(pair)[:, None]
    assert DecisionTreeClassifier().fit(X, [0, 1]).predict(X).tolist() == [0, 1]


def test_a_constant_column_gives_the_class_shares():
    tree = DecisionTreeClassifier().fit(np.ones((4, 1)), [0, 1, 1, 1])
    assert tree.predict_proba([[1], [5]]).tolist() == [[0.25, 0.75]] * 2
    assert tree.rules() == "always: 1 (3 of 4)"


def test_units_do_not_matter():
    X, y = table(500)
    scaled = X * [1e9, 1, 1e-9, 1]
    leaves = DecisionTreeClassifier().fit(X, y).apply(X)
    assert_array_equal(DecisionTreeClassifier().fit(scaled, y).apply(scaled), leaves)


@pytest.mark.parametrize("criterion", CRITERIA)
def test_the_first_of_equal_columns_wins(criterion):
    X, y = table(400)
    tree = DecisionTreeClassifier(criterion).fit(np.c_[X[:, 0], -X[:, 0], X[:, 0]], y)
    assert set(tree.feature_) == {-1, 0}


def test_threads_do_not_change_the_tree():
    X, y = table(20_000, missing=0.05)
    one, many = (
        DecisionTreeClassifier("entropy", categorical_features=[3], n_threads=n).fit(X, y)
        for n in (1, 3)
    )
    for name in (*NODE_ARRAYS, "class_counts_", "feature_importances_"):
        assert_array_equal(getattr(one, name), getattr(many, name))
    is_leaf = one.feature_ < 0
    assert_array_equal(np.bincount(one.apply(X))[is_leaf], one.class_counts_[is_leaf].sum(axis=1))


def test_a_tree_as_deep_as_its_rows():
    X, y = np.arange(1500.0)[:, None], np.arange(1500) % 2
    tree = DecisionTreeClassifier().fit(X, y)
    assert tree.score(X, y) == 1
    assert tree.get_depth() == 1499


def test_rules_name_categories_and_missing_values():
    X = pd.DataFrame(
        {
            "pain": ["none"] * 3 + ["sharp"] * 4 + [None, "dull\x1b"],
            "age": [50, 50, 50, 40, np.nan, 60, 70, 50, 50],
        }
    )
    y = ["well"] * 5 + ["ill"] * 2 + ["other", "ill"]
    tree = DecisionTreeClassifier("entropy").fit(X, y)
    assert tree.rules().splitlines() == [
        r"pain = dull\x1b: ill (1 of 1)",
        "pain = none: well (3 of 3)",
        "pain = sharp",
        "|   age <= 50 or missing: well (2 of 2)",
        "|   age > 50: ill (2 of 2)",
        "pain is other or missing: other (1 of 1)",
    ]


def test_values_that_training_never_saw_follow_most_rows():
    X = pd.DataFrame({"site": ["a", "b", "b", "c"]})
    new = pd.DataFrame({"site": ["z", None]})
    assert DecisionTreeClassifier().fit(X, [0, 1, 1, 2]).predict(new).tolist() == [1, 1]
    assert DecisionTreeClassifier().fit([[1], [2], [3]], [0, 0, 1]).predict([[np.nan]]) == 0


@pytest.mark.parametrize("chosen", [[1], ["b"], [False, True], "b"])
def test_ways_to_name_categorical_columns(chosen):
    X = pd.DataFrame({"a": [0, 0, 0], "b": [1.5, 2.5, -7]})
    tree = DecisionTreeClassifier(categorical_features=chosen).fit(X, [0, 1, 0])
    assert tree.rules().splitlines()[0] == "b = -7: 0 (1 of 1)"


@pytest.mark.parametrize(
    "option",
    [
        {"criterion": "best"},
        {"max_depth": 0},
        {"min_samples_leaf": 0},
        {"min_samples_split": 1.5},
        {"min_gain": -1},
        {"confidence": 0.9},
        {"categorical_features": [4]},
        {"categorical_features": ["age"]},
        {"categorical_features": [True]},
    ],
    ids=str,
)
def test_a_bad_option_is_named(option):
    with pytest.raises(ValueError, match=next(iter(option))):
        DecisionTreeClassifier(**option).fit(*table(20))


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("feature_", 9),
        ("first_child_", 0),
        ("default_child_", -1),
        ("branch_start_", 10**6),
        ("branch_child_", 10**6),
    ],
)
def test_damaged_nodes_are_refused(name, value):
    X, y = table(200, missing=0.1)
    tree = DecisionTreeClassifier(categorical_features=[3]).fit(X, y)
    for damaged in (np.full_like(getattr(tree, name), value), getattr(tree, name)[1:]):
        setattr(tree, name, damaged)
        with pytest.raises(ValueError, match="do not fit"):
            tree.predict(X)


def test_a_target_with_a_class_for_each_row_is_refused_before_its_counts_are_made():
    ids = np.arange(32_000)
    tree = DecisionTreeClassifier(categorical_features=[0])
    with pytest.raises(ValueError, match="nodes times its classes must be at most a billion"):
        tree.fit(ids[:, None], ids)
