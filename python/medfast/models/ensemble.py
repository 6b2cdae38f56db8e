"""scikit-learn's forest, boosting and logistic regression, frozen into plain arrays.

A frozen model gives the same probabilities, can be saved without pickle, and no longer depends on
the version of scikit-learn that fitted it.
"""

from collections.abc import Sequence
from itertools import chain
from typing import Any, NamedTuple, NoReturn

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from sklearn.utils.validation import check_is_fitted

from medfast import _core
from medfast.models.base import Classifier
from medfast.models.columns import category_array
from medfast.models.network_base import Neurons
from medfast.models.tree import TreeModel
from medfast.models.validation import Codes, Floats, check_rows, check_threads


class Frozen(Classifier):
    """A classifier that is made from a fitted scikit-learn model, not from data."""

    def fit(self, X: ArrayLike, y: ArrayLike) -> NoReturn:
        """Refuse: fit the scikit-learn model, and freeze it again."""
        raise TypeError(f"a {type(self).__name__} cannot be fitted; freeze a fitted model instead")

    def _copy_header(self, model: Any) -> None:
        check_is_fitted(model)
        if getattr(model, "n_outputs_", 1) != 1:
            raise ValueError("a model with several targets cannot be frozen")
        self.classes_ = model.classes_.copy()
        self.n_features_in_ = int(model.n_features_in_)
        if hasattr(model, "feature_names_in_"):
            self.feature_names_in_ = model.feature_names_in_.copy()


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


class FrozenTrees(Frozen, TreeModel):
    """Many trees in one set of node arrays.

    Attributes
    ----------
    roots_ : ndarray
        The node at which each tree starts.
    values_ : ndarray, nodes × width
        What a leaf adds to the result.
    """

    roots_: Codes
    values_: Floats

    def __init__(self, n_threads: int | None = None) -> None:
        self.n_threads = n_threads

    def _sum_leaves(self, X: ArrayLike, n_outputs: int) -> Floats:
        rows, threads = self._encode(X), check_threads(self.n_threads)
        return _core.tree_sums(self._nodes(), self.roots_, self.values_, rows, n_outputs, threads)

    def _set_trees(self, trees: Sequence[BinaryTree]) -> None:
        roots = np.cumsum([0, *(len(tree.inner) for tree in trees[:-1])])
        parts = [_renumbered(tree, root) for tree, root in zip(trees, roots, strict=True)]
        *nodes, self.values_ = map(np.concatenate, zip(*parts, strict=True))
        nodes[4] = np.append(0, nodes[4].cumsum())  # from branches per node to where they start
        self._set_nodes([a if a.dtype.kind == "f" else a.astype(np.int32) for a in nodes])
        self.roots_ = roots.astype(np.int32)


class FrozenForest(FrozenTrees):
    """A random forest: the mean of its leaves' class shares. See `freeze`."""

    def predict_proba(self, X: ArrayLike) -> Floats:
        """Each class's probability, rows × classes, in the order of `classes_`."""
        return self._sum_leaves(X, len(self.classes_)) / len(self.roots_)


class FrozenBoosting(FrozenTrees):
    """Gradient boosting: `intercept_` plus its leaves' values, as log odds. See `freeze`."""

    intercept_: Floats

    def predict_proba(self, X: ArrayLike) -> Floats:
        """Each class's probability, rows × classes, in the order of `classes_`."""
        scores = self._sum_leaves(X, len(self.intercept_)) + self.intercept_
        if scores.shape[1] == 1:  # the log odds of the second class, beside 0 for the first
            scores = np.hstack([np.zeros_like(scores), scores])
        return _core.softmax(scores, check_threads(self.n_threads))[:, : len(self.classes_)]


class FrozenLogistic(Frozen):
    """Logistic regression, with scikit-learn's `coef_` and `intercept_`. See `freeze`."""

    coef_: Floats
    intercept_: Floats

    def predict_proba(self, X: ArrayLike) -> Floats:
        """Each class's probability, rows × classes, in the order of `classes_`."""
        rows, weights, biases = check_rows(self, X, scan=False), self.coef_, self.intercept_
        if len(weights) == 1:  # the log odds of the second class, beside 0 for the first
            weights, biases = np.concatenate([0 * weights, weights]), np.append(0, biases)
        # This is a net without hidden layers.
        neurons = Neurons(_core.NetworkActivation.relu, _core.NetworkLoss.cross_entropy)
        return _core.network_outputs(
            rows, [], len(self.classes_), neurons, [weights.T], [biases], None
        )


def freeze(model: Any) -> Frozen:
    """A fitted scikit-learn model as a medfast classifier whose state is plain arrays.

    Parameters
    ----------
    model : RandomForestClassifier, HistGradientBoostingClassifier or LogisticRegression

    Examples
    --------
    >>> from sklearn.ensemble import RandomForestClassifier
    >>> forest = RandomForestClassifier(random_state=0).fit([[1], [2], [8], [9]], [0, 0, 1, 1])
    >>> freeze(forest).predict([[0], [10]])
    array([0, 1])
    """
    # Imported here, since loading a saved model needs none of them.
    from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
    from sklearn.linear_model import LogisticRegression

    if isinstance(model, RandomForestClassifier):
        return _freeze_forest(model)
    if isinstance(model, HistGradientBoostingClassifier):
        return _freeze_boosting(model)
    if isinstance(model, LogisticRegression):
        return _freeze_logistic(model)
    raise TypeError(f"a {type(model).__name__} cannot be frozen")


def _freeze_logistic(model: Any) -> FrozenLogistic:
    frozen = FrozenLogistic()
    frozen._copy_header(model)
    frozen.coef_ = np.array(model.coef_, dtype=np.float64)
    frozen.intercept_ = np.zeros(len(frozen.coef_)) + model.intercept_
    # Before scikit-learn 1.8, some settings fitted each class against the rest.
    rows = frozen.coef_[:1] / ((frozen.coef_**2).sum() or 1)
    probe = pd.DataFrame(rows, columns=getattr(model, "feature_names_in_", None))
    if not np.allclose(frozen.predict_proba(probe), model.predict_proba(probe), atol=1e-6):
        raise ValueError("only a binary or multinomial logistic regression can be frozen")
    return frozen


def _freeze_forest(model: Any) -> FrozenForest:
    frozen = FrozenForest()
    frozen._copy_header(model)
    frozen.is_categorical_, frozen.categories_ = np.zeros(model.n_features_in_, dtype=bool), []
    frozen._set_trees(
        [
            BinaryTree(
                tree.children_left >= 0,
                tree.children_left,
                tree.children_right,
                tree.missing_go_to_left,
                tree.feature,
                _float64_cuts(tree.threshold),
                tree.value[:, 0],
                {},
            )
            for tree in (estimator.tree_ for estimator in model.estimators_)
        ]
    )
    return frozen


def _freeze_boosting(model: Any) -> FrozenBoosting:
    frozen = FrozenBoosting()
    frozen._copy_header(model)
    frozen.intercept_ = np.array(model._baseline_prediction, dtype=np.float64).ravel()
    frozen.is_categorical_, frozen.categories_ = np.zeros(model.n_features_in_, dtype=bool), []
    if model.is_categorical_ is not None:
        frozen.is_categorical_ = model.is_categorical_.copy()
        for values in model._preprocessor.named_transformers_["encoder"].categories_:
            frozen.categories_.append(category_array(values[~pd.isna(values)].tolist()))
    # Its trees see the categorical columns first.
    columns = np.argsort(~frozen.is_categorical_, kind="stable")

    trees = []
    for predictor in chain.from_iterable(model._predictors):
        nodes, branches = predictor.nodes, {}
        inner = nodes["is_leaf"] == 0
        for node in (inner & (nodes["is_categorical"] != 0)).nonzero()[0]:
            codes = np.arange(len(frozen.categories_[nodes["feature_idx"][node]]))
            left_bits = predictor.raw_left_cat_bitsets[nodes["bitset_idx"][node]]
            go_left = left_bits[codes // 32] >> (codes % 32) & 1
            branches[int(node)] = codes[go_left != nodes["missing_go_to_left"][node]]
        trees.append(
            BinaryTree(
                inner,
                nodes["left"],
                nodes["right"],
                nodes["missing_go_to_left"],
                columns[nodes["feature_idx"]],
                np.where(nodes["is_categorical"], np.nan, nodes["num_threshold"]),
                nodes["value"][:, None],
                branches,
            )
        )
    frozen._set_trees(trees)
    return frozen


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
