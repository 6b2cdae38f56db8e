"""What a model gains over the same kind of model on a few columns: current practice, say.

Both are fitted in the same folds and scored on the same resamples, so their errors are paired and
the gain's interval is far narrower than either score's.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from medfast.data.arrays import Floats
from medfast.data.dataset import Dataset
from medfast.errors import InputError
from medfast.options import StudyOptions
from medfast.pipeline.learner import Blending, Learner
from medfast.stats.bootstrap import Bootstrap, variance
from medfast.stats.intervals import Estimate, normal_interval
from medfast.stats.jackknife import WithoutSite, with_sites
from medfast.stats.metrics import METRICS, Metric
from medfast.stats.net_benefit import NET_BENEFIT, net_benefit_at
from medfast.stats.predictions import Predictions, Resampled
from medfast.stats.ranking import NULL_MODEL, Choice
from medfast.stats.scores import Scores, plain
from medfast.study.cross_validation import CrossValidation, Finished, cross_validate
from medfast.study.design import design_study
from medfast.study.executor import Executor
from medfast.study.protocol import REFERENCE_MODEL, dataset_of
from medfast.study.schemes import Scheme
from medfast.tables.audit.cohort import Cohort, Column
from medfast.tables.names import find_columns
from medfast.tables.wording import listed, quoted

_COMPARED = ("auc", "c_index", "brier")
_MANY_LEVELS = 10


@dataclass(frozen=True, eq=False)
class Baseline:
    """The recommended kind of model on these `columns` alone.

    Attributes
    ----------
    probabilities
        Repeats × tested rows × classes.
    gain
        By how much the recommended model is better, so that a lower Brier score is a positive
        gain. Those in AUC and Brier score are corrected for the choice of that model.
    threshold
        The probability at which net benefit is compared, if a class is positive.
    """

    columns: list[str]
    model: str
    probabilities: Floats
    scores: Scores
    gain: dict[str, Estimate]
    threshold: float | None

    def to_dict(self) -> dict[str, Any]:
        return {
            "columns": self.columns,
            "model": self.model,
            "metrics": plain(self.scores.metrics),
            "gain": plain(self.gain),
            "net_benefit_threshold": self.threshold,
        }

    def caveats(self) -> Iterator[str]:
        """The gain in AUC, for a conclusion."""
        gain, alone = self.gain["auc"], self.scores.metrics["auc"].value
        finding = "No gain is shown over"
        if gain.low > 0 or gain.high < 0:
            finding = f"The model does {'better' if gain.low > 0 else 'worse'} than"
        yield (
            f"{finding} {listed(self.columns, 6)} alone (AUC {alone:.3f}): the gain in AUC is "
            f"{gain.value:z.3f} (95% interval {gain.low:z.3f} to {gain.high:z.3f})."
        )


def baseline_dataset(cohort: Cohort, options: StudyOptions) -> Dataset | None:
    """The study's rows with the columns of `--baseline`, which may be dropped from the model."""
    if options.baseline is None:
        return None
    names: list[str] = []
    known = list(dict.fromkeys([*cohort.frame, *cohort.header]))
    for name in find_columns(options.baseline, known, "--baseline"):
        halves = [half for half, written in cohort.notations.items() if written.source == name]
        names += halves or [name]
    if not names:
        raise InputError("--baseline names no column")
    for column in cohort.columns:
        if column.name in names and not column.used:
            _check_unused(column, cohort)
    return dataset_of(replace(cohort, features=cohort.frame[list(dict.fromkeys(names))]))


def _check_unused(column: Column, cohort: Cohort) -> None:
    """Refuse a column that is left out of the model for any reason but the user's wish."""
    name, cells = quoted(column.name), cohort.frame[column.name]
    if column.role != "unused" or cells.nunique() < 2:
        why = f"{column.role}; {column.evidence}"
        raise InputError(f"--baseline: {name} cannot be a predictor ({why})")
    # A dropped column is not checked for typing errors, and one of those makes it categories.
    levels = cells.cat.categories if column.kind == "categorical" else []
    if len(levels) > _MANY_LEVELS and pd.to_numeric(levels, "coerce").notna().mean() > 0.75:
        raise InputError(
            f"--baseline: {name} has text among its numbers. Run without --drop to see where."
        )


def fit_baseline(
    data: Dataset,
    scheme: Scheme,
    learners: Sequence[Learner | Blending],
    recommended: str,
    options: StudyOptions,
    executor: Executor,
) -> tuple[str, CrossValidation]:
    """Cross-validate the recommended learner on the baseline's data. Its folds are the study's."""
    # The null model would be the same on any columns, and so would say nothing about these.
    name = recommended
    if name == NULL_MODEL and any(entry.name == REFERENCE_MODEL for entry in learners):
        name = REFERENCE_MODEL
    (chosen,) = (entry for entry in learners if entry.name == name)
    wanted = {NULL_MODEL, name, *(chosen.members if isinstance(chosen, Blending) else ())}
    options = replace(options, select=None)
    design = design_study(data, scheme, options, executor)
    needed = [entry for entry in learners if entry.name in wanted]
    return name, cross_validate(design, needed, options, executor)


def gains(
    study: CrossValidation, recommended: Choice, baseline: Finished, threshold: float | None
) -> dict[str, Estimate]:
    """How much better the recommended model is in each metric, paired by patient."""
    design, model = study.design, study.finished[recommended.name]
    jackknife = design.scheme.jackknife(design.fold_numbers[0])

    def paired(metric: Metric, bootstrap: Bootstrap) -> Floats:
        own, other = (
            [
                metric.measure(Resampled(Predictions(design.outcome, *repeat), bootstrap))[None]
                for repeat in zip(fits.probabilities, design.fold_numbers, strict=True)
            ]
            for fits in (model, baseline)
        )
        gaps = [a.values - b.values for a, b in zip(own, other, strict=True)]
        return metric.direction * np.mean(gaps, axis=0)

    expected, found = recommended.scores.metrics, {}
    metrics = [METRICS[name] for name in _COMPARED if name in expected]
    for metric in metrics if threshold is None else [*metrics, net_benefit_at(threshold)]:
        gaps = paired(metric, study.bootstrap)
        value, spread = float(gaps[0]), float(variance(gaps[study.bootstrap.drawn]))
        if design.scheme.is_cross_validation:
            spread *= _training_inflation(value, spread)
        if jackknife is not None:
            spread = with_sites(
                spread, WithoutSite.of(paired(metric, jackknife), jackknife, metric)
            )
        if metric.name != NET_BENEFIT:
            as_measured = model.replicates.metrics[metric.name, None].values[0]
            value += float(metric.direction * (expected[metric.name].value - as_measured))
        found[metric.name] = normal_interval(value, spread)
    return found


def _training_inflation(gain: float, spread: float) -> float:
    """The factor by which a cross-validated gain varies more than its resamples do.

    Where the other columns add nothing, the two models differ only by what training made of their
    noise, which resampling predictions cannot see. The constants are set by simulation.
    """
    signal = max(gain, 0) ** 2 / max(spread, 1e-24)
    return 1.3 + 1.2 / (1 + signal)
