"""Where a study's rows went, from the table as it was read to the classes that were scored."""

from collections.abc import Iterator

import numpy as np

from medfast.report.flow_diagram import Stage
from medfast.study.results import StudyResult
from medfast.tables.wording import counted

MAX_ENDS = 5
_SHORT = 8  # characters; a class such as “1” or “yes” does not speak for itself


def row_flow(result: StudyResult) -> tuple[list[Stage], list[Stage]]:
    """The stages of the flow diagram, and its ends."""
    cohort, design = result.cohort, result.design
    n_rows, n_tested = len(design.data), len(design.tested)
    excluded = [f"Excluded: {counted(n, 'row')} {why}" for n, why in cohort.exclusions]
    n_read = n_rows + sum(n for n, _ in cohort.exclusions)
    analysed = [
        counted(n_rows, "row") + (" analysed" if excluded else " in the table, all analysed")
    ]
    if cohort.groups is not None:
        kind = "distinct rows" if cohort.group is None else "patients"
        analysed.append(f"{cohort.groups.max() + 1:,} {kind}")
    if n_incomplete := int(np.isnan(design.data.values).any(axis=1).sum()):
        analysed.append(f"{n_incomplete:,} with a predictor missing")
    scored = [f"{counted(n_tested, 'row')} scored while held out", design.scheme.heading]
    n_used = len(np.unique(np.concatenate([design.tested, design.folds[0].training.rows])))
    rest = {
        "For training only": n_used - n_tested,
        "Neither trained on nor scored": n_rows - n_used,
    }
    untested = [f"{fate}: {counted(count, 'row')}" for fate, count in rest.items() if count]
    stages = [Stage([f"{counted(n_read, 'row')} in the table"])] * bool(excluded)
    stages += [Stage(analysed, excluded), Stage(scored, untested)]
    ends = [Stage([f"{counted(n, 'row')} ({n / n_tested:.1%})", name]) for name, n in _ends(result)]
    return stages, ends


def _ends(result: StudyResult) -> Iterator[tuple[str, int]]:
    outcome = result.design.outcome
    if outcome.follow_up and result.cohort.follow_up:
        found = outcome.follow_up.to_dict()
        yield f"Event {result.cohort.follow_up.endpoint}", found["events"]
        if found["competing_events"]:
            yield "Competing event", found["competing_events"]
        yield "No event by then", found["event_free"]
        yield "Censored earlier", found["censored_early"]
        return
    counts = outcome.counts
    n_named = len(counts) if len(counts) <= MAX_ENDS else MAX_ENDS - 1
    named = np.sort(np.argsort(-counts, kind="stable")[:n_named])
    for label in named:
        name = result.class_name(outcome.classes[label])
        yield f"Class “{name}”" if len(name) <= _SHORT else name, int(counts[label])
    if n_others := len(counts) - n_named:
        yield f"{n_others:,} other classes", int(counts.sum() - counts[named].sum())
