"""The predictor of logistic regression, the additive model and the risk score."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from medfast.data.arrays import Floats
from medfast.models.linear.curves import Curves
from medfast.models.linear.risk_card import PointScale
from medfast.pipeline.predictors import Predictor


@dataclass(frozen=True, eq=False)
class Additive(Predictor):
    """Curves, whose raw scores are logits. A category's knots are the inputs' own codes.

    Those of a risk score have a `point_scale`.
    """

    curves: Curves
    point_scale: PointScale | None = None

    @classmethod
    def of(cls, estimator: Any) -> Self:
        """From a logistic or an additive classifier that was fitted on numbers."""
        if not getattr(estimator, "categories_", None):
            return cls(estimator.curves_)
        columns = np.flatnonzero(estimator.is_categorical_).tolist()
        codes = dict(zip(columns, estimator.categories_, strict=True))
        return cls(_in_input_codes(estimator.curves_, codes))

    @classmethod
    def of_risk_score(cls, estimator: Any) -> Self:
        return replace(cls.of(estimator), point_scale=estimator.point_scale_)

    def raw(self, inputs: Floats) -> Floats:
        return self.curves.logits(inputs)


def _in_input_codes(curves: Curves, codes: dict[int, Floats]) -> Curves:
    """An estimator numbers the categories that it sees afresh, which this undoes.

    A code that it did not see counts as missing. One more knot does that for all higher codes.
    """
    knots, values = map(list, zip(*map(curves.curve, range(len(curves.missing))), strict=True))
    for column, seen in codes.items():
        if not len(knots[column]) and not curves.missing[column].any():
            continue  # a column that the model does not use
        knots[column] = np.arange(seen.max(initial=-1) + 2)
        by_code = np.tile(curves.missing[column], (len(knots[column]), 1))
        by_code[seen.astype(np.intp)] = values[column] if len(values[column]) else 0
        values[column] = by_code
    starts = np.cumsum([0, *map(len, knots)], dtype=np.int32)
    return replace(curves, starts=starts, knots=np.concatenate(knots), values=np.vstack(values))
