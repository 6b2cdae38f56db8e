"""The type of a target's labels, which classes, being text, do not keep."""

from contextlib import suppress
from typing import Any, Literal, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import NDArray

LabelType: TypeAlias = Literal["text", "integer", "number", "boolean"]

_OF_PANDAS: dict[str, LabelType] = {"integer": "integer", "boolean": "boolean"}
_OF_PANDAS |= {"floating": "number", "mixed-integer-float": "number"}
_BOOLEANS = {"False": False, "True": True}


def label_type(labels: pd.Series, classes: list[str]) -> LabelType:
    """That of these labels, unless the classes are others, as after merging some."""
    is_categorical = isinstance(labels.dtype, pd.CategoricalDtype)
    inferred = pd.api.types.infer_dtype(labels.cat.categories if is_categorical else labels)
    if (found := _OF_PANDAS.get(inferred)) is None:
        return "text"
    # Whole numbers become floats in a column that has gaps.
    kinds: list[LabelType] = ["integer", found]
    for kind in kinds:
        with suppress(ValueError, KeyError, OverflowError):
            typed_classes(classes, kind)
            return kind
    return "text"


def typed_classes(classes: list[str], kind: LabelType) -> NDArray[Any]:
    """The classes as labels of this type."""
    if kind == "boolean":
        return np.array([_BOOLEANS[name] for name in classes])
    return np.array(classes).astype({"text": object, "integer": np.int64, "number": float}[kind])
