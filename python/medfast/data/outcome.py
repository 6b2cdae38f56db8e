"""What is predicted."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from medfast.data.arrays import Codes, Floats, Rows


@dataclass(frozen=True, eq=False)
class Outcome:
    """Each row's class.

    Attributes
    ----------
    labels
        Each row's index in `classes`.
    positive
        The index of the class that means disease, if one does.
    """

    labels: Codes
    classes: list[str]
    positive: int | None = None

    def __len__(self) -> int:
        return len(self.labels)

    @property
    def n_classes(self) -> int:
        return len(self.classes)

    @property
    def strata(self) -> Codes:
        """The kinds of row that folds and samples spread evenly."""
        return self.labels

    @property
    def counts(self) -> Rows:
        """The number of rows in each class."""
        return np.bincount(self.labels, minlength=self.n_classes)

    def prevalence(self) -> Floats:
        """Each class's probability for a row of which nothing is known: the null model."""
        return self.counts / len(self)

    def take(self, rows: Rows) -> Self:
        """The outcome of these rows."""
        return replace(self, labels=self.labels[rows])
