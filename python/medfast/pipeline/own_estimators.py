"""A user's scikit-learn classifier as a learner."""

import numbers
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from medfast.data.arrays import Floats
from medfast.data.schema import Schema
from medfast.errors import InputError
from medfast.pipeline.grids import Settings
from medfast.pipeline.learner import Examples, Learner
from medfast.pipeline.predictors import EstimatorPredictor, Predictor
from medfast.stats.sampling import stratified_splits

_SEARCH_FOLDS = 5  # scikit-learn's default


def own_learner(name: str, estimator: Any) -> Learner:
    """It is scored as it is: neither tuned nor, if it has probabilities, calibrated."""
    methods = [name for name in ("predict_proba", "decision_function") if hasattr(estimator, name)]
    if isinstance(estimator, type) or not (methods and hasattr(estimator, "get_params")):
        raise InputError(
            f"the model {name!r} must be an instance of a scikit-learn classifier that has "
            f"predict_proba or decision_function, not {estimator!r:.60}"
        )
    from sklearn.compose import ColumnTransformer

    parts = estimator.get_params(deep=True).values()
    picks_columns = any(isinstance(part, ColumnTransformer) for part in parts)
    has_probabilities = methods[0] == "predict_proba"
    return Learner(
        name,
        type(estimator).__name__,
        _FitOwn(estimator, methods[0], picks_columns),
        inputs="raw" if picks_columns else "scaled",
        scale="probabilities" if has_probabilities else "margins",
        calibrate="if tuned" if has_probabilities else "always",
        cost=20,
        is_own=True,
        method=f"The authors' own estimator, {' '.join(repr(estimator).split())}.",
    )


@dataclass(frozen=True)
class _FitOwn:
    estimator: Any
    method: Any
    takes_frame: bool

    def __call__(self, settings: Settings, examples: Examples, seed: int) -> Predictor:
        from sklearn.base import clone

        estimator = clone(self.estimator)
        unseeded = [
            key
            for key, value in estimator.get_params(deep=True).items()
            if key.rpartition("__")[2] == "random_state" and value is None
        ]
        estimator.set_params(**dict.fromkeys(unseeded, seed))
        for search in _searches(estimator) if examples.patients is not None else ():
            search.cv = _splits_by_patient(search.cv, examples, seed)
        weights, predictor = examples.outcome.weights, EstimatorPredictor(estimator, self.method)
        extras = {} if weights is None else {"sample_weight": weights}
        if not self.takes_frame:
            estimator.fit(examples.inputs, examples.outcome.labels, **extras)
            return predictor
        on_frame = _OnFrame(predictor, examples.input_schema())
        estimator.fit(on_frame.frame(examples.inputs), examples.outcome.labels, **extras)
        return on_frame

    @property
    def takes_weights(self) -> bool:
        from sklearn.utils.validation import has_fit_parameter

        return has_fit_parameter(self.estimator, "sample_weight")


@dataclass(frozen=True, eq=False)
class _OnFrame(Predictor):
    """A predictor whose estimator picks columns by their names or types."""

    predictor: EstimatorPredictor
    schema: Schema

    def raw(self, inputs: Floats) -> Floats:
        return self.predictor.raw(self.frame(inputs))

    def frame(self, inputs: Floats) -> Any:
        columns = {
            feature.name: values
            if feature.categories is None
            else pd.Categorical.from_codes(
                np.nan_to_num(values, nan=-1).astype(int), feature.categories
            )
            for feature, values in zip(self.schema.features, inputs.T, strict=True)
        }
        return pd.DataFrame(columns)


def _searches(estimator: Any) -> Iterator[Any]:
    """The parts that split the very rows that the estimator is fitted on."""
    if hasattr(estimator, "cv"):
        yield estimator
    for _, step in getattr(estimator, "steps", ()):
        yield from _searches(step)


def _splits_by_patient(cv: Any, examples: Examples, seed: int) -> Any:
    """A search that puts one patient on both sides would choose the setting that memorises."""
    labels, patients = examples.outcome.labels, examples.patients
    if cv is None or isinstance(cv, numbers.Integral):
        return list(stratified_splits(labels, patients, int(cv or _SEARCH_FOLDS), seed))
    return list(cv.split(examples.inputs, labels, patients)) if hasattr(cv, "split") else cv
