"""The contents of a version 1 file, rewritten as those of version 2. Nothing else knows of them.

Version 1 stored each object as {"class": name, "state": attributes}, and left a model's inputs
and the scale of its scores to be looked up by its name. Those facts are kept here as they were.
"""

from typing import Any

import numpy as np

from medfast.data.notation import Notation
from medfast.models.linear.curves import Curves
from medfast.pipeline.trees import tree_arrays

_TITLES = {
    "majority": "Majority class",
    "logistic": "Penalised logistic regression",
    "naive-bayes": "Naive Bayes",
    "kernel-bayes": "Kernel naive Bayes",
    "soft-set": "Soft set",
    "tree": "Decision tree",
    "knn": "k nearest neighbours",
    "decision-table": "Decision table",
    "fisher-hmm": "Fisher selection and HMMs",
    "mlp": "Multilayer perceptron",
    "svm": "Support vector machine",
    "rough-net": "Rough network",
    "forest": "Random forest",
    "svm-pso": "SVM fitted by a particle swarm",
    "boosting": "Gradient boosting",
    "in-rnn": "Neutrosophic rough network",
}
_RAW_INPUTS = ("majority", "naive-bayes", "kernel-bayes", "tree", "decision-table")
_MARGINS = ("svm", "svm-pso")


def migrate(content: Any) -> dict[str, Any]:
    """Version 2 of the model."""
    model = content["state"]
    pipeline = model["pipeline"]["state"]
    codes = dict(model["missing_codes"]["dict"])
    metrics = {name: _record(estimate) for name, estimate in model["metrics"]["dict"]}
    # Its thresholds were all set for a sensitivity, of which it kept only what was reached.
    reached = None if pipeline["threshold"] is None else metrics["sensitivity"]["value"]
    return {
        "name": pipeline["model"],
        "title": _TITLES[pipeline["model"]],
        "settings": pipeline["settings"]["dict"],
        **{key: model[key] for key in ("version", "target", "positive", "group")},
        **{key: model[key] for key in ("table_columns", "identifiers")},
        **{key: model[key]["dict"] for key in ("class_counts", "class_of")},
        "codebook": {"legends": []},
        "target_notation": _notation(codes.get(model["target"], [])),
        "most_blanks": len(model["columns"]),  # not known, so every row keeps its prediction
        "columns": [_record(column) for column in model["columns"]],
        "metrics": [[name, estimate] for name, estimate in metrics.items()],
        "operating_point": None,
        "sensitivity": reached,
        "recalibration": None,
        "label_type": "text",
        "summary": None,
        "endpoint": None,
        "pipeline": _pipeline(pipeline, codes),
    }


def _notation(missing: list[str]) -> dict[str, Any]:
    """Version 1 knew only a column's missing codes, and kept a decimal comma in them."""
    pointed = [code.replace(",", ".") for code in missing if "," in code]
    return vars(Notation(missing=missing + pointed)) | {"value_labels": []}


def _pipeline(old: dict[str, Any], codes: dict[str, list[str]]) -> dict[str, Any]:
    name, schema, threshold = old["model"], old["schema"]["state"], old["threshold"]
    columns = zip(schema["columns"], schema["categories"], strict=True)
    features = [
        {"name": column, "categories": categories, "notation": _notation(codes.get(column, []))}
        for column, categories in columns
    ]
    return {
        "schema": {"features": features},
        "transform": {
            # A saved model kept only the columns that it read.
            "columns": np.arange(len(features), dtype=np.int32),
            "scaling": None if name in _RAW_INPUTS else _record(old["preprocessor"]),
        },
        "predictor": _predictor(name, old["estimator"]),
        "link": {
            "scale": _scale(name, is_calibrated=old["calibration"] is not None),
            "calibration": old["calibration"] and _record(old["calibration"]),
        },
        "threshold": None
        if threshold is None
        else {"positive": old["positive"], "value": threshold},
    }


def _scale(name: str, is_calibrated: bool) -> str:
    if name == "logistic":
        return "squashed logits" if is_calibrated else "logits"
    return "margins" if name in _MARGINS else "probabilities"


def _predictor(name: str, estimator: dict[str, Any]) -> dict[str, Any]:
    if name == "logistic":
        curves = Curves(estimator["state"]["intercept_"], estimator["state"]["coef_"])
        return {"kind": "additive", "curves": vars(curves), "point_scale": None}
    if name == "majority":
        return {"kind": "constant", "probabilities": estimator["state"]["class_prior_"]}
    if name in ("tree", "forest", "boosting"):
        return {"kind": "trees", **tree_arrays(estimator["state"])}
    method = "decision_function" if name in _MARGINS else "predict_proba"
    return {"kind": "estimator", "estimator": _value(estimator), "method": method}


def _record(old: dict[str, Any]) -> dict[str, Any]:
    """A record's fields, in which NaN was {"float": "nan"}."""
    return {key: v["float"] if isinstance(v, dict) else v for key, v in old["state"].items()}


def _value(old: Any) -> Any:
    """An attribute, with the parameters of each estimator in it apart from what was fitted."""
    match old:
        case {"class": name, "state": state}:
            return {
                "estimator": name,
                "parameters": {k: _value(v) for k, v in state.items() if not k.endswith("_")},
                "fitted": {k: _value(v) for k, v in state.items() if k.endswith("_")},
            }
        case dict():
            return {key: _value(item) for key, item in old.items()}
        case list():
            return [_value(item) for item in old]
    return old
