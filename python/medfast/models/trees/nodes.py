"""The nodes that the tree, the forest and boosting all keep."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from medfast.data.arrays import Codes, Floats
from medfast.models.checks import check_int, check_real
from medfast.models.columns import MixedColumnsClassifier

# In the order of the core's TreeNodes.
NODE_ARRAYS = (
    "feature_",
    "threshold_",
    "first_child_",
    "default_child_",
    "branch_start_",
    "branch_category_",
    "branch_child_",
)


class TreeModel(MixedColumnsClassifier):
    """A classifier whose state is the nodes of one or more trees.

    Attributes
    ----------
    feature_ : ndarray
        The column that each node tests, or -1 at a leaf.
    threshold_, first_child_ : ndarray
        A value up to the threshold goes to the first child, a larger one to the node after it.
    default_child_ : ndarray
        Takes missing values, and categories that have no branch.
    branch_start_, branch_category_, branch_child_ : ndarray
        A categorical node has NaN for its threshold. Its category codes, and the children that
        they lead to, run from its `branch_start_` to the next node's.
    """

    feature_: Codes
    threshold_: Floats
    first_child_: Codes
    default_child_: Codes
    branch_start_: Codes
    branch_category_: Codes
    branch_child_: Codes

    def _nodes(self) -> list[NDArray[Any]]:
        return [getattr(self, name) for name in NODE_ARRAYS]

    def _set_nodes(self, arrays: Sequence[NDArray[Any]]) -> None:
        for name, array in zip(NODE_ARRAYS, arrays, strict=True):
            setattr(self, name, array)


def row_count(name: str, value: object, least: int, n_rows: int) -> int:
    """A parameter that is a number of rows or, as a float, a share of them."""
    if isinstance(value, float | np.floating):
        return max(least, math.ceil(check_real(name, value, 0, 1, "(]") * n_rows))
    return check_int(name, value, least)
