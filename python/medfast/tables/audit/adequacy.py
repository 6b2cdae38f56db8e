"""Whether a cohort has enough patients for the folds, and for its predictors."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Self

import pandas as pd

from medfast.data.finding import Finding
from medfast.stats.sample_size import CAUTIOUS_SHARE, SampleSize
from medfast.tables.audit.cohort import Cohort
from medfast.tables.wording import counted, listed


@dataclass(frozen=True)
class Adequacy:
    """A cohort beside Riley's criteria.

    Attributes
    ----------
    patients
        A patient's rows, or equal rows, count once.
    parameters
        One for each number, and for each category of a column but the first.
    label, prevalence
        The positive class or, with none, the smallest, and its share of the rows. With a horizon,
        that is the risk by then, and the criteria are those for the time to an event.
    """

    patients: int
    parameters: int
    label: str
    prevalence: float
    required: SampleSize

    @classmethod
    def of(cls, cohort: Cohort) -> Self:
        """By the cautious guess at how well the model will fit."""
        outcome, n_rows = cohort.outcome, len(cohort.labels)
        place = int(outcome.counts.argmin()) if outcome.positive is None else outcome.positive
        patients = n_rows if cohort.groups is None else int(cohort.groups.max()) + 1
        parameters = sum(
            max(len(kind.categories) - 1, 1) if isinstance(kind, pd.CategoricalDtype) else 1
            for kind in cohort.features.dtypes
        )
        prevalence = float(outcome.prevalence()[place])
        if outcome.follow_up is None:
            required = SampleSize.for_class(prevalence, parameters)
        else:
            required = SampleSize.for_follow_up(outcome.counts[place] / n_rows, parameters)
        return cls(patients, parameters, outcome.classes[place], prevalence, required)

    def at_auc(self, auc: float) -> SampleSize | None:
        """What a model with this AUC requires. None if it has too little skill to tell."""
        if not auc > 0.51 or self.required.overall_risk is None:
            return None
        return SampleSize.for_class(self.prevalence, self.parameters, min(auc, 0.999))

    def to_dict(self) -> dict[str, Any]:
        """Plain values for JSON."""
        facts = {name: getattr(self, name) for name in ("patients", "parameters", "prevalence")}
        return facts | {"class": self.label} | self.required.to_dict()


def too_few_events(cohort: Cohort, folds: int) -> Iterator[Finding]:
    """Classes that are too small for the folds, and a cohort that is for its predictors."""
    if tiny := [f"{name} ({n})" for name, n in cohort.class_counts.items() if n < folds]:
        message = f"Fewer rows than the {folds} folds, so some scores cannot be estimated"
        yield Finding("few-events", [], f"{message}: class {listed(tiny)}.")
    found = Adequacy.of(cohort)
    if found.patients < found.required.needed:
        message = (
            f"Riley's criteria ask for {found.required.needed:,} patients, and there are "
            f"{found.patients:,}, so models may overfit. That is for "
            f"{counted(found.parameters, 'parameter')}, {found.prevalence:.1%} in class "
            f"{found.label} and a cautious Nagelkerke R² of {CAUTIOUS_SHARE}."
        )
        if (strong := found.at_auc(0.85)) and strong.needed < found.required.needed:
            message += f" A model with an AUC of 0.85 needs {strong.needed:,}."
        yield Finding("few-events", [], message)
