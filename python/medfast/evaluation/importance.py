"""How much a model's held-out score depends on each column."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from medfast.data.arrays import Floats, Rows
from medfast.evaluation.crossvalidation import Design, design_study
from medfast.evaluation.fitting import Fitter
from medfast.evaluation.grids import Settings
from medfast.evaluation.intervals import normal_interval
from medfast.evaluation.metrics import Predictions, measure, merit
from medfast.evaluation.options import Options
from medfast.evaluation.pipeline import Pipeline
from medfast.evaluation.preprocessing import Dataset
from medfast.evaluation.resampling import Resampling
from medfast.evaluation.scoring import variance
from medfast.evaluation.splits import derive_seed, stratified_sample
from medfast.evaluation.stopping import Allowance, checkpoint
from medfast.evaluation.threads import confined
from medfast.evaluation.workers import run_tasks

MAX_COLUMNS = 50
_ROWS = 2000
_MAX_SHUFFLES = 5
_CELLS_AT_ONCE = 4_000_000


def permutation_importance(
    data: Dataset, options: Options, model: str, settings: list[Settings]
) -> pd.DataFrame:
    """The loss in the ranking metric when a held-out row takes a column from a training row.

    The folds are those of the first repeat, and `settings` has each one's choice.
    """
    design = design_study(data, replace(options, repeats=1, sensitivity=None))
    n_rows, seed = len(data.labels), derive_seed(options.seed, 3)
    sample = stratified_sample(np.arange(n_rows), data.labels, _ROWS, seed)
    rows = np.tile(sample, min(-(-_ROWS // n_rows), _MAX_SHUFFLES))
    folds, allowance = design.folds[0, rows], Allowance()
    tasks = [(f, model, settings[f], rows[folds == f], allowance) for f in np.unique(folds)]
    with run_tasks(_shuffle_fold, design, tasks, [allowance], options.thread_count) as results:
        by_fold = dict(results)

    patients = rows if data.groups is None else data.groups[rows]
    resampling = Resampling.draw(patients, len(rows), seed, options.n_threads)

    def merits(column: int | None) -> Floats:
        probabilities = np.empty((len(rows), data.n_classes))
        for fold, shuffled in by_fold.items():
            probabilities[folds == fold] = shuffled.get(column, shuffled[None])
        predictions = Predictions(data.labels[rows], probabilities, folds, data.positive)
        measures = measure(predictions, resampling, [options.metric])
        return merit(options.metric) * measures[options.metric, None].values

    intact, table = merits(None), {}
    for column in sorted({key for fold in by_fold.values() for key in fold if key is not None}):
        loss = intact - merits(column)
        estimate = normal_interval(loss[0], float(variance(loss[resampling.drawn])))
        table[data.schema.columns[column]] = estimate.value, estimate.low, estimate.high
    frame = pd.DataFrame.from_dict(table, "index", columns=["importance", "low", "high"])
    return frame.rename_axis("column").sort_values("importance", ascending=False, kind="stable")


def _shuffle_fold(
    design: Design,
    fold: int,
    model: str,
    settings: Settings,
    rows: Rows,
    allowance: Allowance,
    n_threads: int,
) -> tuple[int, dict[int | None, Any]]:
    """The probabilities of `rows` with each column shuffled, and under None with none."""
    data, plan = design.data, design.plans[fold]
    with allowance.part(fold), confined(n_threads):
        pipeline = Fitter(model, data, plan, design.options, n_threads).fit(settings)
        values = data.values[rows]
        donors = data.values[np.random.default_rng(plan.seed).choice(plan.rows, len(rows))]
        shuffled: dict[int | None, Any] = {None: pipeline.predict_proba(values)}
        columns = _candidates(pipeline, data, plan.rows)
        step = max(_CELLS_AT_ONCE // values.size, 1)
        for batch in np.split(columns, range(step, len(columns), step)):
            checkpoint()
            copies = np.tile(values, (len(batch), 1, 1))
            copies[np.arange(len(batch)), :, batch] = donors.T[batch]
            probabilities = pipeline.predict_proba(np.concatenate(copies))
            shuffled.update(zip(batch.tolist(), np.split(probabilities, len(batch)), strict=True))
    return fold, shuffled


def _candidates(pipeline: Pipeline, data: Dataset, train: Rows) -> Rows:
    """The model's columns or, of very many, those whose training classes differ most."""
    preprocessor = pipeline.preprocessor
    if len(preprocessor.columns) <= MAX_COLUMNS:
        return preprocessor.columns.astype(np.intp)
    train = stratified_sample(train, data.labels, _ROWS, 0)
    inputs = pd.DataFrame(preprocessor.transform(data.values[train]))
    explained = inputs.groupby(data.labels[train]).transform("mean").var() / inputs.var()
    by_column = explained.fillna(0).groupby(preprocessor.source).max()
    return by_column.nlargest(MAX_COLUMNS).index.to_numpy(np.intp)
