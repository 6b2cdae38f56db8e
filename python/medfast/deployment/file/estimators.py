"""A public estimator in a model file: its name, its parameters and its fitted attributes."""

import math
import re
from typing import Any

import numpy as np

import medfast
from medfast.deployment.file.codec import NUMBER, OneOf, expect

#: Only these public classes can come out of a file.
ESTIMATORS = (
    "CategoricalHMM",
    "DecisionTableClassifier",
    "FisherHMMClassifier",
    "FisherSelector",
    "GaussianHMM",
    "HMMClassifier",
    "KNNClassifier",
    "MLPClassifier",
    "NaiveBayesClassifier",
    "NeutrosophicRoughNetClassifier",
    "RoughNetClassifier",
    "SVMClassifier",
    "SoftSetClassifier",
)
_FITTED = re.compile(r"[a-z]\w*_")


class Estimator:
    def write(self, value: Any) -> dict[str, Any]:
        name = type(value).__name__
        if name not in ESTIMATORS or type(value) is not getattr(medfast, name):
            raise TypeError(f"a {name} cannot be saved in a model file")
        parameters = value.get_params(deep=False)
        for key in ("n_threads", "n_jobs", "verbose"):  # which belong to the run, not to the model
            parameters.pop(key, None)
        fitted = {key: item for key, item in vars(value).items() if _FITTED.fullmatch(key)}
        return {
            "estimator": name,
            "parameters": {key: VALUE.write(item) for key, item in parameters.items()},
            "fitted": {key: VALUE.write(item) for key, item in fitted.items()},
        }

    def read(self, stored: Any) -> Any:
        """A parameter that the file does not have takes its default."""
        kind = getattr(medfast, OneOf(*ESTIMATORS).read(expect(stored, dict)["estimator"]))
        estimator = kind(**{key: VALUE.read(item) for key, item in stored["parameters"].items()})
        for key, item in stored["fitted"].items():
            if not _FITTED.fullmatch(key) or hasattr(kind, key):
                raise ValueError(f"{key:.40} is not a fitted attribute")
            setattr(estimator, key, VALUE.read(item))
        return estimator


class Value:
    """A parameter, a tuned setting or a fitted attribute."""

    def write(self, value: Any) -> Any:
        match value.item() if isinstance(value, np.generic) else value:
            case float(number) if not math.isfinite(number):
                return {"float": NUMBER.write(number)}
            case None | int() | float() | str() as plain:
                return plain
            case list(items):
                return [self.write(item) for item in items]
            case tuple(items):
                return {"tuple": self.write(list(items))}
            case dict(pairs):
                return {"dict": [self.write(list(pair)) for pair in pairs.items()]}
            case np.ndarray() if value.dtype.kind in "OU" and value.ndim == 1:
                return {"objects": self.write(value.tolist())}
            case np.ndarray():
                return value
        return ESTIMATOR.write(value)

    def read(self, stored: Any) -> Any:
        match stored:
            case list():
                return [self.read(item) for item in stored]
            case {"float": text}:
                return NUMBER.read(text)
            case {"tuple": list(items)}:
                return tuple(self.read(items))
            case {"dict": list(pairs)}:
                return dict(self.read(pairs))
            case {"objects": list(items)}:
                return np.fromiter(self.read(items), object, len(items))
            case dict():
                return ESTIMATOR.read(stored)
        return stored


ESTIMATOR, VALUE = Estimator(), Value()
