"""The method of explanation for each kind of predictor."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import TypeAlias

import numpy as np

from medfast import _core
from medfast.data.arrays import Floats
from medfast.data.training_columns import TrainingColumn
from medfast.pipeline.blend import Blend, average
from medfast.pipeline.equation import Equation
from medfast.pipeline.explain.attribution import (
    Attribution,
    log_odds,
    to_log_odds,
    to_probabilities,
)
from medfast.pipeline.explain.background import Background
from medfast.pipeline.explain.permutations import Walks
from medfast.pipeline.link import Link
from medfast.pipeline.pipeline import Pipeline
from medfast.pipeline.trees import Trees

#: From rows of encoded values to each class's log-odds, shared out among the columns.
Explainer: TypeAlias = Callable[[Floats], Attribution]


def explainer(pipeline: Pipeline, columns: Sequence[TrainingColumn]) -> Explainer:
    """For a pipeline that reads all of these columns, as a trained model's does."""
    if (equation := Equation.of(pipeline, columns)) is not None:
        background = Background.of(columns)
        terms = equation.contributions(background.values)
        return partial(_of_equation, equation, (terms * background.shares[:, :, None]).sum(axis=0))
    match pipeline.predictor:
        # The forests and boosting of version 1 files have no weights, and read one-hot inputs.
        case Trees() as trees if trees.node_weights is not None and not pipeline.transform.scaling:
            return partial(_of_trees, trees, pipeline.link)
        case Blend(members=members):
            explainers = [(member, explainer(member, columns)) for member in members]
            return partial(_of_blend, explainers, pipeline.link)
    return Walks(lambda values: log_odds(pipeline.predict_proba(values)), Background.of(columns))


def _of_equation(equation: Equation, mean_terms: Floats, values: Floats) -> Attribution:
    """Each term less its mean."""
    base = equation.intercepts + mean_terms.sum(axis=0)
    parts = equation.contributions(values) - mean_terms
    return to_log_odds(_logits(base, parts), equation.link)


def _of_trees(trees: Trees, link: Link, values: Floats) -> Attribution:
    assert trees.node_weights is not None
    shap = partial(_core.tree_shap, trees.nodes, trees.roots)
    if trees.intercepts is not None:
        base, parts = shap(trees.values, trees.node_weights, values, len(trees.intercepts), None)
        logits = Attribution.of(base + trees.intercepts, parts)
        if len(base) == 1:
            logits = _logits(logits.base, parts)
        return to_log_odds(logits, link, are_logits=True)
    # Shares add up to 1, so the first class needs no walk.
    shares = trees.values[:, 1:] / len(trees.roots)
    base, parts = shap(shares, trees.node_weights, values, shares.shape[1], None)
    ends = np.vstack([np.append(max(1 - base.sum(), 0), base), trees.raw(values)])
    parts = np.concatenate([-parts.sum(axis=2, keepdims=True), parts], axis=2)
    return to_log_odds(Attribution(ends, parts), link)


def _of_blend(members: list[tuple[Pipeline, Explainer]], link: Link, values: Floats) -> Attribution:
    """The members' contributions are averaged where their results are: as probabilities."""
    each = [
        to_probabilities(explain(values), own.predict_proba(values)) for own, explain in members
    ]
    mean = Attribution(average([one.ends for one in each]), average([one.parts for one in each]))
    return to_log_odds(mean, link)


def _logits(base: Floats, parts: Floats) -> Attribution:
    """Of all classes, from the scores that compare the others with the first."""
    return Attribution.of(np.insert(base, 0, 0), np.insert(parts, 0, 0, axis=2))
