"""Fisher selection as a scikit-learn transformer."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator
from sklearn.feature_selection import SelectorMixin
from sklearn.utils import Tags

from medfast.data.arrays import Floats
from medfast.models.base import TakesSparse, atomic_fit
from medfast.models.checks import check_fitted, check_rows, check_training
from medfast.models.wilks import select_stepwise


class FisherSelector(TakesSparse, SelectorMixin, BaseEstimator):
    """Keep the columns that together separate the classes best, by Fisher's criterion.

    Each step adds the column that lowers Wilks' lambda most. Constant columns, and combinations of
    those already chosen, are passed over. Of equally good columns the first is taken.

    Parameters
    ----------
    n_features : int, optional
        The most columns to keep. By default the best column is kept, and then more for as long as
        their F-to-enter reaches 3.84.

    Attributes
    ----------
    ranking_ : ndarray of shape (n_selected,)
        Indices of the chosen columns, best first. `transform` keeps the order of the input.
    f_values_, wilks_lambda_ : ndarray of shape (n_selected,)
        Each step's F-to-enter, and Wilks' lambda after it.
    scores_ : ndarray of shape (n_features_in_,)
        Fisher's F of each column alone.
    directions_ : ndarray of shape (n_directions, n_features_in_)
        The discriminant directions, strongest first and at most one fewer than the classes. Each
        has length 1, is 0 on columns that were not chosen, and rises towards the last class.
    direction_ : ndarray of shape (n_features_in_,)
        The strongest of them.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> FisherSelector(n_features=3).fit(X, y).ranking_.tolist()
    [2, 1, 3]
    """

    classes_: NDArray[Any]
    n_features_in_: int

    def __init__(self, n_features: int | None = None) -> None:
        self.n_features = n_features

    @atomic_fit
    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Choose the columns."""
        selection = select_stepwise(*check_training(self, X, y), self.n_features)
        self.ranking_, self.f_values_, self.wilks_lambda_, self.scores_, self.directions_ = (
            selection
        )
        return self

    def transform(self, X: ArrayLike) -> Any:
        """The chosen columns, in the order of the input."""
        if type(X) is np.ndarray and X.dtype == np.float64:  # spared scikit-learn's slower checks
            return check_rows(self, X).take(np.sort(self.ranking_), axis=1)
        return super().transform(X)

    @property
    def direction_(self) -> Floats:
        """The strongest discriminant direction; zeros if every column was constant."""
        return self.directions_[:1].sum(axis=0)

    def _get_support_mask(self) -> NDArray[np.bool_]:
        check_fitted(self)
        return np.isin(np.arange(self.n_features_in_), self.ranking_)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags
