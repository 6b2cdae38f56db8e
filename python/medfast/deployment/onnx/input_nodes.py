"""From an input for each column to the values of the schema, and on to a model's inputs."""

import numpy as np
import pandas as pd

from medfast.data.schema import Feature
from medfast.deployment.intake import pipeline_rows, read_values
from medfast.deployment.onnx.builder import GraphBuilder, Tensor
from medfast.deployment.trained import TrainedModel
from medfast.options import PredictOptions
from medfast.pipeline.transform import Transform
from medfast.tables.cells.missing import code_numbers

ML_DOMAIN = "ai.onnx.ml"


def encoded(graph: GraphBuilder, model: TrainedModel, inputs: list[str]) -> Tensor:
    """Rows × columns, with a category as its code, and NaN for a blank or an unseen category."""
    columns, codes = [], _category_codes(model)
    for feature, name in zip(model.pipeline.schema.features, inputs, strict=True):
        column = Tensor(graph, name)
        if feature.categories is None:
            for code in feature.notation.missing:
                for number in code_numbers(code):
                    column = column.apply("Equal", number).choose(np.nan, column)
        else:
            column = column.apply(
                "LabelEncoder",
                domain=ML_DOMAIN,
                keys_strings=[*codes[feature.name]],
                values_floats=[*codes[feature.name].values()],
                default_float=np.nan,
            ).astype(float)
        columns.append(column)
    return graph.node("Concat", *columns, axis=1)


def transformed(values: Tensor, transform: Transform) -> Tensor:
    """As `Transform.apply`, operation for operation, so that a tree finds the same side."""
    inputs, scaling = values.columns(transform.sources), transform.scaling
    if scaling is None:
        return inputs
    filled = inputs.is_known().choose(inputs, scaling.fill)
    indicators = filled.apply("Equal", scaling.level.astype(float)).astype(float)
    numbers = values.graph.node("Where", scaling.level >= 0, indicators, filled)
    return (numbers.clip(scaling.low, scaling.high) - scaling.center) / scaling.scale


def _category_codes(model: TrainedModel) -> dict[str, dict[str, float]]:
    """A graph can only look texts up, so the likely ones are read here as `predict` reads them."""
    features = model.pipeline.schema.features
    spellings = {feature.name: _spellings(feature) for feature in features}
    frame = pd.DataFrame({name: pd.Series(own, dtype=object) for name, own in spellings.items()})
    runs = [values for values, _ in read_values(model, frame, PredictOptions(), [])]
    codes = pipeline_rows(model, np.hstack(runs)).T.tolist()
    return {
        name: dict(zip(texts, own, strict=False))
        for (name, texts), own in zip(spellings.items(), codes, strict=True)
    }


def _spellings(feature: Feature) -> list[str]:
    """A blank, and each category: in the usual cases, by its code, and as a truth or a float."""
    texts = [*(feature.categories or ())]
    if texts:
        texts += [f"{text}.0" for text in texts if text.isdecimal()]
        texts += [*feature.notation.value_labels, "true", "false", "0", "1"]
    cases = (str, str.lower, str.upper, str.capitalize, str.title)
    return [*dict.fromkeys(["", *(case(text) for case in cases for text in texts)])]
