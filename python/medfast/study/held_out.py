"""Predictions for rows that their model did not see, scored whole or in parts."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Self

import numpy as np

from medfast.data.arrays import Rows
from medfast.data.dataset import Dataset
from medfast.data.disclosure import MIN_PATIENTS
from medfast.pipeline.pipeline import Cutoff, decide
from medfast.stats.bootstrap import Bootstrap
from medfast.stats.intervals import predictive_values
from medfast.stats.operating_point import OperatingPoint
from medfast.stats.predictions import Predictions
from medfast.stats.scores import Replicates, Scores
from medfast.study.cross_validation import Finished
from medfast.study.design import Design
from medfast.study.results import AtPrevalence, Subgroup, Threshold
from medfast.study.sites import AcrossSites, across_sites
from medfast.study.subgroups import Level
from medfast.tables.wording import counted


@dataclass(frozen=True, eq=False)
class HeldOut:
    """Each repeat's predictions for the `tested` rows, and how to replicate their metrics.

    `cutoffs` are the thresholds, one for each fit, by which the predictions were decided.
    """

    data: Dataset
    tested: Rows
    repeats: list[Predictions]
    replicate: Callable[[Sequence[Predictions], Bootstrap], Replicates]
    seed: int
    cutoffs: list[Cutoff] = field(default_factory=list)

    @classmethod
    def of(cls, design: Design, model: Finished, given: float | None, seed: int) -> Self:
        """A study's model, decided by the `given` threshold, or else by any of each fold."""
        cutoffs = model.thresholds
        if given is not None and design.outcome.positive is not None:
            cutoffs = [Cutoff(design.outcome.positive, given)] * len(design.folds)
        decisions = design.by_row(
            [
                decide(model.probabilities[fold.repeat, design.tested.searchsorted(fold.test)], cut)
                for fold, cut in zip(design.folds, cutoffs, strict=True)
            ]
        )
        parts = zip(model.probabilities, design.fold_numbers, decisions, strict=True)
        repeats = [Predictions(design.outcome, *repeat) for repeat in parts]
        used = [cutoff for cutoff in cutoffs if cutoff]
        return cls(design.data, design.tested, repeats, design.scheme.replicate, seed, used)

    def scores(self, indices: Rows | None = None) -> Scores:
        """Those of all tested rows, or of the rows at these `indices` among them."""
        indices = np.arange(len(self.tested)) if indices is None else indices
        patients = self.data.patients_of(self.tested[indices])
        bootstrap = Bootstrap.draw(patients, len(indices), self.seed)
        repeats = [predictions.take(indices) for predictions in self.repeats]
        return self.replicate(repeats, bootstrap).scores()

    def threshold(self, sensitivity: float | None) -> Threshold | None:
        """The scores at the thresholds, if there are any. They were set for this `sensitivity`."""
        if not self.cutoffs:
            return None
        per_fold, scores = [cutoff.value for cutoff in self.cutoffs], self.scores()
        point = OperatingPoint.of(scores, self.data.outcome.classes[self.cutoffs[0].positive])
        return Threshold(sensitivity, float(np.median(per_fold)), per_fold, scores, point)

    def subgroups(self, levels: Sequence[Level]) -> list[Subgroup]:
        """Those of the `levels` whose scores would not give away a patient's diagnosis."""
        found = []
        for level in levels:
            indices = np.flatnonzero(np.isin(self.tested, level.rows))
            if self.data.count_patients(self.tested[indices]) >= MIN_PATIENTS:
                found.append(self._subgroup(level, indices))
        return found

    def by_site(self) -> AcrossSites | None:
        if self.data.sites is None:
            return None
        return across_sites(self.repeats[0], self.data, self.data.sites, self.tested, self.seed)

    def _subgroup(self, level: Level, indices: Rows) -> Subgroup:
        outcome = self.repeats[0].outcome.take(indices)
        counts = outcome.counts.tolist()
        events = None if outcome.positive is None else counts[outcome.positive]
        by_class = self.data.patient_counts(self.tested[indices[outcome.known]])
        scores = self.scores(indices)
        return Subgroup(level.column, level.name, len(indices), events, counts, by_class, scores)


def withheld_subgroups(levels: Sequence[Level], shown: Sequence[Subgroup]) -> Iterator[str]:
    """A note, if some levels are not among those shown."""
    if n_withheld := len(levels) - len(shown):
        withheld = counted(n_withheld, "subgroup")
        yield f"Withheld for having fewer than {MIN_PATIENTS} patients: {withheld}."


def at_prevalence(prevalence: float | None, scores: Scores) -> AtPrevalence | None:
    """The predictive values that these scores give at another prevalence, if one is named."""
    if prevalence is None:
        return None
    rates = scores.metrics["sensitivity"], scores.metrics["specificity"]
    return AtPrevalence(prevalence, *predictive_values(*rates, prevalence))
