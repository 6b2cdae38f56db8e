"""What the classifiers with one hidden Markov model for each class share."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from medfast import _core
from medfast.data.arrays import Codes, Floats
from medfast.models.base import Classifier
from medfast.models.checks import as_counts, check_choice, check_real
from medfast.models.hmm.markov_chain import HiddenMarkovModel

# The most that the core lets one sequence count, and equal ones may be merged.
MAX_TOTAL_WEIGHT = 1e15


class MatchingClassifier(Classifier):
    """A classifier that weighs each class's matching score by its prior."""

    priors: str | None
    class_prior_: Floats
    models_: list[HiddenMarkovModel]

    def matching_scores(self, X: Any) -> Floats:
        """The log-likelihood under each class's model, by the forward algorithm: rows × classes."""
        raise NotImplementedError

    def predict_proba(self, X: Any) -> Floats:
        """Each class's probability, rows × classes, in the order of `classes_`."""
        return _core.softmax(self.matching_scores(X) + self._log_prior())

    def _log_prior(self) -> Floats:
        with np.errstate(divide="ignore"):  # a class may have no weight
            return np.log(self.class_prior_)

    def _history(self) -> Iterator[str]:
        for label, model in zip(self.classes_, self.models_, strict=True):
            ending = "converged" if model.converged_ else "stopped"
            yield f"Class {label}: {ending} after {len(model.history_)} iterations"

    def _set_prior(self, codes: Codes, weights: Floats | None) -> None:
        counts = np.bincount(codes, weights, len(self.classes_))
        if self.priors is not None:
            check_choice("priors", self.priors, ("uniform",))
            counts = np.sign(counts)
        self.class_prior_ = counts / counts.sum()


def check_smoothing(smoothing: object) -> float:
    """A count that is large enough to survive being added to 1."""
    return check_real("smoothing", smoothing, 1e-12)


def check_counts(weights: Floats | None) -> Floats | None:
    """Weights as the counts that smoothing is added to."""
    if weights is not None and weights.sum() > MAX_TOTAL_WEIGHT:
        raise ValueError("sample_weight counts copies here, and must add up to at most 1e15")
    return as_counts(weights)
