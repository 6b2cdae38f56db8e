"""What the forest and boosting share: many trees, grown from histograms."""

from typing import Any

from medfast import _core
from medfast.data.arrays import Codes, Floats
from medfast.models.checks import check_int, threads_of
from medfast.models.trees.nodes import TreeModel, row_count


class TreeEnsemble(TreeModel):
    """Binary trees in one set of node arrays, which `TreeModel` describes.

    A column of two categories is cut between their codes.

    Attributes
    ----------
    roots_ : ndarray
        The node at which each tree starts.
    values_ : ndarray, nodes × width
        What each node adds to the result, or would if it were a leaf.
    node_weights_ : ndarray
        The weight of the training rows that reach each node.
    feature_importances_ : ndarray
        Each column's share of the impurity or loss that the splits remove.
    """

    roots_: Codes
    values_: Floats
    node_weights_: Floats
    max_depth: int | None
    max_leaf_nodes: int | None
    min_samples_leaf: float
    max_bins: int

    def _limits(self, n_rows: int, max_features: int) -> list[int | None]:
        """In the order of the core's TreeLimits."""
        depth, leaves = self.max_depth, self.max_leaf_nodes
        return [
            None if depth is None else check_int("max_depth", depth),
            None if leaves is None else check_int("max_leaf_nodes", leaves, 2),
            row_count("min_samples_leaf", self.min_samples_leaf, 1, n_rows),
            max_features,
            check_int("max_bins", self.max_bins, 2, 255),
        ]

    def _set_trees(self, trees: tuple[Any, ...]) -> None:
        nodes, self.roots_, values, self.node_weights_, gains = trees
        self._set_nodes(nodes)
        self.values_ = values.reshape(len(self.node_weights_), -1)
        self.feature_importances_ = gains / (gains.sum() or 1)

    def _sum_leaves(self, rows: Floats, roots: Codes, n_outputs: int) -> Floats:
        threads = threads_of(self)
        return _core.tree_sums(self._nodes(), roots, self.values_, rows, n_outputs, threads)
