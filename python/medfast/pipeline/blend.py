"""The average of unlike models, whose errors partly cancel.

The weights are equal and fixed. Learning them would need held-out rows, and on a clinical table
their noise costs more than they gain.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from medfast.data.arrays import Floats
from medfast.pipeline.fitting import Fit, Goal, with_threshold
from medfast.pipeline.pipeline import Pipeline
from medfast.pipeline.predictors import Predictor
from medfast.pipeline.transform import Transform


@dataclass(frozen=True, eq=False)
class Blend(Predictor):
    """The mean of the probabilities of whole pipelines, which all read its inputs."""

    members: list[Pipeline]

    def raw(self, inputs: Floats) -> Floats:
        return average([member.predict_proba(inputs) for member in self.members])

    @property
    def n_patient_rows(self) -> int:
        return max(member.predictor.n_patient_rows for member in self.members)


def average(probabilities: Sequence[Floats]) -> Floats:
    """What a blend makes of its members' probabilities."""
    return np.mean(probabilities, axis=0)


def blend(fits: Sequence[Fit], goal: Goal) -> Fit:
    """The blend of fits on one training set."""
    first = fits[0].pipeline
    members = [replace(fit.pipeline.without_unused_columns(), threshold=None) for fit in fits]
    blended = Fit(Pipeline(first.schema, Transform(first.transform.columns), Blend(members)), {})
    if goal.sensitivity is None or first.threshold is None:
        return blended
    each = [fit.cases for fit in fits if fit.cases is not None]
    cases = each[0]._replace(risks=average([cases.risks for cases in each]))
    return with_threshold(blended, cases, first.threshold.positive, goal.sensitivity)
