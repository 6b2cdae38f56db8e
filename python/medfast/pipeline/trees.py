"""The predictor of the decision tree, the forest and boosting."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from medfast import _core
from medfast.data.arrays import Codes, Floats
from medfast.models.trees.arrays import NODE_ARRAYS, boosted_probabilities
from medfast.pipeline.predictors import Predictor


@dataclass(frozen=True, eq=False)
class Trees(Predictor):
    """One or more trees, whose raw scores are probabilities.

    The first seven arrays are those of `TreeModel`, but with categories in the inputs' own codes.

    Attributes
    ----------
    roots
        The node at which each tree starts.
    values
        Nodes × width: class shares, or boosting's step.
    node_weights
        The weight of the training rows that reach each node. Older files may lack it.
    intercepts
        Boosting's scores before its first round, to which the trees add in turn. Without them,
        the result is the mean of the leaves' values.
    """

    feature: Codes
    threshold: Floats
    first_child: Codes
    default_child: Codes
    branch_start: Codes
    branch_category: Codes
    branch_child: Codes
    roots: Codes
    values: Floats
    node_weights: Floats | None
    intercepts: Floats | None

    @classmethod
    def of(cls, estimator: Any) -> Self:
        """From a fitted tree, forest or boosting."""
        return cls(**tree_arrays(vars(estimator)))

    @property
    def nodes(self) -> list[NDArray[Any]]:
        """The first seven arrays, as the core takes them."""
        return [getattr(self, name.removesuffix("_")) for name in NODE_ARRAYS]

    def raw(self, inputs: Floats) -> Floats:
        sums = self.sums(inputs)
        if self.intercepts is None:
            return sums / len(self.roots)
        return boosted_probabilities(sums + self.intercepts)

    def sums(self, inputs: Floats) -> Floats:
        """The values of each row's leaves, added up."""
        width = self.values.shape[-1] if self.intercepts is None else len(self.intercepts)
        return _core.tree_sums(self.nodes, self.roots, self.values, inputs, width, None)


def tree_arrays(fitted: Mapping[str, Any]) -> dict[str, Any]:
    """The fields of `Trees`, from the attributes of an estimator that was fitted on numbers."""
    arrays = {name.removesuffix("_"): fitted[name] for name in NODE_ARRAYS}
    if fitted["is_categorical_"].any():
        arrays |= _in_input_codes(fitted)
    if "class_counts_" in fitted:
        weights = fitted["class_counts_"].sum(axis=1, dtype=np.float64)
        values, roots = fitted["class_counts_"] / weights[:, None], np.zeros(1, dtype=np.int32)
    else:
        values, roots, weights = fitted["values_"], fitted["roots_"], fitted.get("node_weights_")
    rest = {"roots": roots, "values": values, "node_weights": weights}
    return arrays | rest | {"intercepts": fitted.get("intercept_")}


def _in_input_codes(fitted: Mapping[str, Any]) -> dict[str, Any]:
    """An estimator numbers the categories that it sees afresh, which this undoes."""
    feature, is_categorical = fitted["feature_"], fitted["is_categorical_"]
    codes = np.concatenate(fitted["categories_"])
    n_categories = np.zeros(len(is_categorical), dtype=np.intp)
    n_categories[is_categorical] = [len(values) for values in fitted["categories_"]]
    first_code = n_categories.cumsum() - n_categories

    branch_columns = feature.repeat(np.diff(fitted["branch_start_"]))
    branch_codes = codes[first_code[branch_columns] + fitted["branch_category_"]]
    # Where only two categories had weight there is a cut, which moves to just above a code.
    threshold = fitted["threshold_"].copy()
    cuts = np.flatnonzero(np.isfinite(threshold) & is_categorical[feature])
    threshold[cuts] = codes[first_code[feature[cuts]] + threshold[cuts].astype(np.intp)] + 0.5
    return {"threshold": threshold, "branch_category": branch_codes.astype(np.int32)}
