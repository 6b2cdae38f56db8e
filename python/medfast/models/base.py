"""What all estimators share: fitting as a whole and aloud, and predicting from probabilities."""

import functools
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any, Concatenate, ParamSpec, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags
from sklearn.utils.metaestimators import available_if

from medfast.data.arrays import Codes, Floats
from medfast.models.checks import check_int
from medfast.runtime import printed_progress

Estimator = TypeVar("Estimator")
Arguments = ParamSpec("Arguments")


def atomic_fit(
    fit: Callable[Concatenate[Estimator, Arguments], Estimator],
) -> Callable[Concatenate[Estimator, Arguments], Estimator]:
    """Put an estimator's attributes back as they were if `fit` fails or is interrupted.

    `fit` must replace fitted arrays, not write into them. A `verbose` classifier reports on it.
    """

    @functools.wraps(fit)
    def wrapper(self: Estimator, /, *args: Arguments.args, **kwargs: Arguments.kwargs) -> Estimator:
        before = vars(self).copy()
        try:
            if isinstance(self, Classifier) and self.verbose:
                with self._reporting():
                    return fit(self, *args, **kwargs)
            return fit(self, *args, **kwargs)
        except BaseException:
            self.__dict__ = before
            raise

    return wrapper


def class_proportions(labels: Codes, weights: Floats | None, n_classes: int) -> Floats:
    """Each class's proportion of the rows, or of their weight."""
    totals = np.bincount(labels, weights, n_classes)
    return totals / totals.sum()


class TakesSparse:
    """For an estimator that reads its rows with `check_training` and `check_rows`."""

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()  # type: ignore[misc]
        tags.input_tags.sparse = True
        return tags


class Classifier(TakesSparse, ClassifierMixin, BaseEstimator):
    """A classifier whose prediction is the argmax of its probabilities."""

    classes_: NDArray[Any]
    n_features_in_: int
    verbose: int = 0

    def predict_proba(self, X: ArrayLike) -> Floats:
        """Each class's probability, rows × classes, in the order of `classes_`."""
        raise NotImplementedError

    @available_if(lambda self: hasattr(self, "predict_proba"))  # type: ignore[untyped-decorator]
    def predict_log_proba(self, X: ArrayLike) -> Floats:
        """The logarithms of `predict_proba`."""
        with np.errstate(divide="ignore"):
            return np.log(self.predict_proba(X))

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        """The most probable class of each row."""
        return self._best_classes(self.predict_proba(X))

    def _best_classes(self, scores: Floats) -> NDArray[Any]:
        # NumPy's argmax is slow along such short rows.
        best = scores[:, 1] > scores[:, 0] if scores.shape[1] == 2 else scores.argmax(axis=1)
        return self.classes_.take(best)

    def _history(self) -> Iterable[str]:
        """The lines that `verbose` prints about the steps of the last fit."""
        return ()

    @contextmanager
    def _reporting(self) -> Iterator[None]:
        if not isinstance(self.verbose, bool | np.bool_):
            check_int("verbose", self.verbose, 0)
        name, start = type(self).__name__, time.perf_counter()
        with printed_progress(name):
            yield
        print(*self._history(), f"{name}: fitted in {time.perf_counter() - start:.3g} s", sep="\n")

    def __getstate__(self) -> dict[str, Any]:
        # `_built` is the place for a native object that can be made again from the fitted arrays.
        return {name: value for name, value in super().__getstate__().items() if name != "_built"}
