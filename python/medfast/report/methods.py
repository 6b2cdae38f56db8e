"""A study's methods, from what ran.

A scheme, an outcome, a learner, a kind of input and a finding each carry their own words. This
only decides which of them apply, and in what order.
"""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from medfast.data.dataset import Dataset
from medfast.pipeline.learner import Learner
from medfast.pipeline.transform import PREPARATION
from medfast.report import phrases
from medfast.stats.metrics import METRICS
from medfast.stats.ranking import NULL_MODEL
from medfast.study.results import ModelResult, StudyResult
from medfast.tables.audit.cohort import Cohort
from medfast.tables.wording import counted, listed

MAX_NAMES = 30
# A number or a word or two. Any other value that was called missing may be one patient's note.
_PLAIN_CODE = re.compile(r"-?\d{1,6}(\.\d+)?|[^\d\s]{1,15}( [^\d\s]{1,15})?")


class ModelLine(NamedTuple):
    """A model's row in the table of methods."""

    name: str
    title: str
    method: str
    tuning: str
    calibration: str


def data_text(result: StudyResult) -> str:
    """The outcome, and all that was done to the table before it was split."""
    cohort = result.cohort
    return _paragraph(
        _outcome(result),
        (f"We excluded {counted(n, 'row')} {why}." for n, why in cohort.exclusions),
        _missing_codes(cohort),
        _changes(cohort),
        _unused_columns(cohort),
        [f"The models could draw on {counted(cohort.features.shape[1], 'candidate predictor')}."],
    )


def fitting_text(result: StudyResult) -> str:
    """The steps that were learned in each training set."""
    models = [model for model in result.models.values() if model.name != NULL_MODEL]
    metric = METRICS[result.options.metric].title
    return _paragraph(
        _preparation(models, result.design.data),
        [
            f"The {counted(result.options.select, 'predictor')} with the highest mean of eight "
            "feature weightings were kept."
        ]
        if result.options.select
        else [],
        [f"The settings in the table were tuned by {metric} on inner splits of the training rows."]
        * any(any(model.settings) for model in models),
        [
            "Calibration was by Platt scaling, on training rows that were held out of a fit; the "
            "table says in which fits it was applied."
        ]
        * any(model.n_calibrated for model in models),
        ["Classes were not rebalanced.", _decisions(result)],
    )


def model_lines(result: StudyResult) -> list[ModelLine]:
    """Each model that finished, with what tuning and calibration did to it."""
    return [
        ModelLine(name, model.title, model.learner.method, _usual(model), _calibrated(model))
        for name, model in result.models.items()
    ]


def _paragraph(*parts: Iterable[str]) -> str:
    return " ".join(sentence for part in parts for sentence in part if sentence)


def _outcome(result: StudyResult) -> Iterator[str]:
    cohort = result.cohort
    name = cohort.codebook.title(cohort.target)
    if cohort.positive is None:
        yield f"The outcome was {name}, in {len(cohort.classes)} classes."
    else:
        yield f"The outcome was {name}, with “{result.class_name(cohort.positive)}” as positive."
    yield cohort.outcome.description


def _missing_codes(cohort: Cohort) -> Iterator[str]:
    columns: dict[tuple[str, ...], list[str]] = {}
    for name, codes in cohort.missing_codes.items():
        columns.setdefault(tuple(codes), []).append(cohort.codebook.name(name))
    for shared, names in columns.items():
        where = "every column" if len(names) >= len(cohort.columns) else listed(names, MAX_NAMES)
        shown = (f"“{code}”" if _PLAIN_CODE.fullmatch(code) else "stray text" for code in shared)
        values = listed([*dict.fromkeys(shown)], MAX_NAMES)
        yield f"We took {values} to mean missing in {where}."


def _changes(cohort: Cohort) -> Iterator[str]:
    columns: dict[str, list[str]] = {}
    for finding in cohort.findings:
        if finding.method:
            columns.setdefault(finding.method, []).extend(
                map(cohort.codebook.name, finding.columns)
            )
    for method, names in columns.items():
        yield f"{method} ({listed(names, MAX_NAMES)})." if names else f"{method}."


def _unused_columns(cohort: Cohort) -> Iterator[str]:
    by_reason: dict[str, list[str]] = {}
    for column in cohort.columns:
        if not column.used and column.name != cohort.target:
            why = column.evidence if column.role == "unused" else column.role
            by_reason.setdefault("empty" if column.kind == "empty" else why, []).append(
                cohort.codebook.name(column.name)
            )
    if by_reason:
        parts = [f"{listed(names, MAX_NAMES)} ({why})" for why, names in by_reason.items()]
        yield f"Not used as predictors: {'; '.join(parts)}."


def _preparation(models: list[ModelResult], data: Dataset) -> Iterator[str]:
    is_categorical = data.schema.is_categorical
    has = {"missing": np.isnan(data.values).any(), "numbers": not is_categorical.all()}
    has["categories"] = is_categorical.any()
    by_inputs: dict[str, list[str]] = {}
    for model in models:
        if isinstance(model.learner, Learner):
            steps = [words for of, words in PREPARATION[model.learner.inputs].items() if has[of]]
            by_inputs.setdefault("; ".join(steps), []).append(model.name)
    for words, names in by_inputs.items():
        yield f"For {listed(names, MAX_NAMES)}, {words}."


def _decisions(result: StudyResult) -> str:
    if (threshold := result.threshold) is None:
        return "A row was given its most probable class."
    how = "which was given to the analysis and not estimated by it"
    if threshold.sensitivity is not None:
        how = (
            "the median of the thresholds that each fit set, on its own training rows, for a "
            f"sensitivity of {phrases.score(threshold.sensitivity, 'sensitivity')}; a held-out "
            "row was judged by its own fit's threshold"
        )
    return (
        f"The recommended model calls a row positive from a probability of {threshold.value:.3g}, "
        f"{how}. In the comparison of models, a row was given its most probable class."
    )


def _usual(model: ModelResult) -> str:
    """The settings that tuning chose most often, if the model was tuned."""
    choices = Counter(
        ", ".join(
            f"{key} = {phrases.number(value) if isinstance(value, float) else value}"
            if value is not None
            else f"default {key}"
            for key, value in settings.items()
        )
        for settings in model.settings
    )
    [(choice, n_fits)] = choices.most_common(1)
    return choice and f"{choice} ({n_fits}\xa0of\xa0{len(model.settings)})"


def _calibrated(model: ModelResult) -> str:
    return f"{model.n_calibrated} of {len(model.settings)}" if model.n_calibrated else ""
