"""What a model file holds, key by key. Writing and reading both follow this statement.

Once a format version is released, any change here needs a new version and a migration.
"""

from typing import get_args

from medfast.data.codebook import Codebook, Legend
from medfast.data.follow_up import Endpoint
from medfast.data.label_types import LabelType
from medfast.data.notation import Notation
from medfast.data.schema import Feature, Schema
from medfast.data.summary import Stability, TrainingSummary, Unpenalised
from medfast.data.training_columns import TrainingColumn
from medfast.deployment.file.codec import (
    BOOLEAN,
    COUNT,
    NUMBER,
    TEXT,
    Array,
    ByName,
    ListOf,
    OneOf,
    OrNull,
    Record,
    Tagged,
)
from medfast.deployment.file.estimators import ESTIMATOR, VALUE
from medfast.deployment.trained import Recalibration, TrainedModel
from medfast.models.linear.curves import Curves
from medfast.models.linear.risk_card import PointScale
from medfast.pipeline.additive_predictor import Additive
from medfast.pipeline.blend import Blend
from medfast.pipeline.calibration import Calibration
from medfast.pipeline.link import Link, Scale
from medfast.pipeline.pipeline import Cutoff, Pipeline
from medfast.pipeline.predictors import Constant, EstimatorPredictor
from medfast.pipeline.transform import Scaling, Transform
from medfast.pipeline.trees import Trees
from medfast.stats.intervals import Estimate
from medfast.stats.operating_point import COUNTS, OperatingPoint

FLOATS, CODES, TEXTS = Array("float64"), Array("int32"), ListOf(TEXT)

NOTATION = Record(
    Notation,
    label=TEXT,
    unit=TEXT,
    decimal_mark=OneOf(".", ","),
    missing=TEXTS,
    value_labels=ByName(TEXT),
    is_coded=BOOLEAN,
    source=TEXT,
    half=COUNT,
)

LEGEND = Record(Legend, label=TEXT, unit=TEXT, levels=ByName(TEXT))
FEATURE = Record(Feature, name=TEXT, categories=OrNull(TEXTS), notation=NOTATION)

SCALING = Record(
    Scaling,
    source=CODES,
    level=CODES,
    fill=FLOATS,
    low=FLOATS,
    high=FLOATS,
    center=FLOATS,
    scale=FLOATS,
)

TREES = Record(
    Trees,
    feature=CODES,
    threshold=FLOATS,
    first_child=CODES,
    default_child=CODES,
    branch_start=CODES,
    branch_category=CODES,
    branch_child=CODES,
    roots=CODES,
    values=Array("float64", 2),
    node_weights=OrNull(FLOATS),
    intercepts=OrNull(FLOATS),
)

CURVES = Record(
    Curves,
    intercepts=FLOATS,
    slopes=Array("float64", 2),
    starts=CODES,
    knots=FLOATS,
    values=Array("float64", 2),
    missing=Array("float64", 2),
)

POINT_SCALE = Record(PointScale, per_point=NUMBER, two_valued=CODES)

PREDICTORS = {
    "constant": Record(Constant, probabilities=FLOATS),
    "additive": Record(Additive, curves=CURVES, point_scale=OrNull(POINT_SCALE)),
    "trees": TREES,
    "estimator": Record(
        EstimatorPredictor, estimator=ESTIMATOR, method=OneOf("predict_proba", "decision_function")
    ),
}

CALIBRATION = Record(Calibration, slope=NUMBER, offsets=FLOATS)

LINK = Record(
    Link,
    scale=OneOf(*get_args(Scale)),
    calibration=OrNull(CALIBRATION),
)


def _pipeline(predictors: dict[str, Record]) -> Record:
    return Record(
        Pipeline,
        schema=Record(Schema, features=ListOf(FEATURE)),
        transform=Record(Transform, columns=CODES, scaling=OrNull(SCALING)),
        predictor=Tagged(predictors),
        link=LINK,
        threshold=OrNull(Record(Cutoff, positive=COUNT, value=NUMBER)),
    )


PIPELINE = _pipeline(PREDICTORS | {"blend": Record(Blend, members=ListOf(_pipeline(PREDICTORS)))})

TRAINING_COLUMN = Record(
    TrainingColumn,
    name=TEXT,
    missing=NUMBER,
    low=NUMBER,
    high=NUMBER,
    mean=NUMBER,
    sd=NUMBER,
    categories=OrNull(TEXTS),
    counts=ListOf(COUNT),
)

ESTIMATE = Record(Estimate, value=NUMBER, low=NUMBER, high=NUMBER)

OPERATING_POINT = Record(
    OperatingPoint, **dict.fromkeys(COUNTS, NUMBER), lr_positive=ESTIMATE, lr_negative=ESTIMATE
)

STABILITY = Record(
    Stability,
    n_refits=COUNT,
    share=NUMBER,
    example=Array("float64", 2),
    mean_change=NUMBER,
    bands=ByName(Array("float64", 2)),
)

SUMMARY = Record(
    TrainingSummary,
    n_candidates=COUNT,
    rows_per_patient=NUMBER,
    rare=ByName(CODES),
    example=FLOATS,
    stability=OrNull(STABILITY),
    unpenalised=OrNull(Record(Unpenalised, n_refits=COUNT, estimates=ByName(Array("float64", 3)))),
    metric=TEXT,
    importance=ByName(FLOATS),
    effects=ByName(Array("float64", 2)),
)

MODEL = Record(
    TrainedModel,
    version=TEXT,
    name=TEXT,
    title=TEXT,
    settings=ByName(VALUE),
    target=TEXT,
    positive=OrNull(TEXT),
    group=OrNull(TEXT),
    endpoint=OrNull(Record(Endpoint, time=TEXT, horizon=NUMBER, censored=TEXTS)),
    class_counts=ByName(COUNT),
    class_of=ByName(TEXT),
    table_columns=TEXTS,
    identifiers=TEXTS,
    codebook=Record(Codebook, legends=ByName(LEGEND)),
    target_notation=NOTATION,
    label_type=OneOf(*get_args(LabelType)),
    most_blanks=COUNT,
    columns=ListOf(TRAINING_COLUMN),
    metrics=ByName(ESTIMATE),
    operating_point=OrNull(OPERATING_POINT),
    sensitivity=OrNull(NUMBER),
    recalibration=OrNull(
        Record(Recalibration, rows=COUNT, calibration=CALIBRATION, before=ByName(ESTIMATE))
    ),
    summary=OrNull(SUMMARY),
    pipeline=PIPELINE,
)
