"""Fitting every model in every fold."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any, TypeAlias

import numpy as np

from medfast.data.arrays import Codes, Floats, Rows
from medfast.evaluation.catalog import MODELS
from medfast.evaluation.fitting import Fitter
from medfast.evaluation.grids import Settings
from medfast.evaluation.metrics import Predictions
from medfast.evaluation.options import Options
from medfast.evaluation.planning import Plan, plan_training
from medfast.evaluation.preprocessing import Dataset
from medfast.evaluation.resampling import Resampling
from medfast.evaluation.scoring import Sample, sample
from medfast.evaluation.splits import assign_folds, derive_seed
from medfast.evaluation.stopping import Allowance, Stopped
from medfast.evaluation.threads import confined
from medfast.evaluation.workers import run_tasks

_ROWS_AT_ONCE = 20_000  # scikit-learn's predictions cannot be stopped midway

#: Called with the share of the fits that is done, and the model that is being fitted.
Progress: TypeAlias = Callable[[float, str], object]


@dataclass(frozen=True, eq=False)
class Design:
    """The table and its folds. Fold f of repeat r has the index ``r * options.folds + f``."""

    data: Dataset
    options: Options
    folds: Codes
    plans: list[Plan] = field(default_factory=list)

    def held_out(self, index: int) -> tuple[int, Rows]:
        """A fold's repeat and test rows."""
        repeat, fold = divmod(index, self.options.folds)
        return repeat, np.flatnonzero(self.folds[repeat] == fold)

    def by_row(self, parts: list[Any], width: int) -> Floats:
        """Repeats × rows × width: for each row, the part from the fold that held it out."""
        table = np.empty((*self.folds.shape, width))
        for index, part in enumerate(parts):
            table[self.held_out(index)] = part
        return table


@dataclass(frozen=True, eq=False)
class FoldFit:
    """One model's predictions for the test rows of one fold."""

    probabilities: Floats
    settings: Settings
    threshold: float | None
    seconds: float


@dataclass(frozen=True, eq=False)
class Finished:
    """A model's folds in order, its held-out probabilities and their resampled metrics."""

    fits: list[FoldFit]
    probabilities: Floats
    sample: Sample


@dataclass(eq=False)
class Run:
    """The models that finished, and why each other model did not."""

    finished: dict[str, Finished] = field(default_factory=dict)
    unfinished: dict[str, str] = field(default_factory=dict)
    interrupted: bool = False


def design_study(data: Dataset, options: Options) -> Design:
    """Assign the folds, and learn each one's preprocessing and selection."""
    seeds = [derive_seed(options.seed, 0, repeat) for repeat in range(options.repeats)]
    folds = [assign_folds(data.labels, data.groups, options.folds, seed) for seed in seeds]
    design, allowance = Design(data, options, np.array(folds)), Allowance()
    tasks = [(index, allowance) for index in range(options.repeats * options.folds)]
    with run_tasks(_plan_fold, design, tasks, [allowance], options.thread_count) as results:
        plans = dict(results)
    return Design(data, options, design.folds, [plans[index] for index in range(len(tasks))])


def cross_validate(
    design: Design, names: list[str], resampling: Resampling, client: Any, progress: Progress | None
) -> Run:
    """Fit and score these models. Ctrl-C ends the run, and keeps those that have finished.

    Each is scored while later ones are fitted, so that Ctrl-C leaves next to nothing to do.
    """
    n_folds, limit, run = len(design.plans), design.options.time_limit, Run()
    allowances = {name: Allowance(None if name == "majority" else limit, n_folds) for name in names}
    tasks = [(name, index, allowances[name]) for name in names for index in range(n_folds)]
    tasks.sort(key=lambda task: task[1] if MODELS[task[0]].takes_turns else -1)
    fits: dict[str, dict[int, FoldFit]] = {name: {} for name in names}
    finished, n_threads = {}, design.options.thread_count
    try:
        with run_tasks(_fit_fold, design, tasks, allowances.values(), n_threads, client) as results:
            for n_done, (name, index, fit) in enumerate(results, 1):
                if isinstance(fit, FoldFit):
                    fits[name][index] = fit
                else:
                    allowances[name].stop(fit)
                if len(fits[name]) == n_folds:
                    idle = replace(resampling, n_threads=max(n_threads - len(tasks) + n_done, 1))
                    finished[name] = _finish(design, fits.pop(name), idle)
                if progress:
                    progress(n_done / len(tasks), tasks[min(n_done, len(tasks) - 1)][0])
    except KeyboardInterrupt:
        if "majority" not in finished:
            raise
        run.interrupted = True
    for name in names:
        if name in finished:
            run.finished[name] = finished[name]
        else:
            run.unfinished[name] = allowances[name].reason or "interrupted"
    return run


def _finish(design: Design, by_index: dict[int, FoldFit], resampling: Resampling) -> Finished:
    data, fits = design.data, [by_index[index] for index in sorted(by_index)]
    probabilities = design.by_row([fit.probabilities for fit in fits], data.n_classes)
    repeats = zip(probabilities, design.folds, strict=True)
    predictions = [Predictions(data.labels, *pair, data.positive) for pair in repeats]
    return Finished(fits, probabilities, sample(predictions, resampling))


def _plan_fold(
    design: Design, index: int, allowance: Allowance, n_threads: int
) -> tuple[int, Plan]:
    options = design.options
    repeat, fold = divmod(index, options.folds)
    rows, seed = np.flatnonzero(design.folds[repeat] != fold), derive_seed(options.seed, 1, index)
    with allowance.part(index), confined(n_threads):
        return index, plan_training(design.data, rows, options.select, seed, n_threads)


def _fit_fold(
    design: Design, name: str, index: int, allowance: Allowance, n_threads: int
) -> tuple[str, int, FoldFit | str]:
    """A fold's fit, or why there is none."""
    data = design.data
    try:
        MODELS[name].load()  # an import does not count against the time limit
        with allowance.part(index), confined(n_threads):
            start = time.perf_counter()
            pipeline = Fitter(name, data, design.plans[index], design.options, n_threads).fit()
            rows = design.held_out(index)[1]
            runs = np.array_split(rows, -(-len(rows) // _ROWS_AT_ONCE))
            probabilities = np.vstack([pipeline.predict_proba(data.values[run]) for run in runs])
            seconds = time.perf_counter() - start
        return name, index, FoldFit(probabilities, pipeline.settings, pipeline.threshold, seconds)
    except Stopped as error:
        return name, index, str(error)
    except Exception as error:
        reason = f"failed: {' '.join(str(error).split()) or type(error).__name__}"
        allowance.stop(reason)
        return name, index, reason
