"""The decision tree."""

from collections.abc import Iterator
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.sparse import csr_matrix
from sklearn.base import clone
from sklearn.utils import Bunch

from medfast import _core
from medfast.data.arrays import Codes, Floats
from medfast.models.base import atomic_fit
from medfast.models.category_names import as_text
from medfast.models.checks import (
    MAX_INT,
    ClassWeight,
    Seed,
    as_counts,
    check_choice,
    check_fitted,
    check_int,
    check_real,
    check_seed,
    or_empty,
    threads_of,
)
from medfast.models.columns import column_names
from medfast.models.trees import structure
from medfast.models.trees.nodes import TreeModel, column_count, row_count

# Their places in the core's SplitCriterion.
CRITERIA = {"gini": 0, "entropy": 1, "log_loss": 1, "gain_ratio": 2}


class Branch(NamedTuple):
    """A node, and the test on its parent's column that leads to it. The root's parent is -1."""

    node: int
    parent: int
    depth: int
    test: str


class DecisionTreeClassifier(TreeModel):
    """A decision tree on numeric and categorical columns, with missing values.

    Numeric columns are cut halfway between neighbouring values, in float64. A categorical column
    gets a branch per category. Missing values go down the branch where they fit best.

    Parameters
    ----------
    criterion : {"gini", "entropy", "log_loss", "gain_ratio"}
        "entropy" and "log_loss" are information gain; "gain_ratio" is C4.5's rule.
    splitter : {"best"}
    max_depth : int, optional
    min_samples_split, min_samples_leaf : int or float
        The fewest rows in a node that is split, and in any leaf. A float is a share of all rows.
    min_weight_fraction_leaf : float
        The least share of the total weight in a leaf.
    max_features : int, float, "sqrt" or "log2", optional
        How many columns each node draws, from those that vary in it. A float is a share of all.
    max_leaf_nodes : int, optional
        The splits that gain most are kept, from the root down.
    min_impurity_decrease, ccp_alpha : float
        What a split must remove, and what a leaf costs in cost-complexity pruning. Both are in
        impurity times the node's share of the total weight.
    class_weight : dict or "balanced", optional
    min_gain : float
        The least share of a node's impurity that a split must remove.
    confidence : float in (0, 0.5], optional
        Prune pessimistically; lower prunes more, and C4.5 uses 0.25. None does not prune.
    categorical_features : list of int or str, or mask, optional
        Numeric columns that hold categories. Text and `category` columns always do.
    random_state : int, RandomState or Generator, optional
        The seed of `max_features`. Ties go to the first column.
    n_jobs, verbose : int, optional
        A limit on the threads, as in scikit-learn, and whether `fit` prints its progress.
    n_threads : int, optional

    Attributes
    ----------
    class_counts_ : ndarray, nodes × classes
        The training rows that reach each node, or their weight. Node 0 is the root; `TreeModel`
        has the links.
    row_counts_ : ndarray, nodes × classes
        The same, without weights.
    values_ : ndarray, nodes × classes
        Each class's share of `class_counts_`.
    default_used_ : ndarray of bool
        Whether a node sent missing values or rare categories to its default child in training.
    feature_importances_ : ndarray
        Each column's share of the impurity that the tree removes.

    Examples
    --------
    >>> import pandas as pd
    >>> X = pd.DataFrame({"age": [30, 40, 60, 70], "smokes": ["no", "yes", "no", "yes"]})
    >>> print(DecisionTreeClassifier().fit(X, ["well", "well", "ill", "ill"]).rules())
    age <= 50: well (2 of 2)
    age > 50: ill (2 of 2)
    """

    def __init__(
        self,
        criterion: str = "gini",
        *,
        splitter: str = "best",
        max_depth: int | None = None,
        min_samples_split: float = 2,
        min_samples_leaf: float = 1,
        min_weight_fraction_leaf: float = 0.0,
        max_features: str | float | None = None,
        max_leaf_nodes: int | None = None,
        min_impurity_decrease: float = 0.0,
        ccp_alpha: float = 0.0,
        class_weight: ClassWeight = None,
        min_gain: float = 0.0,
        confidence: float | None = None,
        categorical_features: ArrayLike | None = None,
        random_state: Seed = None,
        n_jobs: int | None = None,
        verbose: int = 0,
        n_threads: int | None = None,
    ) -> None:
        self.criterion = criterion
        self.splitter = splitter
        self.max_depth = max_depth
        self.min_samples_split = min_samples_split
        self.min_samples_leaf = min_samples_leaf
        self.min_weight_fraction_leaf = min_weight_fraction_leaf
        self.max_features = max_features
        self.max_leaf_nodes = max_leaf_nodes
        self.min_impurity_decrease = min_impurity_decrease
        self.ccp_alpha = ccp_alpha
        self.class_weight = class_weight
        self.min_gain = min_gain
        self.confidence = confidence
        self.categorical_features = categorical_features
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.verbose = verbose
        self.n_threads = n_threads

    @atomic_fit
    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Grow the tree, and prune it if `ccp_alpha` or `confidence` is set."""
        check_choice("splitter", self.splitter, ["best"])
        rows, labels = self._encode_training(X, y, self._declared_categorical)
        given = self._row_weights(labels, sample_weight, self.class_weight)
        rows, labels, weights = self._weigh_rows(rows, labels, given if len(given) else None)
        n_rows, n_columns = rows.shape
        depth, leaves, confidence = self.max_depth, self.max_leaf_nodes, self.confidence
        if confidence is not None:
            confidence = check_real("confidence", confidence, 0, 0.5, "(]")
            weights = as_counts(weights)
        n_drawn = column_count(self.max_features, n_columns)
        nodes, counts, weighed, self.default_used_, gains = _core.tree_fit(
            rows,
            labels,
            len(self.classes_),
            self.is_categorical_,
            or_empty(weights),
            CRITERIA[check_choice("criterion", self.criterion, CRITERIA)],
            MAX_INT if depth is None else check_int("max_depth", depth),
            row_count("min_samples_split", self.min_samples_split, 2, n_rows),
            row_count("min_samples_leaf", self.min_samples_leaf, 1, n_rows),
            check_real("min_gain", self.min_gain, 0, 1, "[]"),
            confidence,
            check_real("min_weight_fraction_leaf", self.min_weight_fraction_leaf, 0, 0.5, "[]"),
            n_drawn,
            check_seed(self.random_state) if n_drawn < n_columns else 0,
            MAX_INT if leaves is None else check_int("max_leaf_nodes", leaves, 2),
            check_real("min_impurity_decrease", self.min_impurity_decrease, ends="[]"),
            check_real("ccp_alpha", self.ccp_alpha, ends="[]"),
            threads_of(self),
        )
        self._set_nodes(nodes)
        self.row_counts_ = counts.reshape(-1, len(self.classes_))
        self.class_counts_: NDArray[Any] = (
            self.row_counts_ if weights is None else weighed.reshape(self.row_counts_.shape)
        )
        self.values_ = structure.shares(self.class_counts_)
        self.feature_importances_ = gains / (gains.sum() or 1)
        self.__dict__.pop("_built", None)
        return self

    def apply(self, X: ArrayLike) -> Codes:
        """The node number of each row's leaf."""
        rows = self._encode(X)
        return _core.tree_leaves(self._nodes(), rows, threads_of(self))

    def predict_proba(self, X: ArrayLike) -> Floats:
        """Each class's share of the training rows in each row's leaf."""
        leaves = self.apply(X)
        return self.values_.take(leaves, axis=0)

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        """The largest class in each row's leaf."""
        leaves = self.apply(X)
        if len(leaves) > len(self.class_counts_):
            return self._best_classes(self.class_counts_).take(leaves)
        return self._best_classes(self.class_counts_.take(leaves, axis=0))

    def decision_path(self, X: ArrayLike) -> csr_matrix:
        """Rows × nodes, with a 1 at each node that the row passes."""
        return structure.paths_to(self.apply(X), structure.parents_of(self.first_child_))

    def cost_complexity_pruning_path(
        self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None
    ) -> Bunch:
        """The `ccp_alphas` at which the tree shrinks, and the `impurities` of its leaves there."""
        full = clone(self).set_params(ccp_alpha=0, confidence=None).fit(X, y, sample_weight)
        weights = full.class_counts_.sum(axis=1)
        impurities = structure.impurities(full.class_counts_, self.criterion == "gini")
        risks = impurities * weights / weights[0]
        return structure.pruning_path(risks, structure.parents_of(full.first_child_))

    @property
    def n_classes_(self) -> int:
        """The number of classes."""
        return len(self.classes_)

    @property
    def tree_(self) -> structure.BinaryTree:
        """A copy of the nodes in scikit-learn's arrays, if no node splits by category."""
        check_fitted(self)
        if len(self.branch_child_):
            raise AttributeError("tree_ cannot hold a split by category: use rules() or branches()")
        if not hasattr(self, "_built"):  # since people read it once for each node
            counts = self.class_counts_, self.row_counts_
            self._built = structure.binary_tree(
                self, *counts, self.get_depth(), self.criterion == "gini"
            )
        return self._built

    def get_n_leaves(self) -> int:
        """The number of leaves."""
        check_fitted(self)
        return int((self.feature_ < 0).sum())

    def get_depth(self) -> int:
        """The most tests between the root and a leaf."""
        return max(branch.depth for branch in self.branches())

    def rules(self) -> str:
        """The tree as indented text. Each leaf gives its class and how many of its rows have it."""
        names = column_names(self)
        lines = []
        for node, parent, depth, test in self.branches():
            if node == 0 and self.feature_[0] >= 0:
                continue
            line = (
                f"{'|   ' * (depth - 1)}{names[self.feature_[parent]]} {test}" if node else "always"
            )
            if self.feature_[node] < 0:
                counts = self.class_counts_[node]
                line += f": {self.classes_[counts.argmax()]} ({largest_of(counts)})"
            lines.append(
                "".join(char if char.isprintable() else ascii(char)[1:-1] for char in line)
            )
        return "\n".join(lines)

    def branches(self, max_depth: int | None = None, digits: int = 15) -> Iterator[Branch]:
        """The nodes down to `max_depth`, depth first from the root, with cuts to `digits`."""
        check_fitted(self)
        categories = self._categories_by_column()
        waiting = [Branch(0, -1, 0, "")]
        for _ in self.feature_:
            if not waiting:
                return
            yield (branch := waiting.pop())
            if self.feature_[branch.node] >= 0 and branch.depth != max_depth:
                for child, test in reversed(self._tests(branch.node, categories, digits).items()):
                    waiting.append(Branch(child, branch.node, branch.depth + 1, test))

    def _tests(self, node: int, categories: dict[int, NDArray[Any]], digits: int) -> dict[int, str]:
        """The test that leads to each child."""
        column, cut = self.feature_[node], self.threshold_[node]
        first, default = int(self.first_child_[node]), int(self.default_child_[node])
        if cut == np.inf:
            return {first: "is known", first + 1: "is missing"}
        if column in categories:
            span = slice(*self.branch_start_[node : node + 2])
            values = categories[column][self.branch_category_[span]]
            children = self.branch_child_[span].tolist()
            tests = {
                child: f"= {as_text(value)}" for child, value in zip(children, values, strict=True)
            }
            if default not in tests:
                return tests | {default: "is other or missing"}
            if self.default_used_[node]:
                tests[default] += ", other or missing"
            return tests
        tests = {first: f"<= {cut:.{digits}g}", first + 1: f"> {cut:.{digits}g}"}
        if self.default_used_[node]:
            tests[default] += " or missing"
        return tests


def largest_of(counts: Floats, grouping: str = "") -> str:
    """A node's largest class count and its total, as "3 of 4". Weights get four digits."""
    style = grouping + (".4g" if counts.dtype.kind == "f" and counts.sum() < 1000 else ".0f")
    return f"{counts.max():{style}} of {counts.sum():{style}}"
