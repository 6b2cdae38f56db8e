"""A fitted model with all that comes before and after its estimator."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from medfast.data.arrays import Floats
from medfast.evaluation.calibration import Calibration, squashed_log_odds
from medfast.evaluation.catalog import MODELS
from medfast.evaluation.grids import Settings
from medfast.evaluation.preprocessing import Preprocessor, Schema

_UNSEEN_MARGIN = -8.0  # below any usual one


@dataclass(frozen=True, eq=False)
class Pipeline:
    """Preprocessing, an estimator, calibration and a threshold. All but the estimator is arrays.

    Attributes
    ----------
    model
        The name in the catalog.
    estimator
        Fitted on class codes. Only its `classes_` and its `predict_proba` (for an SVM, its
        `decision_function`) are used.
    settings
        What tuning chose.
    threshold
        The least probability at which the class `positive` is predicted, if one was asked for.
    """

    model: str
    schema: Schema
    n_classes: int
    preprocessor: Preprocessor
    estimator: Any
    settings: Settings
    calibration: Calibration | None = None
    positive: int | None = None
    threshold: float | None = None

    @property
    def columns(self) -> list[str]:
        """The columns that the model reads: with selection, fewer than the schema has."""
        return [self.schema.columns[place] for place in self.preprocessor.columns]

    def transform(self, values: Floats) -> Floats:
        """The estimator's inputs, for rows that `schema.encode` gave."""
        return self.preprocessor.transform(values, MODELS[self.model].inputs)

    def predict_proba(self, values: Floats) -> Floats:
        """Rows × classes, for rows that `schema.encode` gave."""
        scores = raw_scores(self.model, self.estimator, self.transform(values), self.n_classes)
        return calibrated(self.model, scores, self.calibration)

    def decide(self, probabilities: Floats) -> NDArray[np.intp]:
        """The predicted class codes: by the threshold if there is one, else the most probable."""
        return decide(probabilities, self.positive, self.threshold)


def decide(
    probabilities: Floats, positive: int | None, threshold: float | Floats | None
) -> NDArray[np.intp]:
    """`positive` from the threshold up, and else the most probable of the other classes."""
    if threshold is None or positive is None:
        return probabilities.argmax(axis=-1)
    ranked = probabilities.copy()
    ranked[..., positive] = np.where(probabilities[..., positive] >= threshold, 2, -1)
    return ranked.argmax(axis=-1)


def raw_scores(
    model: str, estimator: Any, X: Floats, n_classes: int, given: Floats | None = None
) -> Floats:
    """Rows × classes: the estimator's probabilities or, for an SVM, its margins.

    `given` are its probabilities, where they are at hand. A class that it was not trained on
    scores lowest.
    """
    has_margins = MODELS[model].scores == "margins"
    if has_margins and len(estimator.classes_) > 1:
        scores = estimator.decision_function(X)
        scores = np.column_stack([-scores, scores]) if scores.ndim == 1 else scores
    else:
        scores = estimator.predict_proba(X) if given is None else given
    if not np.isfinite(scores).all():
        raise ValueError("the model gave scores that are not finite")
    if scores.shape[1] == n_classes:
        return scores
    padded = np.full((len(X), n_classes), _UNSEEN_MARGIN if has_margins else 0.0)
    padded[:, estimator.classes_] = scores
    return padded


def margins(model: str, scores: Floats) -> Floats:
    """A model's `raw_scores`, on the scale on which they are calibrated."""
    return scores if MODELS[model].scores == "margins" else squashed_log_odds(scores)


def calibrated(model: str, scores: Floats, calibration: Calibration | None) -> Floats:
    """The probabilities that a model's `raw_scores` stand for."""
    return scores if calibration is None else calibration.apply(margins(model, scores))
