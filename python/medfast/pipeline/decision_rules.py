"""A tree or a decision table as rules in the table's own units. A row meets at most one."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from medfast.data.arrays import Floats, Mask
from medfast.data.schema import Feature
from medfast.pipeline.pipeline import Pipeline
from medfast.pipeline.predictors import EstimatorPredictor
from medfast.pipeline.trees import Trees


@dataclass(frozen=True)
class Condition:
    """The values of one column that pass: numbers above `low` up to `high`, or these `codes`."""

    low: float = -math.inf
    high: float = math.inf
    codes: frozenset[int] | None = None
    takes_blank: bool = True

    @property
    def takes_values(self) -> bool:
        """Whether anything but a blank passes."""
        return self.low < self.high if self.codes is None else bool(self.codes)

    def passes(self, values: Floats) -> Mask:
        if self.codes is None:
            is_within = (self.low < values) & (values <= self.high)
        else:
            is_within = np.isin(values, list(self.codes))
        return np.where(np.isnan(values), self.takes_blank, is_within)

    def __and__(self, other: "Condition") -> "Condition":
        sets = [codes for codes in (self.codes, other.codes) if codes is not None]
        return Condition(
            max(self.low, other.low),
            min(self.high, other.high),
            frozenset.intersection(*sets) if sets else None,
            self.takes_blank and other.takes_blank,
        )


class Rule(NamedTuple):
    """Conditions by column, or None for a row that meets no other rule; and its training rows."""

    conditions: dict[int, Condition] | None
    probabilities: Floats
    n_rows: float


def rules_of(pipeline: Pipeline) -> list[Rule] | None:
    """The rules of a pipeline that reads all its columns, if it is one tree or a table."""
    predictor, features = pipeline.predictor, pipeline.schema.features
    if isinstance(predictor, Trees) and predictor.intercepts is None and len(predictor.roots) == 1:
        rules = list(_leaves(predictor, features))
    elif isinstance(predictor, EstimatorPredictor) and hasattr(predictor.estimator, "keys_"):
        rules = list(_entries(predictor.estimator))
    else:
        return None
    calibrated = pipeline.link.apply(np.array([rule.probabilities for rule in rules]))
    return [rule._replace(probabilities=own) for rule, own in zip(rules, calibrated, strict=True)]


def _leaves(tree: Trees, features: list[Feature]) -> Iterator[Rule]:
    waiting: list[tuple[int, dict[int, Condition]]] = [(int(tree.roots[0]), {})]
    for _ in tree.feature:
        if not waiting:
            return
        node, conditions = waiting.pop()
        if (column := int(tree.feature[node])) < 0:
            n_rows = math.nan if tree.node_weights is None else float(tree.node_weights[node])
            yield Rule(conditions, tree.values[node], n_rows)
            continue
        for child, test in reversed(_tests(tree, node, features[column]).items()):
            both = test & conditions.get(column, Condition())
            if both.takes_values or both.takes_blank:
                waiting.append((child, conditions | {column: both}))


def _tests(tree: Trees, node: int, feature: Feature) -> dict[int, Condition]:
    """What leads to each child."""
    cut, first, default = tree.threshold[node], tree.first_child[node], tree.default_child[node]
    if feature.categories is None:
        tests = {first: Condition(high=float(cut)), first + 1: Condition(low=float(cut))}
    else:
        children = first + (np.arange(len(feature.categories)) > cut)
        if np.isnan(cut):
            span = slice(*tree.branch_start[node : node + 2])
            children[:] = default
            children[tree.branch_category[span]] = tree.branch_child[span]
        tests = {
            child: Condition(codes=frozenset(np.flatnonzero(children == child).tolist()))
            for child in np.union1d(children, default)
        }
    return {int(to): replace(test, takes_blank=bool(to == default)) for to, test in tests.items()}


def _entries(table: Any) -> Iterator[Rule]:
    categorical = np.flatnonzero(table.is_categorical_).tolist()
    seen = dict(zip(categorical, table.categories_, strict=True))

    def condition(column: int, cuts: Floats, place: int) -> Condition:
        if column in seen:
            codes = frozenset([int(seen[column][place])] if place >= 0 else [])
            return Condition(codes=codes, takes_blank=place < 0)
        ends = [-math.inf, *cuts.tolist(), math.inf]
        if place < 0:
            return Condition(low=math.inf)
        return Condition(ends[place], ends[place + 1], takes_blank=False)

    for places, counts in zip(table.keys_.tolist(), table.class_counts_, strict=True):
        tests = zip(table.columns_.tolist(), table.cuts_, places, strict=True)
        smoothed = counts + table.class_prior_
        conditions = {test[0]: condition(*test) for test in tests}
        yield Rule(conditions, smoothed / smoothed.sum(), float(counts.sum()))
    yield Rule(None, table.class_prior_, 0.0)
