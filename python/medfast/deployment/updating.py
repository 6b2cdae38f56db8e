"""Recalibrating a saved model to another site: a study whose columns are the model's logits."""

from dataclasses import replace
from typing import TypeVar

import numpy as np

from medfast.data.arrays import Floats
from medfast.data.dataset import Dataset
from medfast.data.disclosure import MIN_PATIENTS
from medfast.data.schema import Feature, Schema
from medfast.deployment.trained import Recalibration, TrainedModel
from medfast.deployment.validation import Validation
from medfast.errors import InputError
from medfast.options import StudyOptions
from medfast.pipeline.calibration import LEAST_SLOPE
from medfast.pipeline.pipeline import Cutoff
from medfast.pipeline.recalibration import RECALIBRATION, Recalibrated
from medfast.stats.metrics import METRICS
from medfast.stats.ranking import NULL_MODEL
from medfast.study.held_out import HeldOut
from medfast.study.protocol import learners_of
from medfast.study.run import run
from medfast.study.schemes import KFold
from medfast.tables.wording import counted, quoted

AnyModel = TypeVar("AnyModel", bound=TrainedModel)


def recalibrate(
    model: AnyModel, data: Dataset, before: Validation, options: StudyOptions
) -> AnyModel:
    """The model with new probabilities for these rows' site, and their cross-validated scores."""
    _check(model, data, before)
    if options.threshold is None and options.sensitivity is None:
        # A threshold is set again for what it was set for: a sensitivity, or else that risk.
        aim = model.sensitivity
        options = replace(options, sensitivity=aim, threshold=None if aim else model.threshold)
    pipeline, link = model.pipeline, model.pipeline.link
    logits = link.logits(pipeline.predictor.raw(pipeline.transform.apply(data.values)))
    learners = [*learners_of(options, only=NULL_MODEL), RECALIBRATION]
    scheme, name = KFold(options.folds, options.repeats), RECALIBRATION.name
    ranked = run(_of_logits(data, logits), scheme, learners, options, named=name, refit=True)
    fitted = ranked.final and ranked.final.pipeline.predictor
    assert isinstance(fitted, Recalibrated)
    if fitted.calibration.slope <= LEAST_SLOPE:
        raise InputError(
            f"the model does not rank these patients (AUC {before.scores.metrics['auc'].value:.2f})"
            ", and recalibration cannot mend that. Check --positive, or train a new model."
        )

    study = ranked.validation
    held_out = HeldOut.of(study.design, study.finished[name], options.threshold, options.seed)
    threshold = held_out.threshold(options.sensitivity)
    after = threshold.scores.metrics if threshold else ranked.ranking.recommended.scores.metrics
    if data.outcome.n_classes == 2:  # the order of the risks is as it was, and needed no folds
        unchanged = before.scores.metrics
        after = after | {n: unchanged[n] for n in after if METRICS[n].needs == "order"}
    positive = data.outcome.positive
    cutoff = Cutoff(positive, threshold.value) if threshold and positive is not None else None
    return replace(
        model,
        pipeline=replace(pipeline, link=link.then(fitted.calibration), threshold=cutoff),
        positive=before.positive,
        metrics=after,
        sensitivity=options.sensitivity,
        operating_point=threshold.operating_point if threshold else None,
        recalibration=Recalibration(len(data), fitted.calibration, before.scores.metrics),
    )


def _check(model: TrainedModel, data: Dataset, before: Validation) -> None:
    if any(finding.kind == "training-table" for finding in before.findings):
        raise InputError(
            "this seems to be the training table. The model has seen its rows, so recalibrating "
            "on them would make it overconfident."
        )
    if data.outcome.follow_up is not None and model.endpoint is None:
        raise InputError("--time: the model has no horizon. Train one with --time and --horizon.")
    for name, count in zip(model.classes, data.patient_counts(data.outcome.known), strict=True):
        if count < MIN_PATIENTS:
            raise InputError(
                f"recalibration needs at least {MIN_PATIENTS} patients of each class, and "
                f"{quoted(name)} has {counted(count, 'patient')}"
            )


def _of_logits(data: Dataset, logits: Floats) -> Dataset:
    schema = Schema([Feature(name, None) for name in data.outcome.classes])
    return Dataset(schema, np.ascontiguousarray(logits), data.outcome, data.patients)
