"""How much a model's held-out score depends on each column."""

import math
from collections.abc import Sequence

import numpy as np
import pandas as pd

from medfast.cancellation import checkpoint
from medfast.data.arrays import Floats, Rows
from medfast.data.dataset import Dataset
from medfast.options import StudyOptions
from medfast.pipeline.pipeline import Pipeline
from medfast.pipeline.training_set import TrainingSet
from medfast.stats.bootstrap import Bootstrap, variance
from medfast.stats.intervals import normal_interval
from medfast.stats.metrics import METRICS
from medfast.stats.predictions import Predictions, Resampled
from medfast.stats.sampling import Step, derive_seed, stratified_sample
from medfast.study.design import Design
from medfast.study.executor import Executor
from medfast.study.protocol import thread_count
from medfast.study.thread_limits import thread_limit

MAX_COLUMNS = 50
_ROWS = 2000
_MAX_SHUFFLES = 5
_CELLS_AT_ONCE = 4_000_000


def permutation_importance(
    design: Design, pipelines: Sequence[Pipeline], options: StudyOptions
) -> pd.DataFrame:
    """The loss in the ranking metric when a held-out row takes a column from a training row.

    `pipelines` are a model's fits in the folds of the first repeat.
    """
    data, metric = design.data, METRICS[options.metric]
    n_tested, seed = len(design.tested), derive_seed(options.seed, Step.IMPORTANCE)
    sample = stratified_sample(np.arange(n_tested), design.outcome.strata, _ROWS, seed)
    sample = np.tile(sample, min(math.ceil(_ROWS / n_tested), _MAX_SHUFFLES))
    rows, folds = design.tested[sample], design.fold_numbers[0, sample]
    numbers, outcome = np.unique(folds).tolist(), data.outcome.take(rows)
    calls = [(pipelines[f], data, design.folds[f].training, rows[folds == f]) for f in numbers]
    n_threads = thread_count(options)
    with thread_limit(n_threads), Executor(n_threads) as executor:
        by_fold = dict(zip(numbers, executor.map(_shuffle_fold, calls), strict=True))
        patients = rows if data.patients is None else data.patients[rows]
        bootstrap = Bootstrap.draw(patients, len(rows), seed)

        def utility(column: int | None) -> Floats:
            probabilities = np.empty((len(rows), outcome.n_classes))
            for fold, shuffled in by_fold.items():
                probabilities[folds == fold] = shuffled.get(column, shuffled[None])
            resampled = Resampled(Predictions(outcome, probabilities, folds), bootstrap)
            return metric.direction * metric.measure(resampled)[None].values

        columns = sorted({key for fold in by_fold.values() for key in fold if key is not None})
        intact, *others = executor.map(utility, [(column,) for column in (None, *columns)])
    table = {}
    for column, loss in zip(columns, intact - np.array(others), strict=True):
        estimate = normal_interval(loss[0], float(variance(loss[bootstrap.drawn])))
        table[data.schema.names[column]] = estimate.value, estimate.low, estimate.high
    frame = pd.DataFrame.from_dict(table, "index", columns=["importance", "low", "high"])
    return frame.rename_axis("column").sort_values("importance", ascending=False, kind="stable")


def _shuffle_fold(
    pipeline: Pipeline, data: Dataset, training: TrainingSet, rows: Rows
) -> dict[int | None, Floats]:
    """The probabilities of `rows` with each column shuffled, and under None with none."""
    values = data.values[rows]
    donors = data.values[np.random.default_rng(training.seed).choice(training.rows, len(rows))]
    shuffled: dict[int | None, Floats] = {None: pipeline.predict_proba(values)}
    columns = _candidates(data, training)
    step = max(_CELLS_AT_ONCE // values.size, 1)
    for batch in np.split(columns, range(step, len(columns), step)):
        checkpoint()
        copies = np.tile(values, (len(batch), 1, 1))
        copies[np.arange(len(batch)), :, batch] = donors.T[batch]
        probabilities = pipeline.predict_proba(np.concatenate(copies))
        shuffled.update(zip(batch.tolist(), np.split(probabilities, len(batch)), strict=True))
    return shuffled


def _candidates(data: Dataset, training: TrainingSet) -> Rows:
    """The model's columns or, of very many, those whose training classes differ most."""
    transform, labels = training.transform, data.outcome.labels
    if len(transform.columns) <= MAX_COLUMNS:
        return transform.columns.astype(np.intp)
    rows = stratified_sample(training.rows, data.outcome.strata, _ROWS, 0)
    inputs = pd.DataFrame(transform.apply(data.values, rows))
    explained = inputs.groupby(labels[rows]).transform("mean").var() / inputs.var()
    by_column = explained.fillna(0).groupby(transform.sources).max()
    return by_column.nlargest(MAX_COLUMNS).index.to_numpy(np.intp)
