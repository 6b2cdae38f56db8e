"""The nodes that the tree, the forest and boosting all keep."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from medfast.data.arrays import Codes, Floats
from medfast.models.checks import (
    ClassWeight,
    check_choice,
    check_class_weight,
    check_int,
    check_real,
    check_sample_weight,
)
from medfast.models.columns import MixedColumnsClassifier
from medfast.models.trees.arrays import NODE_ARRAYS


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

    def _row_weights(
        self, labels: Codes, sample_weight: ArrayLike | None, class_weight: ClassWeight
    ) -> Floats:
        """Each row's weight times its class's, or an empty array if there are neither."""
        if sample_weight is None and class_weight is None:
            return np.empty(0)
        weights = check_sample_weight(sample_weight, len(labels))
        return weights * check_class_weight(class_weight, self.classes_, labels, weights)[labels]


def column_count(max_features: object, n_columns: int) -> int:
    """How many columns a node draws."""
    if max_features is None:
        return n_columns
    if isinstance(max_features, str):
        is_root = check_choice("max_features", max_features, ("sqrt", "log2")) == "sqrt"
        return max(int(math.sqrt(n_columns) if is_root else math.log2(n_columns)), 1)
    if isinstance(max_features, float | np.floating):
        return max(int(check_real("max_features", max_features, 0, 1, "(]") * n_columns), 1)
    return check_int("max_features", max_features)


def row_count(name: str, value: object, least: int, n_rows: int) -> int:
    """A parameter that is a number of rows or, as a float, a share of them."""
    if isinstance(value, float | np.floating):
        return max(least, math.ceil(check_real(name, value, 0, 1, "(]") * n_rows))
    return check_int(name, value, least)
