"""What is predicted: a class, or an event by a horizon."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from medfast.data.arrays import Codes, Floats, Rows
from medfast.data.follow_up import COMPETING, EVENT, FollowUp


@dataclass(frozen=True, eq=False)
class Outcome:
    """Each row's class, and how much that row counts.

    Attributes
    ----------
    labels
        Each row's index in `classes`. That of a row with no weight means nothing.
    positive
        The index of the class that means disease, if one does.
    weights
        None if all rows count alike. Every fit, mean and curve over `labels` must use them.
    follow_up
        What the labels and weights come from, if the outcome is an event `by_horizon`.
    """

    labels: Codes
    classes: list[str]
    positive: int | None = None
    weights: Floats | None = None
    follow_up: FollowUp | None = None

    @classmethod
    def by_horizon(cls, follow_up: FollowUp, classes: list[str]) -> Self:
        """Whether the event, which is the second of two `classes`, came by the horizon."""
        labels = (follow_up.status_at_horizon == EVENT).astype(np.int32)
        return cls(labels, classes, 1, follow_up.weights(), follow_up)

    def __len__(self) -> int:
        return len(self.labels)

    @property
    def n_classes(self) -> int:
        return len(self.classes)

    @cached_property
    def strata(self) -> Codes:
        """The kinds of row that folds and samples spread evenly."""
        if self.follow_up is None:
            return self.labels
        kinds = np.where(self.follow_up.is_lost, COMPETING + 1, self.follow_up.status_at_horizon)
        return kinds.astype(np.int32)

    @property
    def known(self) -> Rows:
        """The rows whose class is known."""
        return np.arange(len(self)) if self.weights is None else np.flatnonzero(self.weights)

    @property
    def counts(self) -> Rows:
        """The number of rows that are known to be in each class."""
        labels = self.labels if self.weights is None else self.labels[self.known]
        return np.bincount(labels, minlength=self.n_classes)

    @cached_property
    def efficiency(self) -> float:
        """What a unit of weight is worth in unweighted rows (Kish's effective sample size)."""
        if self.weights is None or not self.weights.any():
            return 1.0
        return float(self.weights.sum() / np.square(self.weights).sum())

    @property
    def description(self) -> str:
        """What a paper's methods must say of it besides its name."""
        if self.follow_up is None:
            return ""
        return (
            f"{self.follow_up.description} Each fit, with its tuning, learned the weights from its "
            "own training rows, and each score from the rows that it covers."
        )

    def prevalence(self) -> Floats:
        """Each class's probability for a row of which nothing is known: the null model."""
        return np.bincount(self.labels, self.weights, self.n_classes) / self.total_weight

    @property
    def total_weight(self) -> float:
        return len(self) if self.weights is None else self.weights.sum()

    def take(self, rows: Rows) -> Self:
        """The outcome of these rows. Censoring is learned again, from them alone."""
        if self.follow_up is not None:
            return self.by_horizon(self.follow_up.take(rows), self.classes)
        weights = None if self.weights is None else self.weights[rows]
        return replace(self, labels=self.labels[rows], weights=weights)

    def of_known(self) -> Self:
        """The `known` rows, whose weights keep their ratios and add up to what they are worth.

        A fit takes weights for counts of patients, and would otherwise be too sure of itself.
        """
        weights = None if self.weights is None else self.weights * self.efficiency
        return replace(self, weights=weights, follow_up=None).take(self.known)
