"""The fitted part of a pipeline: from a model's inputs to a raw score for each class."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from medfast.data.arrays import Codes, Floats


class Predictor:
    """Fitted arrays, and the scores that they give. A `Link` makes probabilities of those."""

    def raw(self, inputs: Floats) -> Floats:
        """Rows × classes."""
        raise NotImplementedError

    def details(self, inputs: Floats) -> dict[str, Floats]:
        """Whatever else it says of each class, by name, as rows × classes."""
        return {}

    @property
    def n_patient_rows(self) -> int:
        """How many training rows it contains."""
        return 0


@dataclass(frozen=True, eq=False)
class Constant(Predictor):
    """The same probabilities for every row."""

    probabilities: Floats

    def raw(self, inputs: Floats) -> Floats:
        return np.tile(self.probabilities, (len(inputs), 1))


@dataclass(frozen=True, eq=False)
class EstimatorPredictor(Predictor):
    """An estimator that was fitted on class codes, and the method that gives its scores."""

    estimator: Any
    method: Literal["predict_proba", "decision_function"] = "predict_proba"

    def raw(self, inputs: Floats) -> Floats:
        scores = getattr(self.estimator, self.method)(inputs)
        return np.column_stack([-scores, scores]) if scores.ndim == 1 else scores

    def details(self, inputs: Floats) -> dict[str, Floats]:
        has_memberships = hasattr(self.estimator, "memberships")
        return self.estimator.memberships(inputs)._asdict() if has_memberships else {}

    @property
    def n_patient_rows(self) -> int:
        state = vars(self.estimator)
        return len(state.get("rows_", state.get("support_vectors_", ())))


@dataclass(frozen=True, eq=False)
class SomeClasses(Predictor):
    """A predictor whose training rows had only these `classes`. The others score `lowest`."""

    predictor: Predictor
    classes: Codes
    n_classes: int
    lowest: float

    def raw(self, inputs: Floats) -> Floats:
        return self.widen(self.predictor.raw(inputs))

    def widen(self, scores: Floats) -> Floats:
        """Scores for all classes, from those for `classes`."""
        widened = np.full((len(scores), self.n_classes), self.lowest)
        widened[:, self.classes] = scores
        return widened
