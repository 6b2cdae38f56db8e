"""That a model's parts fit each other, which a right checksum and right types do not promise."""

import numpy as np

from medfast.data.label_types import typed_classes
from medfast.deployment.trained import TrainedModel
from medfast.pipeline.additive_predictor import Additive
from medfast.pipeline.blend import Blend
from medfast.pipeline.pipeline import Pipeline
from medfast.pipeline.trees import Trees

#: For one column. A card lists every total, and without a bound each column could double them.
_MOST_POINTS = 2000


def check_model(model: TrainedModel) -> None:
    """Raise an exception unless the parts fit each other and give probabilities."""
    pipeline, classes, cutoff = model.pipeline, model.classes, model.pipeline.threshold
    features = [(feature.name, feature.categories) for feature in pipeline.schema.features]
    if not (
        len(classes) >= 2
        and model.positive in (None, *classes)
        and (cutoff is None or classes.index(model.positive or "") == cutoff.positive)
        and set(classes[bool(model.endpoint) :]) <= set(model.class_of.values()) <= set(classes)
        and (model.endpoint is None or classes[1:] == [model.positive])
        and [(column.name, column.categories) for column in model.columns] == features
        and model.table_columns
        and len(set(pipeline.schema.names)) == len(features)
        and all(len(column.counts) == len(column.categories or ()) for column in model.columns)
    ):
        raise ValueError("its parts do not fit each other")
    if _largest_code(pipeline) > max(len(column.counts) for column in model.columns):
        raise ValueError("it refers to a category that no column has")
    if isinstance(additive := pipeline.predictor, Additive) and (scale := additive.point_scale):
        effects = np.append(additive.curves.values, additive.curves.missing)
        if not (abs(effects) <= _MOST_POINTS * scale.per_point).all():
            raise ValueError("its card has too many points")
    typed_classes(classes, model.label_type)
    with np.errstate(all="ignore"):
        probabilities = pipeline.predict_proba(np.full((1, len(features)), np.nan))
    if probabilities.shape != (1, len(classes)) or not np.isclose(probabilities.sum(), 1):
        raise ValueError("it gives no probabilities")


def _largest_code(pipeline: Pipeline) -> float:
    """Equations and exports make tables with an entry for every category's code up to this."""
    codes, predictor = [0.0], pipeline.predictor
    if (scaling := pipeline.transform.scaling) is not None:
        codes += [scaling.level.max(initial=0), scaling.fill[scaling.level >= 0].max(initial=0)]
    if isinstance(predictor, Trees):
        codes.append(predictor.branch_category.max(initial=0))
    if isinstance(predictor, Blend):
        codes += map(_largest_code, predictor.members)
    return max(codes)
