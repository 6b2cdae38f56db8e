"""Choosing a model by cross-validation, and fitting it on all rows."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Unpack

import medfast
from medfast.comparison import Study
from medfast.deployment.file.storage import check_model_name
from medfast.deployment.model import Model
from medfast.errors import InputError
from medfast.files import HTML, check_output
from medfast.options import StudyKeywords, StudyOptions, Target, split_options
from medfast.report.export import check_export
from medfast.study.assessment import assess
from medfast.study.baseline import baseline_dataset
from medfast.study.cross_validation import Progress
from medfast.study.protocol import checked, dataset_of, learners_of, names_and_estimators, scheme_of
from medfast.study.run import run
from medfast.tables.audit.inspection import read_cohort
from medfast.tables.reading import Source

_CANNOT_SAVE = (
    "train cannot save your own estimator, since a model file holds no code. Score it with "
    "compare, and then fit and save it with scikit-learn's tools."
)


def train(
    data: Source | None = None,
    target: Target = None,
    *,
    model: str | None = None,
    output: str | os.PathLike[str] | None = None,
    report: str | os.PathLike[str] | None = None,
    export: str | os.PathLike[str] | None = None,
    progress: Progress | None = None,
    on_comparison: Callable[[Study], object] | None = None,
    **options: Unpack[StudyKeywords],
) -> Model:
    """Cross-validate a model, or choose among several, and fit it on all rows.

    Parameters
    ----------
    data, target, positive, group, drop, keep, missing, sheet
        As for `inspect`, which has further options.
    model : str, optional
        The model to train. By default the one that a comparison recommends, unless none is better
        than the majority class, which raises `InputError`.
    output : path, optional
        Where to save the model.
    report : path, optional
        Where to write the study's HTML report, which states the model in full.
    export : path, optional
        A folder for that report's figures as PDF and PNG, and the whole of it as a Word file.
    models, folds, repeats, seed, metric, select, time_limit, scheduler, n_threads, progress
        As for `compare`.
    site, split_at, baseline
        As for `compare`. They decide how the model is scored; it is still fitted on all rows.
    sensitivity : float, optional
        Give the model the threshold that `compare` sets for this sensitivity.
    threshold : float, optional
        Or give it this threshold: the probability from which a row is called positive.
    on_comparison : callable, optional
        Called with the `Study` of the cross-validation.

    Examples
    --------
    >>> train(model="logistic", sensitivity=0.98).threshold < 0.5
    True
    """
    table_options, study_options = split_options(StudyOptions, target, options)
    study_options = checked(study_options)
    if model is not None and study_options.models is not None:
        raise InputError("give --model to train one model, or --models to choose among several")
    if hasattr(model, "fit") or names_and_estimators(model or study_options.models)[1]:
        raise InputError(_CANNOT_SAVE)
    learners = learners_of(study_options, only=model, has_times=table_options.time is not None)
    check_output(output, data, table_options.labels)
    check_model_name(output)
    check_output(report, data, table_options.labels, suffixes=HTML)
    check_export(export)
    if report and output and Path(report).resolve() == Path(output).resolve():
        raise InputError("the report would overwrite the model")
    cohort = read_cohort(data, table_options, study_options.folds)
    dataset, baseline = dataset_of(cohort), baseline_dataset(cohort, study_options)
    scheme = scheme_of(study_options, dataset)
    ranked = run(
        dataset,
        scheme,
        learners,
        study_options,
        progress,
        named=model,
        refit=True,
        baseline=baseline,
    )
    study = Study(**vars(assess(cohort, ranked, study_options)))
    if on_comparison:
        on_comparison(study)
    if ranked.final is None:
        raise InputError(
            "no model is clearly better than the majority class, so none is chosen. "
            "Name one with --model to train it anyway."
        )
    trained = _as_model(study)
    if output is not None:
        trained.save(output)
    if report is not None:
        study.save_report(report)
    if export is not None:
        study.export(export)
    return trained


def _as_model(study: Study) -> Model:
    cohort, final = study.cohort, study.final_model
    pipeline = final.fit.pipeline
    times = [cohort.follow_up.endpoint.time] if cohort.follow_up else []
    return Model(
        pipeline=pipeline,
        name=study.recommended,
        title=study.models[study.recommended].title,
        settings=final.fit.settings,
        target=cohort.target,
        positive=cohort.positive,
        group=cohort.group,
        endpoint=None if cohort.follow_up is None else cohort.follow_up.endpoint,
        class_counts=cohort.class_counts,
        class_of=cohort.class_of,
        columns=final.columns,
        table_columns=cohort.header,
        identifiers=[column.name for column in cohort.columns if column.kind == "identifier"],
        codebook=cohort.codebook.of([cohort.target, *times, *pipeline.schema.names]),
        target_notation=cohort.notations[cohort.target],
        label_type=cohort.label_type,
        most_blanks=final.most_blanks,
        metrics=study.recommended_scores.metrics,
        operating_point=study.threshold.operating_point if study.threshold else None,
        sensitivity=study.options.sensitivity,
        recalibration=None,
        summary=final.summary,
        version=medfast.__version__,
    )
