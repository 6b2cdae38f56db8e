"""How a study divides its rows."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from medfast.data.arrays import Rows
from medfast.data.dataset import Dataset, Split
from medfast.stats.sampling import Step, derive_seed, stratified_splits

INNER_FOLDS = 3


class Scheme(ABC):
    """The outer splits, on which models are scored, and the inner ones, on which they are tuned."""

    @abstractmethod
    def outer(self, data: Dataset, seed: int) -> list[list[Split]]:
        """The splits of each repeat. Each repeat tests the same rows, and each of them once."""

    def inner(self, data: Dataset, rows: Rows, seed: int) -> Iterator[Split]:
        """Splits of these training rows. There are none if they hold one patient."""
        patients = data.patients_of(rows)
        n_folds = min(INNER_FOLDS, len(rows if patients is None else np.unique(patients)))
        if n_folds > 1:
            for train, test in stratified_splits(
                data.outcome.strata[rows], patients, n_folds, seed
            ):
                yield Split(rows[train], rows[test])

    @property
    @abstractmethod
    def description(self) -> str:
        """The words that follow "We compared the models by" in the methods."""


@dataclass(frozen=True)
class KFold(Scheme):
    """Stratified folds that keep each patient whole."""

    n_folds: int
    n_repeats: int = 1

    def outer(self, data: Dataset, seed: int) -> list[list[Split]]:
        seeds = (derive_seed(seed, Step.FOLDS, repeat) for repeat in range(self.n_repeats))
        strata = data.outcome.strata
        return [list(stratified_splits(strata, data.patients, self.n_folds, s)) for s in seeds]

    @property
    def description(self) -> str:
        repeats = f", repeated {self.n_repeats} times" if self.n_repeats > 1 else ""
        return f"stratified {self.n_folds}-fold cross-validation{repeats}"
