"""From a study's options and cohort to its dataset, scheme and learners."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from medfast import _core
from medfast.data.dataset import Dataset
from medfast.data.schema import Schema
from medfast.errors import InputError
from medfast.models.checks import check_choice, check_int, check_real, check_threads
from medfast.options import CompareOptions, Models, Options, StudyOptions
from medfast.pipeline.catalogue import catalogue
from medfast.pipeline.learner import Blending, Learner
from medfast.pipeline.own_estimators import own_learner
from medfast.stats.metrics import METRICS
from medfast.stats.ranking import NULL_MODEL
from medfast.study.schemes import BySite, ByTime, KFold, Scheme
from medfast.tables.audit.cohort import Cohort
from medfast.tables.names import split

MAX_FOLDS = 1000
MAX_REPEATS = 100
#: The model that every comparison includes besides the null model.
REFERENCE_MODEL = "logistic"


def checked(options: Options) -> Options:
    """The options as plain values, if they are valid."""
    try:
        return replace(options, **_checked_values(options))  # type: ignore[arg-type]
    except ValueError as error:
        raise InputError(str(error)) from None


def check_against(options: StudyOptions, data: Dataset) -> None:
    """Refuse options that this table cannot serve."""
    n_columns, metric = len(data.schema.features), METRICS[options.metric]
    if options.select is not None and options.select > n_columns:
        raise InputError(f"cannot select {options.select} columns: there are {n_columns} features")
    if metric.needs_times and data.outcome.follow_up is None:
        raise InputError(f"ranking by {metric.name} needs follow-up: give --time and --horizon")
    needs = {
        "a wanted sensitivity": options.sensitivity is not None,
        "a threshold": options.threshold is not None,
        "a prevalence": isinstance(options, CompareOptions) and options.prevalence is not None,
        f"ranking by {metric.name}": metric.is_per_class,
    }
    for what, is_asked in needs.items():
        if is_asked and data.outcome.positive is None:
            classes = ", ".join(data.outcome.classes)
            raise InputError(f"{what} needs a positive class: give --positive one of {classes}")


def dataset_of(cohort: Cohort) -> Dataset:
    schema = Schema.of(cohort.features, cohort.notations)
    patients = None if cohort.groups is None else cohort.groups.astype(np.int32)
    values = schema.encode(cohort.features)
    return Dataset(schema, values, cohort.outcome, patients, cohort.sites, cohort.periods)


def thread_count(options: StudyOptions) -> int:
    return options.n_threads or _core.default_threads()


def scheme_of(options: StudyOptions, data: Dataset) -> Scheme:
    if data.sites is not None:
        return BySite(data.sites)
    if data.periods is not None:
        return ByTime(data.periods)
    return KFold(options.folds, options.repeats)


def learners_of(
    options: StudyOptions, only: str | None = None, has_times: bool = False
) -> list[Learner | Blending]:
    """The models of a study, or `only` one, with the null model and what a blend is made of."""
    known = catalogue(has_times)
    if only is None and options.models is None:
        return list(known.values())
    names, own = names_and_estimators(options.models)
    named = [REFERENCE_MODEL] * (REFERENCE_MODEL not in own) + names if only is None else [only]
    wanted = {NULL_MODEL, *named}
    for name in named:
        if not isinstance(name, str) or name not in catalogue(has_times=True):
            raise InputError(f"a model must be one of {', '.join(map(repr, known))}, not {name!r}")
        if (entry := known.get(name)) is None:
            raise InputError(f"{name} needs follow-up: give --time and --horizon")
        wanted.update(entry.members if isinstance(entry, Blending) else ())
    for name in own:
        if not isinstance(name, str) or not name.strip() or name in wanted:
            raise InputError(f"an estimator needs a name that no other model has, not {name!r}")
    entries = [entry for name, entry in known.items() if name in wanted]
    return entries + [own_learner(name, estimator) for name, estimator in own.items()]


def names_and_estimators(models: Models) -> tuple[list[str], dict[str, Any]]:
    """The option `models` as names from the catalogue, and the user's own estimators by name."""
    is_one = isinstance(models, str | Mapping) or hasattr(models, "fit")
    items: Iterable[Any] = models if isinstance(models, Iterable) and not is_one else [models]
    names: list[str] = []
    own: dict[str, Any] = {}
    for item in items:
        if isinstance(item, Mapping):
            own |= item
        elif hasattr(item, "fit"):
            raise InputError('an estimator needs a name: give models={"name": estimator}')
        else:
            names += split(item)
    return names, own


def _checked_values(options: StudyOptions) -> dict[str, object]:
    ranking_metrics = [name for name, metric in METRICS.items() if metric.direction]
    values: dict[str, object] = {
        "folds": check_int("folds", options.folds, 2, MAX_FOLDS),
        "repeats": check_int("repeats", options.repeats, 1, MAX_REPEATS),
        "seed": check_int("seed", options.seed, 0, 2**63 - 1),
        "metric": check_choice("metric", options.metric, ranking_metrics),
        "n_threads": check_threads(options.n_threads),
    }
    if isinstance(options.models, Iterator):  # which could be read only once
        values["models"] = list(options.models)
    if options.select is not None:
        values["select"] = check_int("select", options.select)
    if options.sensitivity is not None:
        values["sensitivity"] = check_real("sensitivity", options.sensitivity, 0, 1, "(]")
    if options.threshold is not None:
        values["threshold"] = check_real("the threshold", options.threshold, 0, 1, "()")
        if options.sensitivity is not None:
            raise ValueError("give --threshold, or --sensitivity to have one set, but not both")
    if options.time_limit is not None:
        values["time_limit"] = check_real("the time limit", options.time_limit, ends="(]")
    if isinstance(options, CompareOptions) and options.prevalence is not None:
        values["prevalence"] = check_real("prevalence", options.prevalence, 0, 1, "()")
    return values
