"""A model's predictions beside the truth, and the statistics that several metrics share."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from medfast.data.arrays import Codes, Floats, Rows
from medfast.data.outcome import Outcome
from medfast.stats.bootstrap import Bootstrap
from medfast.stats.miscalibration import slope_and_intercept


@dataclass(frozen=True, eq=False)
class Predictions:
    """Probabilities, rows × classes, for rows whose outcome was observed.

    Attributes
    ----------
    folds
        The fit that each row's probabilities came from.
    decisions
        The predicted classes, where those are not the most probable ones.
    """

    outcome: Outcome
    probabilities: Floats
    folds: Codes
    decisions: NDArray[np.integer] | None = None

    @cached_property
    def predicted(self) -> NDArray[np.integer]:
        return self.probabilities.argmax(axis=1) if self.decisions is None else self.decisions

    def take(self, rows: Rows) -> Self:
        """The predictions for these rows."""
        parts = self.probabilities[rows], self.folds[rows], self.predicted[rows]
        return type(self)(self.outcome.take(rows), *parts)

    def is_constant(self, values: NDArray[np.number]) -> bool:
        """Whether `values` say nothing about a row but its fold."""
        a_row = np.zeros(self.folds.max() + 1, np.intp)
        a_row[self.folds] = np.arange(len(self.folds))
        return bool((values == values.take(a_row[self.folds], axis=0)).all())


class Counts(NamedTuple):
    """Classes × replicates: the rows of a class, those predicted to be, and those that are both.

    Weighted rows are counted as the unweighted rows that they are worth.
    """

    actual: Floats
    predicted: Floats
    hits: Floats

    @property
    def total(self) -> Floats:
        return self.actual.sum(axis=0)

    @property
    def rejections(self) -> Floats:
        return self.total - self.actual - self.predicted + self.hits


@dataclass(frozen=True, eq=False)
class Resampled:
    """Predictions under a bootstrap: what a metric is computed from."""

    predictions: Predictions
    bootstrap: Bootstrap

    @property
    def outcome(self) -> Outcome:
        return self.predictions.outcome

    @property
    def n_rows(self) -> float:
        """How many unweighted rows these are worth."""
        return self.outcome.total_weight * self.outcome.efficiency

    def mean(self, values: Floats) -> Floats:
        """The weighted mean in each replicate, of a value that depends on each row's class."""
        return self.bootstrap.mean(values, self.outcome.weights)

    @cached_property
    def counts(self) -> Counts:
        outcome, predicted = self.outcome, self.predictions.predicted
        right = np.where(predicted == outcome.labels, predicted, outcome.n_classes)
        codings = [outcome.labels, predicted, right]
        counts = self.bootstrap.counts(codings, outcome.n_classes, outcome.weights)
        counts *= outcome.efficiency
        return Counts(*counts)

    @cached_property
    def calibration(self) -> Floats:
        """The slopes and the intercepts, each classes × replicates."""
        # A regression per resample would cost far more than all else, so each is one Newton step.
        outcome, bootstrap = self.outcome, self.bootstrap
        values, influences = [], []
        for label in [1] if outcome.n_classes == 2 else range(outcome.n_classes):
            risks = self.predictions.probabilities[:, label]
            fitted, influence = slope_and_intercept(risks, outcome.labels == label, outcome.weights)
            if self.predictions.is_constant(risks):
                fitted[0] = np.nan
            values.append(fitted)
            influences += bootstrap.by_cluster(influence)
        shifts = bootstrap.sums_of_clusters(influences)
        shifts = (shifts - shifts[:, :1]) * (len(outcome) / bootstrap.total)
        found = np.array(values)[..., None] + shifts.reshape(len(values), 2, -1)
        if outcome.n_classes == 2:  # the first class's log-odds are minus the second's
            found = np.array([found[0] * [[1], [-1]], found[0]])
        return found.swapaxes(0, 1)
