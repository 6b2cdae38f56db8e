"""scikit-learn's logistic regression, frozen into plain arrays.

A frozen model gives the same probabilities, can be saved without pickle, and no longer depends on
the version of scikit-learn that fitted it.
"""

from typing import Any, NoReturn

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from sklearn.utils.validation import check_is_fitted

from medfast import _core
from medfast.data.arrays import Floats
from medfast.models.base import Classifier
from medfast.models.checks import check_rows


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
    """A fitted scikit-learn model as a medfast classifier whose state is plain arrays."""
    # Imported here, since loading a saved model needs none of them.
    from sklearn.linear_model import LogisticRegression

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
