"""From a cohort to a ranked comparison of models."""

import platform
from collections import Counter
from importlib import import_module
from typing import TYPE_CHECKING

import numpy as np

from medfast.data.arrays import Rows
from medfast.errors import InputError
from medfast.evaluation.catalog import MODELS
from medfast.evaluation.crossvalidation import (
    Design,
    Finished,
    Progress,
    Run,
    cross_validate,
    design_study,
)
from medfast.evaluation.intervals import Estimate, predictive_values
from medfast.evaluation.options import Options
from medfast.evaluation.pipeline import decide
from medfast.evaluation.preprocessing import Dataset
from medfast.evaluation.ranking import rank
from medfast.evaluation.resampling import Resampling
from medfast.evaluation.results import AtPrevalence, Comparison, ModelResult, Subgroup, Threshold
from medfast.evaluation.scoring import Scores, score
from medfast.evaluation.splits import derive_seed
from medfast.evaluation.subgroups import subgroup_rows
from medfast.evaluation.threads import confined
from medfast.evaluation.verdict import conclude, tied_models
from medfast.evaluation.workers import connect

if TYPE_CHECKING:
    from medfast.tables.audit.cohort import Cohort


def run_comparison(
    cohort: "Cohort", options: Options, progress: Progress | None = None
) -> Comparison:
    """Cross-validate `majority` and the models of `options`, rank them and score the best."""
    options.check_against(cohort)
    subgroups = list(subgroup_rows(cohort.frame, options.subgroups))
    with connect(options.scheduler) as client, confined():
        design = design_study(Dataset.of(cohort), options)
        _check_pairs(design)
        names, skipped = _choose_models(design)
        groups, seed = design.data.groups, derive_seed(options.seed, 2)
        resampling = Resampling.draw(groups, len(cohort.labels), seed, options.n_threads)
        resampling = resampling.with_left_out()
        run = cross_validate(design, names, resampling, client, progress)
        run.unfinished |= skipped
        return _summarise(cohort, design, run, resampling, subgroups)


def _check_pairs(design: Design) -> None:
    cells = np.unique(design.folds[0] * design.data.n_classes + design.data.labels)
    if design.options.metric == "auc" and len(cells) == design.options.folds:
        raise InputError(
            "AUC compares rows of the same fold, and no fold holds two classes: "
            "use fewer folds or another metric"
        )


def _choose_models(design: Design) -> tuple[list[str], dict[str, str]]:
    """The models to fit, and why others are skipped. One that is named always runs."""
    if (named := design.options.models) is not None:
        return [name for name in MODELS if name in ("majority", *named)], {}
    shape = design.plans[0].shape(design.data, "scaled")._replace(n_rows=len(design.data.labels))
    reasons = {name: spec.reason_to_skip(shape) for name, spec in MODELS.items()}
    skipped = {name: reason for name, reason in reasons.items() if reason}
    return [name for name in MODELS if name not in skipped], skipped


def _summarise(
    cohort: "Cohort",
    design: Design,
    run: Run,
    resampling: Resampling,
    subgroups: list[tuple[str, str, Rows]],
) -> Comparison:
    data, options = design.data, design.options
    samples = {name: model.sample for name, model in run.finished.items()}
    ranking = rank(samples, options.metric, resampling)
    models = {
        name: _result(name, run.finished[name], ranking.differences[name], cohort.classes)
        for name in ranking.order
    }
    best, best_scores = ranking.order[0], ranking.corrected.scores(cohort.classes)
    outcome, verdict = conclude(ranking, options.metric, best_scores)

    held_out, cutoffs = models[best].probabilities, None
    per_fold = [fit.threshold or 0.0 for fit in run.finished[best].fits]
    if options.sensitivity is not None:
        cutoffs = design.by_row(per_fold, 1)[..., 0]
    decisions = decide(held_out, data.positive, cutoffs)

    def score_rows(rows: Rows) -> Scores:
        return score(
            data.labels[rows],
            held_out[:, rows],
            cohort.classes,
            positive=cohort.positive,
            groups=None if data.groups is None else data.groups[rows],
            decisions=decisions[:, rows],
            folds=design.folds[:, rows],
            seed=resampling.seed,
            n_threads=options.n_threads,
        )

    threshold = at_prevalence = None
    if options.sensitivity is not None:
        scores = score_rows(np.arange(len(data.labels)))
        threshold = Threshold(options.sensitivity, float(np.median(per_fold)), per_fold, scores)
    if options.prevalence is not None:
        rates = (threshold.scores if threshold else best_scores).metrics
        values = predictive_values(rates["sensitivity"], rates["specificity"], options.prevalence)
        at_prevalence = AtPrevalence(options.prevalence, *values)

    return Comparison(
        cohort=cohort,
        options=options,
        folds=design.folds,
        models=models,
        unfinished=run.unfinished,
        best=best,
        best_scores=best_scores,
        outcome=outcome,
        verdict=verdict,
        tied=tied_models(ranking),
        threshold=threshold,
        at_prevalence=at_prevalence,
        subgroups=[Subgroup(c, level, len(rows), score_rows(rows)) for c, level, rows in subgroups],
        selection=None if options.select is None else _selection_counts(design),
        notes=_fold_notes(cohort, design) + models[best].scores.notes,
        versions=_versions(),
        interrupted=run.interrupted,
    )


def _result(name: str, model: Finished, difference: Estimate, classes: list[str]) -> ModelResult:
    settings, seconds = [fit.settings for fit in model.fits], sum(fit.seconds for fit in model.fits)
    scores = model.sample.scores(classes)
    return ModelResult(name, model.probabilities, scores, difference, settings, seconds)


def _selection_counts(design: Design) -> dict[str, int]:
    names = design.data.schema.columns
    counts = Counter(dict.fromkeys(names, 0))
    counts.update(names[place] for plan in design.plans for place in plan.preprocessor.columns)
    return dict(counts.most_common())


def _fold_notes(cohort: "Cohort", design: Design) -> list[str]:
    notes, n_folds = [], design.options.folds
    for label, name in enumerate(cohort.classes):
        n_holding = len(np.unique(design.folds[0, cohort.labels == label]))
        if n_holding == 1:
            notes.append(
                f"Class {name} lies in one fold, so no model that was tested on it saw it."
            )
        elif n_holding < n_folds:
            notes.append(
                f"Class {name} is missing from {n_folds - n_holding} of {n_folds} test folds, "
                "where its scores could not be estimated."
            )
    return notes


def _versions() -> dict[str, str]:
    names = ("medfast", "numpy", "scipy", "pandas", "sklearn")
    found = {name.replace("sk", "scikit-"): import_module(name).__version__ for name in names}
    return found | {"python": platform.python_version()}
