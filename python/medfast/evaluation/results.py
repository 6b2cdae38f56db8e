"""What a comparison found, as plain data. A value that could not be estimated is NaN."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import pandas as pd

from medfast.data.arrays import Codes, Floats
from medfast.evaluation.importance import permutation_importance
from medfast.evaluation.intervals import Estimate
from medfast.evaluation.options import Options
from medfast.evaluation.preprocessing import Dataset
from medfast.evaluation.scoring import Scores
from medfast.evaluation.verdict import Outcome

if TYPE_CHECKING:
    from medfast.tables.audit.cohort import Cohort


@dataclass(frozen=True, eq=False)
class ModelResult:
    """A model that finished every fold.

    Attributes
    ----------
    probabilities
        Repeats × rows × classes, each row from the fit that did not see it.
    difference
        This model's ranking metric minus the best model's, paired by patient.
    settings
        The settings that tuning chose in each fold.
    seconds
        The time spent on the model, summed over its folds.
    """

    name: str
    probabilities: Floats
    scores: Scores
    difference: Estimate
    settings: list[dict[str, Any]]
    seconds: float


@dataclass(frozen=True, eq=False)
class Threshold:
    """The best model when it calls a row positive from a probability set for a sensitivity.

    Attributes
    ----------
    value
        The median of `per_fold`, each of which was learned from that fold's training rows.
    scores
        The held-out scores, each row judged by its own fold's threshold.
    """

    sensitivity: float
    value: float
    per_fold: list[float]
    scores: Scores


@dataclass(frozen=True)
class AtPrevalence:
    """Predictive values where the positive class has this prevalence, at the threshold if any."""

    prevalence: float
    ppv: Estimate
    npv: Estimate


@dataclass(frozen=True, eq=False)
class Subgroup:
    """The best model's held-out scores, at the threshold if any, on one level of a column."""

    column: str
    level: str
    rows: int
    scores: Scores


@dataclass(frozen=True, eq=False, repr=False)
class Comparison:
    """Cross-validated models, ranked by `options.metric`.

    Attributes
    ----------
    folds
        Repeats × rows: the fold in which each row was held out.
    models
        The models that finished, best first. `majority` is always among them.
    unfinished
        Why each other model was skipped, failed or was stopped.
    best_scores
        The scores of choosing the best model, corrected for the choice.
    outcome, verdict
        The conclusion as a keyword, and in plain words.
    tied
        The models that cannot be told apart from the best.
    selection
        With `options.select`, in how many training folds each column was chosen, most first.
    notes
        What could not be estimated.
    interrupted
        Whether Ctrl-C ended the run early.
    """

    cohort: "Cohort"
    options: Options
    folds: Codes
    models: dict[str, ModelResult]
    unfinished: dict[str, str]
    best: str
    best_scores: Scores
    outcome: Outcome
    verdict: str
    tied: list[str]
    threshold: Threshold | None
    at_prevalence: AtPrevalence | None
    subgroups: list[Subgroup]
    selection: dict[str, int] | None
    notes: list[str]
    versions: dict[str, str]
    interrupted: bool

    @cached_property
    def importance(self) -> pd.DataFrame:
        """What the best model loses on held-out rows when a column is shuffled, largest first.

        The index is the column. `importance` is the loss in the ranking metric, and `low` and
        `high` are its 95% interval. The first use fits the model again.
        """
        settings = self.models[self.best].settings
        return permutation_importance(Dataset.of(self.cohort), self.options, self.best, settings)
