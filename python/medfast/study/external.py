"""What scoring a frozen model on another table found, as plain data."""

from dataclasses import dataclass, field

import numpy as np

from medfast.data.arrays import Codes, Floats
from medfast.data.finding import Finding
from medfast.data.follow_up import FollowUp
from medfast.stats.intervals import Estimate
from medfast.stats.risk_groups import RiskGroup
from medfast.stats.scores import Scores

LARGE_DIFFERENCE = 0.5  # standard deviations
LARGE_SHARE = 0.2  # of the rows, newly missing or outside the training values


@dataclass(frozen=True)
class ColumnShift:
    """How one feature differs from the training table. What is unknown is NaN.

    Attributes
    ----------
    training, current
        A short summary in each table, such as "54.4 (9.04)" for a mean and standard deviation.
        It is printed, so it must hold no rare category.
    difference
        The standardised difference: positive where a number has risen, never negative for
        categories.
    missing_training, missing_current
        The share of rows without a value.
    outside
        The share of rows beyond the training range, or with an unseen category.
    """

    column: str
    training: str
    current: str
    difference: float
    missing_training: float
    missing_current: float
    outside: float

    @property
    def size(self) -> float:
        """The worst of the three kinds of shift, on a scale where 1 is large."""
        newly_missing = self.missing_current - self.missing_training
        shares = np.array([newly_missing, self.outside]) / LARGE_SHARE
        return float(np.nanmax([0, abs(self.difference) / LARGE_DIFFERENCE, *shares]))


@dataclass(frozen=True, eq=False, repr=False)
class ValidationResult:
    """A saved model, scored on rows that it was not trained on.

    Attributes
    ----------
    model, title
        Its name, and the same in words.
    labels, probabilities
        Each row's place in `classes`, and rows × classes.
    expected
        The cross-validated metrics that the model carries; it may lack some or all.
    training_counts
        The training rows of each class.
    threshold
        The probability from which a row is called positive, if the model has one.
    follow_up, risk_groups
        With a horizon, each row's time and status, and what became of rows with like risks.
    """

    model: str
    title: str
    target: str
    classes: list[str]
    positive: str | None
    labels: Codes
    probabilities: Floats
    scores: Scores
    expected: dict[str, Estimate]
    training_counts: dict[str, int]
    shifts: list[ColumnShift]
    findings: list[Finding]
    threshold: float | None = None
    seed: int = 0
    follow_up: FollowUp | None = None
    risk_groups: list[RiskGroup] = field(default_factory=list)

    @property
    def weights(self) -> Floats | None:
        """Those that make up for censoring, which every use of `labels` needs."""
        return None if self.follow_up is None else self.follow_up.weights()
