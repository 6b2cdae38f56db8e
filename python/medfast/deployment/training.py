"""Choosing a model by cross-validation, and fitting it on all rows."""

import os
from collections.abc import Callable
from dataclasses import replace

import numpy as np

import medfast
from medfast.deployment.columns import TrainingColumn
from medfast.deployment.model import Model
from medfast.errors import InputError
from medfast.evaluation.comparison import run_comparison
from medfast.evaluation.crossvalidation import Progress
from medfast.evaluation.fitting import fit_pipeline
from medfast.evaluation.intervals import Estimate
from medfast.evaluation.pipeline import Pipeline
from medfast.evaluation.preprocessing import Schema
from medfast.evaluation.results import Comparison
from medfast.models.ensemble import freeze
from medfast.options import Missing, Names
from medfast.study import open_study
from medfast.tables.reading import Source

_FROM_PROBABILITIES = ("auc", "brier", "calibration_slope", "calibration_intercept")


def train(
    data: Source | None = None,
    target: str | None = None,
    *,
    model: str | None = None,
    output: str | os.PathLike[str] | None = None,
    positive: Names = None,
    group: str | None = None,
    drop: Names = None,
    keep: Names = None,
    missing: Missing = None,
    sheet: str | None = None,
    models: Names = None,
    folds: int = 5,
    repeats: int = 1,
    seed: int = 0,
    metric: str = "auc",
    select: int | None = None,
    sensitivity: float | None = None,
    time_limit: float | None = None,
    scheduler: str | None = None,
    n_threads: int | None = None,
    progress: Progress | None = None,
    on_comparison: Callable[[Comparison], object] | None = None,
) -> Model:
    """Cross-validate a model, or choose the best of several, and then fit it on all rows.

    Parameters
    ----------
    data, target, positive, group, drop, keep, missing, sheet
        As for `inspect`.
    model : str, optional
        The model to train. By default the winner of a comparison, unless that is no better than
        the majority class, which raises `InputError`.
    output : path, optional
        Where to save the model.
    models, folds, repeats, seed, metric, select, time_limit, scheduler, n_threads, progress
        As for `compare`.
    sensitivity : float, optional
        Give the model a threshold that is set to reach this sensitivity.
    on_comparison : callable, optional
        Called with the cross-validation's result, before the final fit.

    Examples
    --------
    >>> train(model="logistic", sensitivity=0.98).threshold < 0.5
    True
    """
    if model is not None and models is not None:
        raise InputError("give --model to train one model, or --models to choose among several")
    cohort, options = open_study(locals(), output, only=model)
    comparison = run_comparison(cohort, options, progress)
    if comparison.interrupted:
        raise KeyboardInterrupt
    if on_comparison:
        on_comparison(comparison)
    trained = _fit(comparison, model)
    if output is not None:
        trained.save(output)
    return trained


def _fit(comparison: Comparison, named: str | None) -> Model:
    if named is None and comparison.outcome == "no_better_than_majority":
        raise InputError(
            "no model is clearly better than the majority class, so none is chosen. "
            "Name one with --model to train it anyway."
        )
    name, cohort = named or comparison.best, comparison.cohort
    if name not in comparison.models:
        raise InputError(f"{name} could not be trained: {comparison.unfinished[name]}")
    pipeline = _standing_alone(fit_pipeline(name, cohort, comparison.options))
    schema = pipeline.schema
    values = np.ascontiguousarray(schema.encode(cohort.features).T)
    return Model(
        pipeline=pipeline,
        target=cohort.target,
        positive=cohort.positive,
        group=cohort.group,
        class_counts=cohort.class_counts,
        class_of=cohort.class_of,
        columns=list(map(TrainingColumn.of, schema.columns, values, schema.categories)),
        table_columns=[column.name for column in cohort.columns],
        identifiers=[column.name for column in cohort.columns if column.kind == "identifier"],
        missing_codes=cohort.missing_codes,
        metrics=_expected(comparison, name, is_chosen=named is None),
        version=medfast.__version__,
    )


def _standing_alone(pipeline: Pipeline) -> Pipeline:
    """The pipeline without scikit-learn's objects, and without the columns that it never reads."""
    estimator = pipeline.estimator
    if type(estimator).__module__.startswith("sklearn"):
        estimator = freeze(estimator)
    used, schema = pipeline.preprocessor.columns, pipeline.schema
    source = used.searchsorted(pipeline.preprocessor.source).astype(np.int32)
    return replace(
        pipeline,
        estimator=estimator,
        schema=Schema(pipeline.columns, [schema.categories[place] for place in used]),
        preprocessor=replace(pipeline.preprocessor, source=source),
    )


def _expected(comparison: Comparison, name: str, is_chosen: bool) -> dict[str, Estimate]:
    """The scores that new patients should see, at the model's threshold if it has one."""
    metrics = (comparison.best_scores if is_chosen else comparison.models[name].scores).metrics
    if comparison.threshold is None:
        return metrics
    # Only the best model was scored at its threshold.
    decided = comparison.threshold.scores.metrics if name == comparison.best else {}
    return decided | {key: metrics[key] for key in _FROM_PROBABILITIES if key in metrics}
