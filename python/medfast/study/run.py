"""A study from start to end: split, fit, score and rank, once and in that order."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from medfast.data.dataset import Dataset
from medfast.errors import InputError
from medfast.options import StudyOptions
from medfast.pipeline.fitting import Fit
from medfast.pipeline.learner import Blending, Learner
from medfast.stats.metrics import METRICS
from medfast.stats.ranking import Choice, Ranking, rank
from medfast.study.baseline import fit_baseline
from medfast.study.cluster import connect
from medfast.study.cross_validation import CrossValidation, Progress, cross_validate
from medfast.study.design import Design, design_study
from medfast.study.executor import Executor
from medfast.study.final_fit import FinalFit
from medfast.study.protocol import check_against, thread_count
from medfast.study.schemes import Scheme
from medfast.study.thread_limits import thread_limit
from medfast.study.verdict import beats_null_model


@dataclass(frozen=True, eq=False)
class RankedModels:
    """What `run` gives. `final` is the recommended model, fitted on all rows, if that was asked.

    `baseline` is the name of the learner that was fitted on a baseline's columns, and how it did.
    """

    validation: CrossValidation
    ranking: Ranking
    final: Fit | None = None
    baseline: tuple[str, CrossValidation] | None = None


def run(
    data: Dataset,
    scheme: Scheme,
    learners: Sequence[Learner | Blending],
    options: StudyOptions,
    progress: Progress | None = None,
    *,
    named: str | None = None,
    refit: bool = False,
    baseline: Dataset | None = None,
) -> RankedModels:
    """Cross-validate and rank the learners, and with `refit` fit the recommended one on all rows.

    A `named` model is the recommended one, whatever the others score. Without one, nothing is
    refitted unless some model is clearly better than the null model. `baseline` is the same rows
    with other columns, on which the recommended learner is then cross-validated too.
    """
    check_against(options, data)
    n_threads = thread_count(options)
    with (
        connect(options.scheduler) as cluster,
        thread_limit(n_threads),
        Executor(n_threads, cluster) as executor,
    ):
        design = design_study(data, scheme, options, executor, whole=refit)
        skipped = _skipped(learners, design, is_chosen=options.models is not None or bool(named))
        if named in skipped:
            raise InputError(
                f"{named} cannot be trained: {skipped[named].removeprefix('skipped: ')}"
            )
        learners = [entry for entry in learners if entry.name not in skipped]
        # A named model's last fit need not wait for the ranking.
        final = FinalFit(named, learners, design, options) if refit and named else None
        beside = final.tasks if final else []
        validation = cross_validate(design, learners, options, executor, progress, beside, named)
        validation.unfinished |= skipped
        if refit and validation.interrupted:
            raise KeyboardInterrupt
        ranking = _rank(validation, learners, options, named)
        if refit and final is None and beats_null_model(ranking):
            final = FinalFit(ranking.recommended.name, learners, design, options)
            executor.submit(final.tasks)
        alone = None
        if baseline is not None and not validation.interrupted:
            try:
                name = ranking.recommended.name
                alone = fit_baseline(baseline, scheme, learners, name, options, executor)
                validation.interrupted = alone[1].interrupted
            except KeyboardInterrupt:
                validation.interrupted = True
            if refit and validation.interrupted:
                raise KeyboardInterrupt
        if final is None:
            return RankedModels(validation, ranking, None, alone)
        executor.wait()
        return RankedModels(validation, ranking, final.result(), alone)


def _skipped(
    learners: Sequence[Learner | Blending], design: Design, is_chosen: bool
) -> dict[str, str]:
    """The models that do not suit the outcome or, unless the user chose them, the table's size."""
    shape = design.folds[0].training.shape(design.data, "scaled")._replace(n_rows=len(design.data))
    reasons = {
        e.name: e.reason_unsuited(design.data.outcome)
        or (None if is_chosen else e.reason_to_skip(shape))
        for e in learners
        if isinstance(e, Learner)
    }
    for entry in learners:
        if isinstance(entry, Blending):
            reasons[entry.name] = next(filter(None, map(reasons.get, entry.members)), None)
    return {name: reason for name, reason in reasons.items() if reason}


def _rank(
    validation: CrossValidation,
    learners: Sequence[Learner | Blending],
    options: StudyOptions,
    named: str | None,
) -> Ranking:
    if named in validation.unfinished:
        raise InputError(f"{named} could not be trained: {validation.unfinished[named]}")
    models = {name: model.replicates for name, model in validation.finished.items()}
    readable = [entry.name for entry in learners if entry.readable]
    ranking = rank(models, METRICS[options.metric], validation.bootstrap, readable)
    if named is None:
        return ranking
    return replace(ranking, recommended=Choice(named, models[named].scores()), is_choice=False)
