"""A table as arrays, and a division of its rows."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from medfast.data.arrays import Codes, Floats, Rows
from medfast.data.divisions import Periods, Sites
from medfast.data.outcome import Outcome
from medfast.data.schema import Schema


@dataclass(frozen=True, eq=False)
class Dataset:
    """All that fitting needs, and all that a cluster is sent.

    Attributes
    ----------
    values
        Rows × features, as the schema encodes them.
    patients
        Rows with the same code stay on one side of every split. None if each row stands alone.
    sites, periods
        Where and when each row was seen, if the study is divided by that.
    """

    schema: Schema
    values: Floats
    outcome: Outcome
    patients: Codes | None = None
    sites: Sites | None = None
    periods: Periods | None = None

    def __len__(self) -> int:
        return len(self.outcome)

    def patients_of(self, rows: Rows) -> Codes | None:
        return None if self.patients is None else self.patients[rows]

    def patient_counts(self, rows: Rows) -> list[int]:
        """How many different patients each class has among these rows."""
        return patients_by_class(self.outcome, self.patients, rows)

    def count_patients(self, rows: Rows) -> int:
        return len(rows if self.patients is None else np.unique(self.patients[rows]))

    def apart_from(self, rows: Rows, others: Rows) -> Rows:
        """Those of `rows` whose patient has none of the `others`, which are different rows."""
        if self.patients is None:
            return rows
        return rows[~np.isin(self.patients[rows], self.patients[others])]


class Split(NamedTuple):
    """Rows to fit on and rows to test on. A row may be in neither."""

    train: Rows
    test: Rows


def patients_by_class(outcome: Outcome, patients: Codes | None, rows: Rows) -> list[int]:
    """How many different patients each class has among these rows."""
    labels, n_classes = outcome.labels[rows], outcome.n_classes
    if patients is not None:
        labels = np.unique(patients[rows].astype(np.intp) * n_classes + labels) % n_classes
    return np.bincount(labels, minlength=n_classes).tolist()
