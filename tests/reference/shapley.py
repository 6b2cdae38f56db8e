"""Shapley values by enumerating every set of columns."""

import math
from itertools import combinations

import numpy as np


def shapley(worth, n_columns):
    """Columns × outputs, for a function of a set of columns."""
    sets = [set(s) for size in range(n_columns + 1) for s in combinations(range(n_columns), size)]
    worths = {frozenset(known): worth(known) for known in sets}
    return np.array(
        [
            sum(
                (worths[frozenset(known | {column})] - worths[frozenset(known)])
                / (n_columns * math.comb(n_columns - 1, len(known)))
                for known in sets
                if column not in known
            )
            for column in range(n_columns)
        ]
    )


def tree_worth(trees, node, row, known):
    """The mean value below a node, where an unknown column follows the training weights."""
    column, cut, first = trees.feature[node], trees.threshold[node], trees.first_child[node]
    if column < 0:
        return trees.values[node]
    own = slice(*trees.branch_start[node : node + 2])
    branches = dict(zip(trees.branch_category[own], trees.branch_child[own], strict=True))
    default = trees.default_child[node]
    if column in known:
        value = row[column]
        is_cut = not (np.isnan(cut) or np.isnan(value))
        child = first + int(value > cut) if is_cut else branches.get(value, default)
        return tree_worth(trees, child, row, known)
    children = list({default, *branches.values()}) if np.isnan(cut) else [first, first + 1]
    below = [tree_worth(trees, child, row, known) for child in children]
    return np.average(below, axis=0, weights=trees.node_weights[children])
