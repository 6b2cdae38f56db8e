"""What all estimators share: fitting as a whole, and predicting from probabilities."""

import functools
from collections.abc import Callable
from typing import Any, Concatenate, ParamSpec, TypeVar

from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin

from medfast.data.arrays import Floats

Estimator = TypeVar("Estimator")
Arguments = ParamSpec("Arguments")


def atomic_fit(
    fit: Callable[Concatenate[Estimator, Arguments], Estimator],
) -> Callable[Concatenate[Estimator, Arguments], Estimator]:
    """Put an estimator's attributes back as they were if `fit` fails or is interrupted.

    `fit` must replace fitted arrays, not write into them.
    """

    @functools.wraps(fit)
    def wrapper(self: Estimator, /, *args: Arguments.args, **kwargs: Arguments.kwargs) -> Estimator:
        before = vars(self).copy()
        try:
            return fit(self, *args, **kwargs)
        except BaseException:
            self.__dict__ = before
            raise

    return wrapper


class Classifier(ClassifierMixin, BaseEstimator):
    """A classifier whose prediction is the argmax of its probabilities."""

    classes_: NDArray[Any]
    n_features_in_: int

    def predict_proba(self, X: ArrayLike) -> Floats:
        """Each class's probability, rows × classes, in the order of `classes_`."""
        raise NotImplementedError

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        """The most probable class of each row."""
        return self._best_classes(self.predict_proba(X))

    def _best_classes(self, scores: Floats) -> NDArray[Any]:
        # NumPy's argmax is slow along such short rows.
        best = scores[:, 1] > scores[:, 0] if scores.shape[1] == 2 else scores.argmax(axis=1)
        return self.classes_.take(best)

    def __getstate__(self) -> dict[str, Any]:
        # `_built` is the place for a native object that can be made again from the fitted arrays.
        return {name: value for name, value in super().__getstate__().items() if name != "_built"}
