"""The trees inside scikit-learn's ensembles, renumbered as medfast's node arrays."""

from collections.abc import Iterator, Sequence
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from medfast.data.arrays import Codes, Floats
from medfast.models.columns import Mask


class BinaryTree(NamedTuple):
    """One of scikit-learn's trees, in which a child comes after its parent."""

    inner: NDArray[np.bool_]
    left: NDArray[Any]
    right: NDArray[Any]
    missing_go_left: NDArray[Any]
    feature: NDArray[Any]
    threshold: Floats
    values: Floats
    # For each categorical node, the codes that do not go where missing values do.
    branches: dict[int, NDArray[Any]]


def forest_trees(model: Any) -> Iterator[BinaryTree]:
    """The trees of a RandomForestClassifier."""
    for tree in (estimator.tree_ for estimator in model.estimators_):
        yield BinaryTree(
            tree.children_left >= 0,
            tree.children_left,
            tree.children_right,
            tree.missing_go_to_left,
            tree.feature,
            _float64_cuts(tree.threshold),
            tree.value[:, 0],
            {},
        )


def boosting_trees(
    model: Any, is_categorical: Mask, n_categories: list[int]
) -> Iterator[BinaryTree]:
    """The trees of a HistGradientBoostingClassifier."""
    # Its trees see the categorical columns first.
    columns = np.argsort(~is_categorical, kind="stable")
    for predictor in chain.from_iterable(model._predictors):
        nodes, branches = predictor.nodes, {}
        inner = nodes["is_leaf"] == 0
        for node in (inner & (nodes["is_categorical"] != 0)).nonzero()[0]:
            codes = np.arange(n_categories[nodes["feature_idx"][node]])
            left_bits = predictor.raw_left_cat_bitsets[nodes["bitset_idx"][node]]
            go_left = left_bits[codes // 32] >> (codes % 32) & 1
            branches[int(node)] = codes[go_left != nodes["missing_go_to_left"][node]]
        yield BinaryTree(
            inner,
            nodes["left"],
            nodes["right"],
            nodes["missing_go_to_left"],
            columns[nodes["feature_idx"]],
            np.where(nodes["is_categorical"], np.nan, nodes["num_threshold"]),
            nodes["value"][:, None],
            branches,
        )


def joined(trees: Sequence[BinaryTree]) -> tuple[list[NDArray[Any]], Codes, Floats]:
    """All the trees' node arrays, in the order of `TreeModel`; their roots; the nodes' values."""
    roots = np.cumsum([0, *(len(tree.inner) for tree in trees[:-1])])
    parts = [_renumbered(tree, root) for tree, root in zip(trees, roots, strict=True)]
    *nodes, values = map(np.concatenate, zip(*parts, strict=True))
    nodes[4] = np.append(0, nodes[4].cumsum())  # from branches per node to where they start
    nodes = [array if array.dtype.kind == "f" else array.astype(np.int32) for array in nodes]
    return nodes, roots.astype(np.int32), values


def _float64_cuts(cuts: Floats) -> Floats:
    """The cuts that float64 values pass just when their float32 roundings pass the given ones."""
    with np.errstate(over="ignore"):
        below = cuts.astype(np.float32)
        below = np.where(below > cuts, np.nextafter(below, np.float32(-np.inf)), below)
        halfway = (below.astype(np.float64) + np.nextafter(below, np.float32(np.inf))) / 2
        return np.where(
            halfway.astype(np.float32) == below, halfway, np.nextafter(halfway, -np.inf)
        )


def _renumbered(tree: BinaryTree, root: int) -> list[NDArray[Any]]:
    """The node arrays and values, with siblings side by side and a count for each branch start."""
    inner = tree.inner.nonzero()[0]
    order = np.append(0, np.column_stack([tree.left[inner], tree.right[inner]]))
    first = np.where(tree.inner, root + 2 * tree.inner.cumsum() - 1, -1)
    missing_go_right = tree.inner & (tree.missing_go_left == 0)
    n_branches = np.zeros(len(first), dtype=np.int32)
    n_branches[list(tree.branches)] = [len(codes) for codes in tree.branches.values()]
    categorical = order[n_branches[order] > 0]
    return [
        np.where(tree.inner, tree.feature, -1)[order],
        np.where(tree.inner, tree.threshold, np.nan)[order],
        first[order],
        (first + missing_go_right)[order],
        n_branches[order],
        np.concatenate([n_branches[:0], *(tree.branches[node] for node in categorical)]),
        (first + ~missing_go_right)[categorical].repeat(n_branches[categorical]),
        tree.values[order],
    ]
