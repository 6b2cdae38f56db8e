"""What the classifiers that add up curves share: their rows' weights, and prediction."""

import warnings
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from scipy.special import log_softmax
from sklearn.exceptions import ConvergenceWarning

from medfast import _core
from medfast.data.arrays import Codes, Floats
from medfast.models.base import Classifier
from medfast.models.checks import (
    ClassWeight,
    check_class_weight,
    check_sample_weight,
    threads_of,
)
from medfast.models.columns import MixedColumnsClassifier
from medfast.models.linear.curves import Curves


class CurveClassifier(Classifier):
    """A classifier whose fitted state is `curves_`."""

    class_weight: ClassWeight
    n_threads: int | None

    @property
    def curves_(self) -> Curves:
        """The fitted model, as plain arrays."""
        raise NotImplementedError

    def decision_function(self, X: ArrayLike) -> Floats:
        """The log-odds of the second of two classes, or else a score for each class."""
        rows = self._rows(X)
        scores = self.curves_.scores(rows, threads_of(self))
        return scores[:, 0] if scores.shape[1] == 1 else scores

    def predict_proba(self, X: ArrayLike) -> Floats:
        """Each class's probability, rows × classes, in the order of `classes_`."""
        return _core.softmax(self._logits(X), threads_of(self))

    def predict_log_proba(self, X: ArrayLike) -> Floats:
        """The logarithms of `predict_proba`, which stay finite where that rounds to 0."""
        return log_softmax(self._logits(X), axis=1)

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        """The most probable class of each row."""
        return self._best_classes(self._logits(X))

    def _rows(self, X: ArrayLike) -> Floats:
        raise NotImplementedError

    def _logits(self, X: ArrayLike) -> Floats:
        rows = self._rows(X)
        return self.curves_.logits(rows, threads_of(self))

    def _training(
        self,
        labels: Codes,
        sample_weight: ArrayLike | None,
        groups: ArrayLike | None,
        **search: Any,
    ) -> _core.LinearTraining:
        """The outcomes for the core. A class with no weight is taken out of `classes_`."""
        weights = counts = None
        if sample_weight is not None or self.class_weight is not None:
            given = check_sample_weight(sample_weight, len(labels))
            factors = check_class_weight(self.class_weight, self.classes_, labels, given)
            weights, counts = given * factors[labels], np.maximum(given, 1)
            present = np.bincount(labels, weights) > 0
            self.classes_ = self.classes_[present]
            labels = (present.cumsum(dtype=np.int32) - 1).clip(0)[labels]
        if (n_classes := len(self.classes_)) < 2:
            raise ValueError(
                f"{type(self).__name__} needs rows of two classes or more, but there is "
                f"{n_classes} class with a weight above zero"
            )
        patients = None if groups is None else codes_of_patients(groups, len(labels))
        return _core.LinearTraining(
            labels, n_classes, weights=weights, counts=counts, patients=patients, **search
        )

    def _note_convergence(self, fitted: dict[str, Any]) -> None:
        self.n_iter_ = fitted["n_steps"]
        if fitted["is_unfinished"]:
            warnings.warn(
                "The fit stopped short of the optimum. A larger alpha makes it easier.",
                ConvergenceWarning,
                stacklevel=4,
            )


class KnotClassifier(CurveClassifier, MixedColumnsClassifier):
    """One whose curves are values at knots, and which takes categories and missing values."""

    @property
    def curves_(self) -> Curves:
        """The fitted curves. ``curves_.curve(column)`` gives one's knots and values."""
        return Curves(
            self.intercept_,
            starts=self.knot_starts_,
            knots=self.knots_,
            values=self.values_,
            missing=self.missing_values_,
        )

    def _keep_curves(self, fitted: dict[str, Any]) -> None:
        curves = Curves.from_core(fitted)
        self.intercept_, self.missing_values_ = curves.intercepts, curves.missing
        self.knot_starts_, self.knots_, self.values_ = curves.starts, curves.knots, curves.values

    def _n_levels(self) -> Codes:
        """Each column's number of categories, or 0 for a measurement."""
        n_levels = np.zeros(self.n_features_in_, dtype=np.int32)
        n_levels[self.is_categorical_] = self._category_counts()
        return n_levels

    def _rows(self, X: ArrayLike) -> Floats:
        return self._encode(X)


def codes_of_patients(groups: ArrayLike, n_rows: int) -> Codes:
    """A row whose group is missing is a patient of its own."""
    if np.shape(groups) != (n_rows,):
        raise ValueError(f"groups has shape {np.shape(groups)}, but there are {n_rows} rows")
    codes, known = pd.factorize(pd.Series(groups))
    unknown = codes < 0
    codes[unknown] = len(known) + np.arange(np.count_nonzero(unknown))
    return codes.astype(np.int32)
