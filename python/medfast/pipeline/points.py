"""A pipeline whose predictor is a risk score: its card, and the columns that it needs."""

from dataclasses import replace

import numpy as np

from medfast.data.arrays import Codes
from medfast.data.codebook import Codebook
from medfast.models.linear.risk_card import RiskCard
from medfast.pipeline.additive_predictor import Additive
from medfast.pipeline.pipeline import Pipeline
from medfast.pipeline.transform import Transform


def card_of(pipeline: Pipeline, label: int, outcome: str, codebook: Codebook) -> RiskCard | None:
    """The card for the risk of the class `label`, with any calibration. None for other models."""
    predictor = pipeline.predictor
    if not isinstance(predictor, Additive) or predictor.point_scale is None:
        return None
    # The link of logits is a straight line, which two points give.
    logits = pipeline.link.logits(np.array([[0.0, 0.0], [0.0, 1.0]]))
    at_zero, at_one = (logits[:, label] - logits[:, 1 - label]).tolist()
    features = pipeline.schema.take(pipeline.transform.columns.tolist()).features
    columns = [(feature.name, feature.categories) for feature in features]
    curves, scale = predictor.curves, predictor.point_scale
    return RiskCard.read(curves, scale, columns, outcome, codebook, at_one - at_zero, at_zero)


def on_card_alone(pipeline: Pipeline) -> tuple[Pipeline, Codes] | None:
    """A risk score that reads only its card's columns, and their places in the schema.

    None for other models, and for an empty card, since a model must read something.
    """
    predictor = pipeline.predictor
    if not isinstance(predictor, Additive) or (scale := predictor.point_scale) is None:
        return None
    curves, used = predictor.curves, predictor.curves.columns_in_use()
    if not len(used):
        return None
    starts = np.append(curves.starts[used], curves.starts[-1])
    narrow = Additive(
        replace(curves, starts=starts, missing=curves.missing[used]),
        replace(scale, two_valued=used.searchsorted(scale.two_valued).astype(np.int32)),
    )
    columns = pipeline.transform.columns[used]
    pipeline = replace(pipeline, transform=Transform(columns), predictor=narrow)
    return pipeline.without_unused_columns(), columns
