"""A whole model as an ONNX file."""

import json

import numpy as np
from onnx import TensorProto, ValueInfoProto, checker, helper

import medfast
from medfast.deployment.onnx.builder import GraphBuilder, Tensor
from medfast.deployment.onnx.curve_nodes import curve_scores
from medfast.deployment.onnx.input_nodes import ML_DOMAIN, encoded, transformed
from medfast.deployment.onnx.link_nodes import as_logits, linked, softmax
from medfast.deployment.onnx.tree_nodes import leaf_sums
from medfast.deployment.trained import TrainedModel
from medfast.errors import InputError
from medfast.pipeline.additive_predictor import Additive
from medfast.pipeline.blend import Blend
from medfast.pipeline.pipeline import Pipeline
from medfast.pipeline.trees import Trees
from medfast.tables.formats.raw import unique_names

OUTPUT = "probabilities"
# Old versions, which runtimes that are some years old can load.
_IR_VERSION, _OPSETS = 7, {"": 13, ML_DOMAIN: 2}
_ROWS = "rows"


def to_onnx(model: TrainedModel) -> bytes:
    """The file's contents."""
    if not _is_convertible(model.pipeline):
        raise InputError(
            f"{model.name} cannot be exported to ONNX. An additive model (logistic, additive, "
            "points, cox), trees (tree, forest, boosting) or the blend can: train one with --model."
        )
    # An input gives way if it has the output's name.
    names = unique_names([OUTPUT, *model.pipeline.schema.names])[1:]
    graph, n_classes = GraphBuilder(set(names)), len(model.classes)
    values = encoded(graph, model, names)
    probabilities = _probabilities(values, model.pipeline, n_classes)
    n_blanks = values.is_known().apply("Not").astype(float).sum(axis=1, keepdims=True)
    is_refused = n_blanks.apply("Greater", float(model.blank_limit))
    graph.node("Where", is_refused, np.nan, probabilities, name=OUTPUT)
    if sum(constant.ByteSize() for constant in graph.constants) > 0.99 * checker.MAXIMUM_PROTOBUF:
        raise InputError("the model is too large for an ONNX file, which holds at most 2 GB")

    inputs = [_input(model, at, name) for at, name in enumerate(names)]
    output = helper.make_tensor_value_info(OUTPUT, TensorProto.DOUBLE, [_ROWS, n_classes])
    file = helper.make_model(
        helper.make_graph(graph.nodes, model.name, inputs, [output], graph.constants),
        ir_version=_IR_VERSION,
        opset_imports=[helper.make_opsetid(*opset) for opset in _OPSETS.items()],
        producer_name="medfast",
        producer_version=medfast.__version__,
        doc_string=f"{model!r}. It is not a medical device.",
    )
    helper.set_model_props(file, {key: json.dumps(value) for key, value in _facts(model).items()})
    return file.SerializeToString()


def _is_convertible(pipeline: Pipeline) -> bool:
    if isinstance(pipeline.predictor, Blend):
        return all(map(_is_convertible, pipeline.predictor.members))
    return isinstance(pipeline.predictor, Additive | Trees)


def _probabilities(values: Tensor, pipeline: Pipeline, n_classes: int) -> Tensor:
    """As `Pipeline.predict_proba`."""
    inputs = transformed(values, pipeline.transform)
    match pipeline.predictor:
        case Additive(curves=curves):
            raw = as_logits(curve_scores(inputs, curves), len(curves.intercepts))
        case Trees() as trees:
            sums = leaf_sums(inputs, len(pipeline.transform.sources), trees)
            if trees.intercepts is None:
                raw = sums / float(len(trees.roots))
            else:
                raw = softmax(as_logits(sums + trees.intercepts, len(trees.intercepts)))
        case Blend(members=members):
            first, *others = (_probabilities(inputs, member, n_classes) for member in members)
            raw = sum(others, first) / float(len(members))
    return linked(raw, pipeline.link, n_classes)


def _input(model: TrainedModel, at: int, name: str) -> ValueInfoProto:
    column = model.columns[at]
    kind = TensorProto.DOUBLE if column.categories is None else TensorProto.STRING
    return helper.make_tensor_value_info(name, kind, [_ROWS, 1], model.codebook.title(column.name))


def _facts(model: TrainedModel) -> dict[str, object]:
    """What a program needs to fill the inputs and read the output."""
    columns = model.columns
    return {
        "target": model.target,
        "classes": model.classes,
        "positive": model.positive,
        "threshold": model.threshold,
        "horizon": model.horizon,
        "categories": {own.name: own.categories for own in columns if own.categories is not None},
    }
