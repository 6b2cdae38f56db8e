"""Trees, as a loop that takes every row one level down every tree.

ONNX's own tree operators do not serve. The older ones give float32, and none has a node with many
children: a set of categories becomes a chain of tests. So the nodes are plain tables here, and all
kinds take the same step. A row's value picks a slot, 0 if it is missing, 1 or 2 by a threshold, or
1 + its category's code; and the node's pattern says how far past its least child that slot leads.
A leaf leads to itself. Nodes share patterns, so one takes about ten bytes.
"""

from typing import NamedTuple

import numpy as np

from medfast.data.arrays import Codes, Rows
from medfast.deployment.onnx.builder import Tensor
from medfast.pipeline.trees import Trees

# The patterns of a leaf, and of a threshold whose missing values go left or right.
_PLAIN_PATTERNS = np.array([[0, 0, 0], [0, 0, 1], [1, 0, 1]])


class _Routes(NamedTuple):
    """Node i sends slot s to ``least_child[i] + patterns[start[i] + s]``."""

    least_child: Rows
    start: Rows
    patterns: Rows
    #: For each column, a code from which on no node has a branch.
    unlisted: Codes


def leaf_sums(inputs: Tensor, n_columns: int, trees: Trees) -> Tensor:
    """As `Trees.sums`."""
    graph, routes, n_nodes = inputs.graph, _routes(trees, n_columns), len(trees.feature)
    is_inner = trees.feature >= 0
    has_branches = is_inner & np.isnan(trees.threshold)

    # Each column is here twice: for thresholds, and then for branches.
    is_known = inputs.is_known()
    codes = is_known.choose(inputs, -1.0).clip(-1.0, routes.unlisted.astype(float)) + 1.0
    slots = graph.node("Concat", is_known.astype(np.int32), codes.astype(np.int32), axis=1)
    values = graph.node("Concat", inputs, inputs, axis=1)

    column = graph.indices(trees.feature.clip(min=0) + n_columns * has_branches)
    threshold = graph.table(np.where(is_inner & ~has_branches, trees.threshold, np.inf))
    nodes = graph.node("Range", *np.array([0, n_nodes, 1], np.int32))
    least_child = nodes + graph.indices(routes.least_child - np.arange(n_nodes))
    start, patterns = graph.indices(routes.start), graph.indices(routes.patterns)

    def descend(node: Tensor) -> Tensor:
        tested = column[node]
        is_above = values.apply("GatherElements", tested, axis=1).apply("Greater", threshold[node])
        slot = slots.apply("GatherElements", tested, axis=1) + is_above.astype(np.int32)
        return least_child[node] + patterns[start[node] + slot]

    roots = graph.node("Expand", trees.roots[None], inputs.columns([0]).apply("Shape"))
    leaves = graph.repeat(_depth(trees), descend, roots)
    leaf_values = graph.table(np.where(is_inner[:, None], 0.0, trees.values))[leaves]
    if trees.intercepts is not None:  # the trees take the scores in turn
        n_scores = len(trees.intercepts)
        n_rounds = len(trees.roots) * trees.values.shape[1] // n_scores
        leaf_values = leaf_values.apply("Reshape", [0, n_rounds, n_scores])
    return leaf_values.sum(axis=1)


def _routes(trees: Trees, n_columns: int) -> _Routes:
    is_inner, has_cut = trees.feature >= 0, ~np.isnan(trees.threshold)
    least_child = np.where(is_inner, trees.first_child, np.arange(len(is_inner)))
    start = _PLAIN_PATTERNS.shape[1] * is_inner * (1 + (trees.default_child != trees.first_child))
    patterns, unlisted = [_PLAIN_PATTERNS.ravel()], np.zeros(n_columns, np.int32)
    owners = _branch_owners(trees)
    for column in np.unique(trees.feature[is_inner & ~has_cut]):
        nodes = np.flatnonzero((trees.feature == column) & ~has_cut)
        branches = np.flatnonzero(np.isin(owners, nodes))
        categories = trees.branch_category[branches]
        unlisted[column] = categories.max(initial=-1) + 1
        children = np.repeat(trees.default_child[nodes, None], unlisted[column] + 2, axis=1)
        children[nodes.searchsorted(owners[branches]), 1 + categories] = trees.branch_child[
            branches
        ]
        least_child[nodes] = children.min(axis=1)
        children -= least_child[nodes, None]
        distinct, places = np.unique(children, axis=0, return_inverse=True)
        start[nodes] = sum(map(len, patterns)) + places.ravel() * distinct.shape[1]
        patterns.append(distinct.ravel())
    return _Routes(least_child, start, np.concatenate(patterns), unlisted)


def _branch_owners(trees: Trees) -> Rows:
    return np.arange(len(trees.feature)).repeat(np.diff(trees.branch_start))


def _depth(trees: Trees) -> int:
    """Of the deepest leaf."""
    inner = np.flatnonzero(trees.feature >= 0)
    cut = inner[~np.isnan(trees.threshold[inner])]
    parents = np.concatenate([inner, cut, cut, _branch_owners(trees)])
    left = trees.first_child[cut]
    children = np.concatenate([trees.default_child[inner], left, left + 1, trees.branch_child])
    if (children <= parents).any():
        raise ValueError("a tree's node comes before its parent")
    depth = 0
    while len(parents):  # each turn takes off the edges whose parents no other edge leads to
        is_child = np.zeros(len(trees.feature), bool)
        is_child[children] = True
        parents, children = parents[is_child[parents]], children[is_child[parents]]
        depth += 1
    return depth
