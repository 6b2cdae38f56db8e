"""The decision tree."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from medfast import _core
from medfast.data.arrays import Codes, Floats
from medfast.models.base import atomic_fit
from medfast.models.checks import (
    MAX_INT,
    Seed,
    check_choice,
    check_fitted,
    check_int,
    check_real,
    threads_of,
)
from medfast.models.columns import as_text, column_names
from medfast.models.trees.nodes import TreeModel, row_count

# In the order of the core's SplitCriterion.
CRITERIA = ("gini", "entropy", "gain_ratio")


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
    criterion : {"gini", "entropy", "gain_ratio"}
        "entropy" is information gain; "gain_ratio" is C4.5's rule.
    max_depth : int, optional
    min_samples_split, min_samples_leaf : int or float
        The fewest rows in a node that is split, and in any leaf. A float is a share of all rows.
    min_gain : float
        The least share of a node's impurity that a split must remove.
    confidence : float in (0, 0.5], optional
        Prune pessimistically; lower prunes more, and C4.5 uses 0.25. None does not prune.
    categorical_features : list of int or str, or mask, optional
        Numeric columns that hold categories. Text and `category` columns always do.
    random_state
        Accepted as in scikit-learn, and without effect: ties go to the first column.
    n_jobs, verbose : int, optional
        A limit on the threads, as in scikit-learn, and whether `fit` prints its progress.
    n_threads : int, optional

    Attributes
    ----------
    class_counts_ : ndarray, nodes × classes
        The training rows that reach each node. Node 0 is the root; `TreeModel` has the links.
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
        max_depth: int | None = None,
        min_samples_split: float = 2,
        min_samples_leaf: float = 1,
        min_gain: float = 0.0,
        confidence: float | None = None,
        categorical_features: ArrayLike | None = None,
        random_state: Seed = None,
        n_jobs: int | None = None,
        verbose: int = 0,
        n_threads: int | None = None,
    ) -> None:
        self.criterion = criterion
        self.max_depth = max_depth
        self.min_samples_split = min_samples_split
        self.min_samples_leaf = min_samples_leaf
        self.min_gain = min_gain
        self.confidence = confidence
        self.categorical_features = categorical_features
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.verbose = verbose
        self.n_threads = n_threads

    @atomic_fit
    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Grow the tree, and prune it if `confidence` is set."""
        rows, labels = self._encode_training(X, y, self._declared_categorical)
        depth, confidence = self.max_depth, self.confidence
        if confidence is not None:
            confidence = check_real("confidence", confidence, 0, 0.5, "(]")
        nodes, counts, self.default_used_, gains = _core.tree_fit(
            rows,
            labels,
            len(self.classes_),
            self.is_categorical_,
            CRITERIA.index(check_choice("criterion", self.criterion, CRITERIA)),
            MAX_INT if depth is None else check_int("max_depth", depth),
            row_count("min_samples_split", self.min_samples_split, 2, len(rows)),
            row_count("min_samples_leaf", self.min_samples_leaf, 1, len(rows)),
            check_real("min_gain", self.min_gain, 0, 1, "[]"),
            confidence,
            threads_of(self),
        )
        self._set_nodes(nodes)
        self.class_counts_ = counts.reshape(-1, len(self.classes_))
        self.feature_importances_ = gains / (gains.sum() or 1)
        return self

    def apply(self, X: ArrayLike) -> Codes:
        """The node number of each row's leaf."""
        rows = self._encode(X)
        return _core.tree_leaves(self._nodes(), rows, threads_of(self))

    def predict_proba(self, X: ArrayLike) -> Floats:
        """Each class's share of the training rows in each row's leaf."""
        return self._at_leaves(X, lambda counts: counts / counts.sum(axis=1, keepdims=True))

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        """The largest class in each row's leaf."""
        return self._at_leaves(X, lambda counts: self.classes_[counts.argmax(axis=1)])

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
                line += f": {self.classes_[counts.argmax()]} ({counts.max()} of {counts.sum()})"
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

    def _at_leaves(self, X: ArrayLike, summary: Callable[[Codes], NDArray[Any]]) -> NDArray[Any]:
        """A summary of the class counts in each row's leaf, made per node or per row if fewer."""
        leaves = self.apply(X)
        if len(leaves) > len(self.class_counts_):
            return summary(self.class_counts_).take(leaves, axis=0)
        return summary(self.class_counts_.take(leaves, axis=0))
