"""Fitting and scoring every learner in every fold."""

import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple, TypeAlias

import numpy as np

from medfast.cancellation import Deadline, why_it_ended
from medfast.data.arrays import Floats, Rows
from medfast.data.dataset import Dataset
from medfast.errors import InputError
from medfast.options import StudyOptions
from medfast.pipeline.blend import average, blend
from medfast.pipeline.fitting import Fit, Fitter, Goal
from medfast.pipeline.grids import Settings
from medfast.pipeline.learner import Blending, Learner
from medfast.pipeline.pipeline import Cutoff, Pipeline
from medfast.pipeline.training_set import TrainingSet
from medfast.stats.bootstrap import Bootstrap
from medfast.stats.metrics import METRICS
from medfast.stats.predictions import Predictions
from medfast.stats.ranking import NULL_MODEL, utility
from medfast.stats.sampling import Step, derive_seed
from medfast.stats.scores import Replicates
from medfast.study.design import Design
from medfast.study.executor import Executor, Task

_SCORING_COST = 0.5

#: Called with the fraction of the fits that is done, and the model that is being fitted.
Progress: TypeAlias = Callable[[float, str], object]


class FoldFit(NamedTuple):
    """One model of one fold, and its probabilities for the fold's test rows."""

    fit: Fit
    probabilities: Floats
    seconds: float


@dataclass(frozen=True, eq=False)
class Finished:
    """A model that was fitted in every fold.

    Attributes
    ----------
    probabilities
        Repeats × tested rows × classes.
    settings, thresholds
        Those of each fold.
    pipelines
        Those of the first repeat's folds, kept while the model may yet be recommended.
    """

    learner: Learner | Blending
    probabilities: Floats
    replicates: Replicates
    settings: list[Settings]
    thresholds: list[Cutoff | None]
    n_calibrated: int
    seconds: float
    pipelines: list[Pipeline]


@dataclass(eq=False)
class CrossValidation:
    """The models that finished, and why each other model did not."""

    design: Design
    bootstrap: Bootstrap
    finished: dict[str, Finished] = field(default_factory=dict)
    unfinished: dict[str, str] = field(default_factory=dict)
    interrupted: bool = False


def cross_validate(
    design: Design,
    learners: Sequence[Learner | Blending],
    options: StudyOptions,
    executor: Executor,
    progress: Progress | None = None,
    beside: Sequence[Task] = (),
    named: str | None = None,
) -> CrossValidation:
    """Fit and score these models. Ctrl-C ends the run, and keeps those that have finished.

    Each is scored while later ones are fitted, so that Ctrl-C leaves next to nothing to do.
    The tasks `beside` share the cores with the fits, and may outlast them. A `named` model will be
    the recommended one.
    """
    _check_pairs(design, options)
    run = _Run(design, learners, options, executor, progress, named)
    try:
        executor.submit([*beside, *run.fit_tasks()])
        executor.wait(until=run.is_done)
    except KeyboardInterrupt:
        executor.close()
        run.finished |= {name: score() for name, score in run.unscored.items()}
        if NULL_MODEL not in run.finished:
            raise
        return run.result(interrupted=True)
    return run.result(interrupted=False)


class _Run:
    """The state of a cross-validation. Only the thread that waits for the tasks changes it."""

    def __init__(
        self,
        design: Design,
        learners: Sequence[Learner | Blending],
        options: StudyOptions,
        executor: Executor,
        progress: Progress | None,
        named: str | None,
    ) -> None:
        self.named = named
        self.design, self.executor, self.progress = design, executor, progress
        self.entries = {entry.name: entry for entry in learners}
        self.learners = [entry for entry in learners if isinstance(entry, Learner)]
        self.blends = [entry for entry in learners if isinstance(entry, Blending)]
        self.goal = Goal(options.metric, options.sensitivity)
        self.deadlines = {
            name: Deadline(None if name == NULL_MODEL else options.time_limit, len(design.folds))
            for name in self.entries
        }
        patients, seed = design.data.patients_of(design.tested), options.seed
        bootstrap = Bootstrap.draw(patients, len(design.tested), derive_seed(seed, Step.BOOTSTRAP))
        self.bootstrap = bootstrap.with_out_of_bag()
        self.fits: dict[str, dict[int, FoldFit]] = {name: {} for name in self.entries}
        self.finished: dict[str, Finished] = {}
        self.unscored: dict[str, Callable[[], Finished]] = {}
        self.n_fits, self.n_done = len(self.learners) * len(design.folds), 0

    def fit_tasks(self) -> Iterator[Task]:
        data, folds = self.executor.share(self.design.data), self.design.folds
        sets = [self.executor.share(fold.training) for fold in folds]
        for learner in self.learners:
            for index, fold in enumerate(folds):
                deadline = self.deadlines[learner.name]
                arguments = learner, data, sets[index], fold.test, self.goal, deadline, index
                on_done = partial(self._on_fit, learner.name, index)
                yield Task(_fit_fold, arguments, on_done, learner.cost, remote=True)

    def is_done(self) -> bool:
        return self.n_done == self.n_fits and not self.unscored

    def result(self, interrupted: bool) -> CrossValidation:
        finished = {name: self.finished[name] for name in self.entries if name in self.finished}
        unfinished = {name: self._reason(name) for name in self.entries if name not in finished}
        return CrossValidation(self.design, self.bootstrap, finished, unfinished, interrupted)

    def _on_fit(self, name: str, index: int, fit: FoldFit | str) -> None:
        self.n_done += 1
        if isinstance(fit, str):
            self.deadlines[name].cancel(fit)
        else:
            self._add(name, index, fit)
        self._report()

    def _add(self, name: str, index: int, fit: FoldFit) -> None:
        self.fits[name][index] = fit
        for entry in self.blends:
            if name in entry.members and all(index in self.fits[m] for m in entry.members):
                self._add(entry.name, index, self._blend(entry, index))
        if len(self.fits[name]) == len(self.design.folds):
            fits = [fit for _, fit in sorted(self.fits[name].items())]
            if not any(name in entry.members for entry in self.blends):
                self.fits[name].clear()
            learner = self.entries[name]
            self.unscored[name] = partial(_score, learner, fits, self.design, self.bootstrap)
            task = Task(self.unscored[name], (), partial(self._on_scored, name), _SCORING_COST)
            self.executor.submit([task], first=True)

    def _blend(self, entry: Blending, index: int) -> FoldFit:
        fits, probabilities, _ = zip(*(self.fits[m][index] for m in entry.members), strict=True)
        return FoldFit(blend(fits, self.goal), average(probabilities), 0.0)

    def _on_scored(self, name: str, model: Finished) -> None:
        self.finished[name] = model
        del self.unscored[name]
        # Fitted models can be as large as the table, and only the recommended one is used again.
        metric, contenders = METRICS[self.goal.metric], [n for n in self.entries if n != NULL_MODEL]
        scored = [n for n in contenders if n in self.finished]
        scored.sort(key=lambda n: -utility(self.finished[n].replicates, metric)[0])
        for beaten in scored[1:]:
            if not self.entries[beaten].readable and beaten != self.named:
                self.finished[beaten].pipelines.clear()
        self._report()

    def _report(self) -> None:
        if self.progress is not None:
            names = [learner.name for learner in self.learners]
            busy = (n for n in names if n not in self.finished and not self.deadlines[n].reason)
            self.progress(self.n_done / self.n_fits, next(busy, names[-1]))

    def _reason(self, name: str) -> str:
        entry = self.entries[name]
        for member in entry.members if isinstance(entry, Blending) else ():
            if self.deadlines[member].reason:
                return f"needs {member}, which did not finish"
        return self.deadlines[name].reason or "interrupted"


def _check_pairs(design: Design, options: StudyOptions) -> None:
    cells = np.unique(design.fold_numbers[0] * design.outcome.n_classes + design.outcome.labels)
    if METRICS[options.metric].needs == "order" and len(cells) == len(design.first_repeat):
        raise InputError(
            f"{METRICS[options.metric].title} compares rows of the same fold, and no fold holds "
            "two classes: use fewer folds or another metric"
        )


def _fit_fold(
    learner: Learner,
    data: Dataset,
    training: TrainingSet,
    test: Rows,
    goal: Goal,
    deadline: Deadline,
    index: int,
) -> FoldFit | str:
    """A fold's fit, or why there is none."""
    try:
        learner.load()  # an import does not count against the time limit
        with deadline.part(index):
            start = time.perf_counter()
            fit = Fitter(learner, data, training, goal).fit()
            probabilities = fit.pipeline.predict_proba(data.values, test)
            return FoldFit(fit, probabilities, time.perf_counter() - start)
    except Exception as error:
        deadline.cancel(reason := why_it_ended(error))
        return reason


def _score(
    learner: Learner | Blending, fits: list[FoldFit], design: Design, bootstrap: Bootstrap
) -> Finished:
    probabilities = design.by_row([fit.probabilities for fit in fits])
    repeats = zip(probabilities, design.fold_numbers, strict=True)
    predictions = [Predictions(design.outcome, *repeat) for repeat in repeats]
    pipelines = [fit.pipeline for fit, _, _ in fits]
    return Finished(
        learner=learner,
        probabilities=probabilities,
        replicates=design.scheme.replicate(predictions, bootstrap),
        settings=[fit.settings for fit, _, _ in fits],
        thresholds=[pipeline.threshold for pipeline in pipelines],
        n_calibrated=sum(pipeline.link.calibration is not None for pipeline in pipelines),
        seconds=sum(fit.seconds for fit in fits),
        pipelines=pipelines[: len(design.first_repeat)],
    )
