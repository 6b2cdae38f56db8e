"""A fitted model, whole: it consults nothing else to turn a table's values into decisions."""

from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from medfast.data.arrays import Floats, Rows
from medfast.data.schema import Schema
from medfast.pipeline.link import Link
from medfast.pipeline.predictors import Predictor
from medfast.pipeline.transform import Transform


@dataclass(frozen=True)
class Cutoff:
    """The least probability at which the class `positive` is predicted."""

    positive: int
    value: float


@dataclass(frozen=True, eq=False)
class Pipeline:
    """The steps from encoded values to decisions, in order."""

    schema: Schema
    transform: Transform
    predictor: Predictor
    link: Link = field(default_factory=Link)
    threshold: Cutoff | None = None

    def predict_proba(self, values: Floats, rows: Rows | None = None) -> Floats:
        """Rows × classes, for all or some `rows` of values that the schema encoded."""
        return self.link.apply(self.predictor.raw(self.transform.apply(values, rows)))

    def details(self, values: Floats) -> dict[str, Floats]:
        """What else the predictor says of each class."""
        return self.predictor.details(self.transform.apply(values))

    def decide(self, probabilities: Floats) -> Rows:
        """The predicted class codes: by the threshold if there is one, else the most probable."""
        return decide(probabilities, self.threshold)

    def without_unused_columns(self) -> Self:
        """The same model for a table of only the columns that it reads."""
        schema = self.schema.take(self.transform.columns.tolist())
        return replace(self, schema=schema, transform=self.transform.renumbered())


def decide(probabilities: Floats, threshold: Cutoff | None) -> Rows:
    """The positive class from the threshold up, and else the most probable of the others."""
    if threshold is None:
        return probabilities.argmax(axis=1)
    ranked = probabilities.copy()
    ranked[:, threshold.positive] = np.where(
        ranked[:, threshold.positive] >= threshold.value, 2, -1
    )
    return ranked.argmax(axis=1)
