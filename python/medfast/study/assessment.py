"""From ranked models to a study's results: the recommended one at its threshold and by subgroup."""

import platform
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from importlib import import_module

import numpy as np

from medfast.data.dataset import Split
from medfast.options import CompareOptions, StudyOptions
from medfast.stats.intervals import Estimate
from medfast.stats.metrics import METRICS
from medfast.stats.scores import Scores
from medfast.study.baseline import Baseline, gains
from medfast.study.caveats import badly_calibrated, near_perfect, too_few_events
from medfast.study.design import Design
from medfast.study.held_out import HeldOut, at_prevalence, withheld_subgroups
from medfast.study.protocol import thread_count
from medfast.study.results import ModelResult, StudyResult, Threshold
from medfast.study.run import RankedModels
from medfast.study.subgroups import Level
from medfast.study.thread_limits import thread_limit
from medfast.study.verdict import conclude
from medfast.tables.audit.cohort import Cohort
from medfast.tables.audit.horizon import thin_follow_up


def assess(
    cohort: Cohort, ranked: RankedModels, options: StudyOptions, levels: Sequence[Level] = ()
) -> StudyResult:
    """All that a study says, with the scores of the subgroups that `levels` give."""
    validation, ranking = ranked.validation, ranked.ranking
    design, recommended = validation.design, ranking.recommended
    finished = validation.finished[recommended.name]
    held_out = HeldOut.of(design, finished, options.threshold, validation.bootstrap.seed)
    with thread_limit(thread_count(options)):
        threshold = held_out.threshold(options.sensitivity)
        subgroups = held_out.subgroups(levels)
        by_site, baseline = held_out.by_site(), _baseline(ranked, options, threshold)
    scores = _decided(recommended.scores, threshold.scores) if threshold else recommended.scores
    notes = _fold_notes(design) + (scores if threshold else finished.replicates.scores()).notes
    notes += _scheme_notes(ranked, options) + list(by_site.notes() if by_site else ())
    notes += withheld_subgroups(levels, subgroups)
    prevalence = options.prevalence if isinstance(options, CompareOptions) else None
    outcome, verdict = conclude(ranking, METRICS[options.metric])
    named = ((cohort.codebook.value(part.column, part.level), part.scores) for part in subgroups)
    known = design.tested[design.outcome.known]
    caveats = [
        *cohort.caveats,
        *too_few_events(cohort.classes, design.data.patient_counts(known)),
        *near_perfect(recommended.scores),
        *badly_calibrated("subgroups", named),
    ]
    if design.outcome.follow_up is not None and len(design.tested) < len(design.data):
        caveats += thin_follow_up(design.outcome.follow_up, "test row")
    caveats += [text for part in (by_site, baseline) if part for text in part.caveats()]
    return StudyResult(
        cohort=cohort,
        options=options,
        design=design,
        models={name: _result(name, ranked) for name in ranking.order},
        unfinished=validation.unfinished,
        best=ranking.best.name,
        best_scores=ranking.best.scores,
        recommended=recommended.name,
        recommended_scores=scores,
        pipelines=finished.pipelines,
        final_fit=ranked.final,
        is_choice=ranking.is_choice,
        outcome=outcome,
        verdict=verdict,
        caveats=caveats,
        tied=ranking.tied,
        threshold=threshold,
        at_prevalence=at_prevalence(prevalence, scores),
        subgroups=subgroups,
        by_site=by_site,
        baseline=baseline,
        selection=None if options.select is None else _selection_counts(design),
        notes=notes,
        versions=_versions(),
        interrupted=validation.interrupted,
    )


def _result(name: str, ranked: RankedModels) -> ModelResult:
    model = ranked.validation.finished[name]
    return ModelResult(
        name=name,
        title=model.learner.title,
        probabilities=model.probabilities,
        scores=model.replicates.scores(),
        difference=ranked.ranking.differences[name],
        settings=model.settings,
        seconds=model.seconds,
        learner=model.learner,
        n_calibrated=model.n_calibrated,
    )


def _baseline(
    ranked: RankedModels, options: StudyOptions, threshold: Threshold | None
) -> Baseline | None:
    if ranked.baseline is None or ranked.baseline[0] not in ranked.baseline[1].finished:
        return None
    name, alone = ranked.baseline
    model, outcome = alone.finished[name], alone.design.outcome
    scores, at = model.replicates.scores(), None
    held_out = HeldOut.of(alone.design, model, options.threshold, alone.bootstrap.seed)
    if decided := held_out.threshold(options.sensitivity):
        scores = decided.scores
    if outcome.positive is not None:
        # At the prevalence, treating everyone and treating no one are worth the same.
        at = threshold.value if threshold else float(outcome.prevalence()[outcome.positive])
        at = at if 0 < at < 1 else None
    gain = gains(ranked.validation, ranked.ranking.recommended, model, at)
    return Baseline(alone.design.data.schema.names, name, model.probabilities, scores, gain, at)


def _scheme_notes(ranked: RankedModels, options: StudyOptions) -> list[str]:
    design = ranked.validation.design
    splits = [Split(fold.training.rows, fold.test) for fold in design.first_repeat]
    notes = list(design.scheme.notes(design.data, splits))
    is_set = (options.folds, options.repeats) != (StudyOptions.folds, StudyOptions.repeats)
    if is_set and (design.data.sites or design.data.periods):
        notes.append("--folds and --repeats have no effect with --site or --split-at.")
    if ranked.baseline and (why := ranked.baseline[1].unfinished.get(ranked.baseline[0])):
        notes.append(f"The baseline could not be fitted: {why}.")
    return notes


def _decided(scores: Scores, at_threshold: Scores) -> Scores:
    """`scores`, but for those that depend on decisions."""

    def merged(own: dict[str, Estimate], other: dict[str, Estimate]) -> dict[str, Estimate]:
        return own | {name: other[name] for name in own if METRICS[name].needs == "decisions"}

    pairs = zip(scores.per_class.items(), at_threshold.per_class.values(), strict=True)
    return replace(
        at_threshold,
        metrics=merged(scores.metrics, at_threshold.metrics),
        per_class={name: merged(own, other) for (name, own), other in pairs},
    )


def _selection_counts(design: Design) -> dict[str, int]:
    names = design.data.schema.names
    counts = Counter(dict.fromkeys(names, 0))
    for fold in design.folds:
        counts.update(names[column] for column in fold.training.transform.columns)
    return dict(counts.most_common())


def _fold_notes(design: Design) -> list[str]:
    notes, n_folds = [], len(design.first_repeat)
    for label, name in enumerate(design.outcome.classes):
        n_holding = len(np.unique(design.fold_numbers[0, design.outcome.labels == label]))
        if n_holding == 1 and n_folds > 1:
            notes.append(
                f"Class {name} lies in one fold, so no model that was tested on it saw it."
            )
        elif n_holding < n_folds and design.data.sites is None:  # each site has its own note
            notes.append(
                f"Class {name} is missing from {n_folds - n_holding} of {n_folds} test folds, "
                "where its scores could not be estimated."
            )
    return notes


def _versions() -> dict[str, str]:
    names = ("medfast", "numpy", "scipy", "pandas", "sklearn")
    found = {name.replace("sk", "scikit-"): import_module(name).__version__ for name in names}
    return found | {"python": platform.python_version()}
