"""What a study found, as plain data. A value that could not be estimated is NaN."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import pandas as pd

from medfast.data.arrays import Codes, Floats
from medfast.options import StudyOptions
from medfast.pipeline.fitting import Fit
from medfast.pipeline.learner import Blending, Learner
from medfast.pipeline.pipeline import Pipeline
from medfast.stats.intervals import Estimate
from medfast.stats.operating_point import OperatingPoint
from medfast.stats.ranking import NULL_MODEL
from medfast.stats.risk_groups import RiskGroup, risk_groups
from medfast.stats.scores import Scores
from medfast.study.baseline import Baseline
from medfast.study.design import Design
from medfast.study.importance import permutation_importance
from medfast.study.sites import AcrossSites
from medfast.study.verdict import Verdict
from medfast.tables.audit.cohort import Cohort

if TYPE_CHECKING:
    from medfast.study.final_model import FinalModel


@dataclass(frozen=True, eq=False)
class ModelResult:
    """A model that finished every fold.

    Attributes
    ----------
    probabilities
        Repeats × tested rows × classes, each row from the fit that did not see it.
    difference
        This model's ranking metric minus the best model's, paired by patient.
    settings
        The settings that tuning chose in each fold.
    seconds
        The time spent on the model, summed over its folds.
    learner, n_calibrated
        How it was fitted, and in how many folds its probabilities were then calibrated.
    """

    name: str
    title: str
    probabilities: Floats
    scores: Scores
    difference: Estimate
    settings: list[dict[str, Any]]
    seconds: float
    learner: Learner | Blending
    n_calibrated: int


@dataclass(frozen=True, eq=False)
class Threshold:
    """The recommended model when it calls a row positive from some probability.

    Attributes
    ----------
    sensitivity
        What the threshold was set to reach, or None if the threshold itself was given.
    value
        The median of `per_fold`, each of which was given or else learned from that fold's
        training rows. `train` saves the model with it.
    scores
        The held-out scores, each row judged by its own fold's threshold.
    operating_point
        The counts and likelihood ratios of those rows.
    """

    sensitivity: float | None
    value: float
    per_fold: list[float]
    scores: Scores
    operating_point: OperatingPoint

    def to_dict(self) -> dict[str, Any]:
        own = {name: getattr(self, name) for name in ("sensitivity", "value", "per_fold")}
        return own | self.scores.to_dict() | self.operating_point.to_dict()


@dataclass(frozen=True)
class AtPrevalence:
    """Predictive values where the positive class has this prevalence, at the threshold if any."""

    prevalence: float
    ppv: Estimate
    npv: Estimate

    def to_dict(self) -> dict[str, Any]:
        return vars(self) | {"ppv": self.ppv.to_dict(), "npv": self.npv.to_dict()}


@dataclass(frozen=True, eq=False)
class Subgroup:
    """The recommended model's held-out scores on one level of a column, at any threshold.

    `events` counts its positive rows, if a class is positive. `counts` and `patients` are the rows
    and the different patients that are known to be in each class.
    """

    column: str
    level: str
    rows: int
    events: int | None
    counts: list[int]
    patients: list[int]
    scores: Scores

    def to_dict(self) -> dict[str, Any]:
        return {
            name: x for name, x in vars(self).items() if name != "scores"
        } | self.scores.to_dict()


@dataclass(frozen=True, eq=False, repr=False)
class StudyResult:
    """Cross-validated models, ranked by `options.metric`.

    Attributes
    ----------
    design
        The dataset, the scheme and its folds.
    models
        The models that finished, best first. `majority` is always among them.
    unfinished
        Why each other model was skipped, failed or was stopped.
    best_scores
        The scores of choosing the best model, corrected for the choice.
    recommended, recommended_scores
        A readable model that is within a standard error of the best, or else the best; and the
        scores to expect from it, corrected for that rule if it `is_choice` among several. With
        a `threshold`, the scores that depend on decisions are those at the threshold.
    pipelines
        The recommended model as it was fitted in each fold of the first repeat.
    final_fit
        The same on all rows, if the study was run to train it.
    outcome, verdict
        The conclusion as a keyword, and in plain words.
    caveats
        What limits the score: a part of the conclusion, and safe to share.
    tied
        The models that cannot be told apart from the best.
    by_site
        With `site`, the recommended model's scores at each site, and pooled over them.
    baseline
        With `options.baseline`, the same kind of model on those columns alone, and the gain.
    selection
        With `options.select`, in how many training folds each column was chosen, most first.
    notes
        What could not be estimated.
    interrupted
        Whether Ctrl-C ended the run early.
    """

    cohort: Cohort
    options: StudyOptions
    design: Design
    models: dict[str, ModelResult]
    unfinished: dict[str, str]
    best: str
    best_scores: Scores
    recommended: str
    recommended_scores: Scores
    pipelines: list[Pipeline]
    final_fit: Fit | None
    is_choice: bool
    outcome: Verdict
    verdict: str
    caveats: list[str]
    tied: list[str]
    threshold: Threshold | None
    at_prevalence: AtPrevalence | None
    subgroups: list[Subgroup]
    by_site: AcrossSites | None
    baseline: Baseline | None
    selection: dict[str, int] | None
    notes: list[str]
    versions: dict[str, str]
    interrupted: bool

    @property
    def folds(self) -> Codes:
        """Repeats × tested rows: the fold in which each row was held out."""
        return self.design.fold_numbers

    def class_name(self, label: str) -> str:
        """What a report calls this class."""
        return self.cohort.codebook.level(self.cohort.target, label)

    @cached_property
    def risk_groups(self) -> list[RiskGroup]:
        """With a horizon, what became of rows to which the recommended model gave like risks."""
        design, held_out = self.design, self.models[self.recommended].probabilities[0]
        if self.recommended == NULL_MODEL:  # its risks tell nothing but the fold
            return []
        return risk_groups(
            design.outcome.follow_up, held_out, design.data.patients_of(design.tested)
        )

    @cached_property
    def importance(self) -> pd.DataFrame:
        """What the recommended model loses on held-out rows when a column is shuffled.

        The index is the column, the largest loss first. `importance` is the loss in the ranking
        metric, and `low` and `high` are its 95% interval.
        """
        return permutation_importance(self.design, self.pipelines, self.options)

    @cached_property
    def final_model(self) -> "FinalModel":
        """The recommended model on all rows, as `train` saves it. This makes its refits."""
        from medfast.study.final_model import final_model

        return final_model(
            self.design,
            self.recommended,
            {name: model.learner for name, model in self.models.items()},
            self.options,
            self.final_fit,
            self.threshold.value if self.threshold else None,
            lambda: self.importance,
        )
