"""A fitted decision tree in scikit-learn's terms: its `tree_`, its paths and its pruning path."""

import heapq
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_matrix
from scipy.special import entr
from sklearn.utils import Bunch

from medfast.data.arrays import Codes, Floats, Mask
from medfast.models.trees.nodes import TreeModel

# scikit-learn's marks for a leaf's children, and for its column and threshold.
LEAF, UNDEFINED = -1, -2


class BinaryTree(NamedTuple):
    """The arrays of scikit-learn's `tree_`, with the nodes numbered level by level."""

    node_count: int
    n_leaves: int
    max_depth: int
    children_left: Codes
    children_right: Codes
    feature: Codes
    threshold: Floats
    missing_go_to_left: Mask
    value: Floats
    impurity: Floats
    n_node_samples: Codes
    weighted_n_node_samples: Floats


def binary_tree(
    nodes: TreeModel, weights: Floats, rows: Codes, depth: int, is_gini: bool
) -> BinaryTree:
    """`weights` and `rows` are nodes × classes. The arrays are read-only, as they are copies."""
    is_leaf = nodes.feature_ < 0
    arrays = {
        "children_left": np.where(is_leaf, LEAF, nodes.first_child_),
        "children_right": np.where(is_leaf, LEAF, nodes.first_child_ + 1),
        "feature": np.where(is_leaf, UNDEFINED, nodes.feature_),
        "threshold": np.where(is_leaf, UNDEFINED, nodes.threshold_),
        "missing_go_to_left": ~is_leaf & (nodes.default_child_ == nodes.first_child_),
        "value": shares(weights)[:, None],
        "impurity": impurities(weights, is_gini),
        "n_node_samples": rows.sum(axis=1),
        "weighted_n_node_samples": weights.sum(axis=1, dtype=np.float64),
    }
    for array in arrays.values():
        array.flags.writeable = False
    return BinaryTree(len(is_leaf), int(is_leaf.sum()), depth, **arrays)


def shares(counts: Floats | Codes) -> Floats:
    """Each class's share of each node."""
    return counts / counts.sum(axis=1, keepdims=True)


def impurities(counts: Floats, is_gini: bool) -> Floats:
    """Each node's Gini impurity, or its entropy in bits."""
    if is_gini:
        return 1 - np.square(shares(counts)).sum(axis=1)
    return entr(shares(counts)).sum(axis=1) / np.log(2)


def parents_of(first_child: Codes) -> Codes:
    """Each node's parent, or -1. Level by level, a node's children end where the next's begin."""
    inner = np.flatnonzero(first_child >= 0)
    n_children = np.diff(first_child[inner], append=len(first_child))
    return np.append(-1, inner.repeat(n_children))


def paths_to(leaves: Codes, parents: Codes) -> csr_matrix:
    """Rows × nodes, with a 1 at each node from the root to the row's leaf."""
    rows, nodes = [np.arange(len(leaves))], [leaves]
    while (below_root := nodes[-1] > 0).any():
        rows.append(rows[-1][below_root])
        nodes.append(parents[nodes[-1][below_root]])
    cells = np.concatenate(rows), np.concatenate(nodes)
    return csr_matrix((np.ones_like(cells[0]), cells), (len(leaves), len(parents)))


def pruning_path(risks: Floats, parents: Codes) -> Bunch:
    """Each cost of a leaf at which the pruned tree shrinks, and the risk of its leaves from there.

    A risk is a node's impurity times its share of the weight. A step of the path gives up some gain
    to save some leaves, at the cost gain / leaves. From the leaves up, a node's step takes in the
    steps below it that would come later than its own, since they fall with it.
    """
    n_nodes = len(risks)
    n_children = np.bincount(parents[1:], minlength=n_nodes)
    gains = (risks - np.bincount(parents[1:], risks[1:], n_nodes)).clip(0)
    # For each subtree, a heap of (-cost, gain, leaves).
    steps: list[list[tuple[float, float, int]]] = [[] for _ in range(n_nodes)]
    for node in reversed(np.flatnonzero(n_children).tolist()):
        gain, n_saved, below = float(gains[node]), int(n_children[node]) - 1, steps[node]
        while below and -below[0][0] >= gain / n_saved:
            _, more_gain, more_saved = heapq.heappop(below)
            gain, n_saved = gain + more_gain, n_saved + more_saved
        heapq.heappush(below, (-gain / n_saved, gain, n_saved))
        if node > 0:
            fewer, steps[parents[node]] = sorted((below, steps[parents[node]]), key=len)
            for step in fewer:
                heapq.heappush(steps[parents[node]], step)
    costs, given_up, _ = np.array([(0, 0, 0), *sorted(steps[0], reverse=True)], dtype=float).T
    return Bunch(ccp_alphas=abs(costs), impurities=risks[n_children == 0].sum() + given_up.cumsum())
