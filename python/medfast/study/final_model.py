"""A study's recommended model, fitted on all rows, with all that describing it needs of them."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from medfast.data.arrays import Codes, Floats
from medfast.data.dataset import Dataset
from medfast.data.disclosure import MIN_PATIENTS
from medfast.data.summary import TrainingSummary
from medfast.data.training_columns import TrainingColumn, rounded
from medfast.options import StudyOptions
from medfast.pipeline.additive_predictor import Additive
from medfast.pipeline.equation import Equation
from medfast.pipeline.fitting import Fit
from medfast.pipeline.learner import Blending, Learner
from medfast.pipeline.pipeline import Cutoff, Pipeline
from medfast.pipeline.points import on_card_alone
from medfast.stats.ranking import NULL_MODEL
from medfast.study.design import Design, with_whole
from medfast.study.executor import Executor
from medfast.study.final_fit import FinalFit
from medfast.study.protocol import thread_count
from medfast.study.stability import stability, with_values
from medfast.study.thread_limits import thread_limit
from medfast.study.unpenalised import unpenalised

_MAX_EFFECTS, _EFFECT_VALUES, _EFFECT_ROWS = 6, 12, 100


@dataclass(frozen=True, eq=False)
class FinalModel:
    """The fit reads all of `columns`. `most_blanks` is the most of them that a row lacked."""

    fit: Fit
    columns: list[TrainingColumn]
    most_blanks: int
    summary: TrainingSummary


def final_model(
    design: Design,
    name: str,
    learners: Mapping[str, Learner | Blending],
    options: StudyOptions,
    fit: Fit | None,
    threshold: float | None,
    importance: Callable[[], pd.DataFrame],
) -> FinalModel:
    """The model `name`, which is fitted now unless the study has its `fit`."""
    n_threads, seed = thread_count(options), options.seed
    with thread_limit(n_threads), Executor(n_threads) as executor:
        if fit is None:
            final = FinalFit(name, list(learners.values()), with_whole(design, options), options)
            executor.submit(final.tasks)
            executor.wait()
            fit = final.result()
        values = design.data.values.take(fit.pipeline.transform.columns, axis=1)
        pipeline, positive = fit.pipeline.without_unused_columns(), design.outcome.positive
        if threshold is not None and positive is not None:
            pipeline = replace(pipeline, threshold=Cutoff(positive, threshold))
        fit = replace(fit, pipeline=pipeline)
        data = replace(design.data, schema=pipeline.schema, values=values)
        columns, rare, example = _described(data)
        if (card := on_card_alone(pipeline)) is None:
            equation = Equation.of(pipeline, columns)
            refits = stability(fit, name, learners, equation, data, example, seed, executor)
        else:
            # A risk score needs only its card's columns, but each refit chooses among all again.
            (pipeline, used), whole, whole_example, equation = card, data, example, None
            data = replace(data, schema=pipeline.schema, values=values.take(used, axis=1))
            columns, rare, example = _described(data)
            whole_example[used] = example
            refits = stability(fit, name, learners, None, whole, whole_example, seed, executor)
            fit = replace(fit, pipeline=pipeline)
        has_terms = isinstance(pipeline.predictor, Additive)
        losses = {} if has_terms or name == NULL_MODEL else _losses(importance(), data)
        summary = TrainingSummary(
            n_candidates=len(design.data.schema.features),
            rows_per_patient=len(data) / data.count_patients(np.arange(len(data))),
            rare=rare,
            example=example,
            stability=refits,
            unpenalised=unpenalised(equation, data, seed, executor) if equation else None,
            metric=options.metric,
            importance=losses,
            effects=_effects(pipeline, data, list(losses)[:_MAX_EFFECTS], rare, seed),
        )
    return FinalModel(fit, columns, int(np.isnan(data.values).sum(axis=1).max()), summary)


def _described(data: Dataset) -> tuple[list[TrainingColumn], dict[str, Codes], Floats]:
    """The columns, their rare categories, and a made-up patient."""
    columns = [
        TrainingColumn.of(feature.name, column, feature.categories)
        for feature, column in zip(data.schema.features, data.values.T, strict=True)
    ]
    rare = _rare_categories(data)
    return columns, rare, _example(data, columns, rare)


def _losses(importance: pd.DataFrame, data: Dataset) -> dict[str, Floats]:
    """Without the columns that only some fold selected."""
    own = importance[importance.index.isin(data.schema.names)]
    return dict(zip(own.index, own.to_numpy(), strict=True))


def _rare_categories(data: Dataset) -> dict[str, Codes]:
    patients = np.arange(len(data)) if data.patients is None else data.patients.astype(np.intp)
    rare = {}
    for feature, values in zip(data.schema.features, data.values.T, strict=True):
        if n_codes := len(feature.categories or ()):
            is_known = ~np.isnan(values)
            pairs = pd.unique(patients[is_known] * n_codes + values[is_known].astype(np.intp))
            counts = np.bincount(pairs % n_codes, minlength=n_codes)
            if len(codes := np.flatnonzero(counts < MIN_PATIENTS)):
                rare[feature.name] = codes.astype(np.int32)
    return rare


def _example(data: Dataset, columns: list[TrainingColumn], rare: dict[str, Codes]) -> Floats:
    """Rounded medians and commonest categories, changed if they fit only a few real patients."""
    step = -(-len(data) // 2000)
    ordered = np.sort(data.values[::step], axis=0)  # NaN last
    n_known = np.count_nonzero(~np.isnan(ordered), axis=0)
    medians = ordered[np.maximum(n_known - 1, 0) // 2, np.arange(len(columns))]
    usual = np.full(len(columns), np.nan)
    for at, column in enumerate(columns):
        if column.counts and np.argmax(column.counts) not in rare.get(column.name, ()):
            usual[at] = np.argmax(column.counts)
        elif column.categories is None and n_known[at] >= MIN_PATIENTS:
            usual[at] = rounded(medians[at], column)

    def is_nobody(row: Floats) -> bool:
        is_same = (data.values == row) | (np.isnan(data.values) & np.isnan(row))
        return not 0 < data.count_patients(np.flatnonzero(is_same.all(axis=1))) < MIN_PATIENTS

    return next(filter(is_nobody, _variants(usual, columns)), np.full(len(columns), np.nan))


def _variants(row: Floats, columns: list[TrainingColumn]) -> Iterator[Floats]:
    """The row, and then with one value changed or left blank."""
    yield row
    for at, column in enumerate(columns):
        if column.sd > 0 and column.low < row[at] < column.high:
            nearby = np.array([rounded(row[at] + column.sd * step, column) for step in (0.5, -0.5)])
            yield from with_values(row[None], at, nearby.clip(column.low, column.high))
    for at in range(len(columns)):
        yield with_values(row[None], at, np.array([np.nan]))[0]


def _effects(
    pipeline: Pipeline, data: Dataset, names: list[str], rare: dict[str, Codes], seed: int
) -> dict[str, Floats]:
    """Partial dependence, at quantiles from 5% to 95% or at the commonest categories."""
    sample = np.random.default_rng(seed).permutation(len(data))[:_EFFECT_ROWS]
    effects = {}
    for name in names:
        at = data.schema.names.index(name)
        known = pd.Series(data.values[:, at]).dropna()
        if data.schema.is_categorical[at]:
            counts = known[~known.isin(rare.get(name, ()))].value_counts()
            grid = np.sort(counts.index[:_EFFECT_VALUES].to_numpy())
        elif known.nunique() <= 2:
            grid = np.unique(known)
        else:
            grid = np.unique(known.quantile(np.linspace(0.05, 0.95, _EFFECT_VALUES), "lower"))
        if len(grid) > 1 and len(known) >= MIN_PATIENTS:
            risks = pipeline.predict_proba(with_values(data.values[sample], at, grid))
            means = risks.reshape(len(grid), len(sample), -1).mean(axis=1)
            effects[name] = np.column_stack([grid, means])
    return effects
