"""scikit-learn's forest, boosting and logistic regression, frozen into plain arrays.

A frozen model gives the same probabilities, can be saved without pickle, and no longer depends on
the version of scikit-learn that fitted it.
"""

from collections.abc import Iterable
from typing import Any, NoReturn

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from sklearn.utils.validation import check_is_fitted

from medfast import _core
from medfast.data.arrays import Codes, Floats
from medfast.models.base import Classifier
from medfast.models.checks import check_rows, check_threads
from medfast.models.columns import category_array
from medfast.models.sklearn_trees import BinaryTree, boosting_trees, forest_trees, joined
from medfast.models.tree import TreeModel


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

    def _set_trees(self, trees: Iterable[BinaryTree]) -> None:
        nodes, self.roots_, self.values_ = joined(list(trees))
        self._set_nodes(nodes)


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
        return _core.softmax(self._scores(X), None)

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        """The most probable class of each row."""
        return self._best_classes(self._scores(X))

    def _scores(self, X: ArrayLike) -> Floats:
        rows, weights, biases = check_rows(self, X, scan=False), self.coef_, self.intercept_
        if len(weights) == 1:  # the log odds of the second class, beside 0 for the first
            weights, biases = np.concatenate([0 * weights, weights]), np.append(0, biases)
        return _core.linear_scores(rows, weights, biases)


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
    frozen._set_trees(forest_trees(model))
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
    frozen._set_trees(boosting_trees(model, frozen.is_categorical_, frozen._category_counts()))
    return frozen
