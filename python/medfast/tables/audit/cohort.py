"""What inspecting a table gives: the rows and columns to learn from, and each decision made."""

from dataclasses import asdict, dataclass, field
from typing import Any, Literal, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from medfast.data.codebook import Codebook
from medfast.data.divisions import Periods, Sites
from medfast.data.finding import Finding
from medfast.data.follow_up import FollowUp
from medfast.data.label_types import LabelType
from medfast.data.notation import Notation
from medfast.data.outcome import Outcome
from medfast.tables.audit.roles import Role

Kind: TypeAlias = Literal["numeric", "categorical", "date", "identifier", "text", "empty"]


@dataclass(frozen=True)
class Column:
    """One column of the table. `used` says whether it is a feature."""

    name: str
    kind: Kind
    missing: int
    used: bool
    low: float | None = None
    high: float | None = None
    #: The range or the categories, in words. Empty for identifiers, dates and free text.
    values: str = ""
    role: Role = "predictor"
    #: Why it has that role, in words that quote no cell.
    evidence: str = ""


@dataclass(frozen=True, eq=False, repr=False)
class Cohort:
    """A table that is ready for a study.

    Attributes
    ----------
    features : DataFrame
        The used columns, each float64 with NaN or a `category` of strings.
    labels : ndarray of int32
        Each row's place in `classes`.
    classes : list of str
    target : str
    positive : str or None
        The class that counts as the disease, where the user named it or there is no doubt.
    group : str or None
        The column that identifies the patient.
    groups : ndarray of int or None
        Rows with the same code must share a fold. The codes run from 0 without gaps.
    columns : list of Column
        Every column of the table, the target included, with its role and the evidence for it.
    findings : list of Finding
    frame : DataFrame
        Every column of the rows that have a target.
    label_type : str
        Whether the labels came as "text", "integer", "number" or "boolean".
    class_of : dict
        The class of each label in the target column. They differ where `positive` merged labels.
    missing_codes : dict
        The values that were taken as missing, by column.
    caveats : list of str
        What in the table limits the score, in short sentences that quote no cell.
    notations : dict
        How each column was written: its unit, decimal mark, labels and missing codes.
    header : list of str
        The names in the file, where a blood pressure is one column.
    sites, periods : optional
        Each row's site, or its side of `split_at`.
    follow_up : FollowUp or None
        With a horizon, each row's time and status. `labels` then say whether the event was seen
        by the horizon, and `outcome` says which rows that leaves unknown.
    codebook : Codebook
        The names, units and levels that reports show.
    """

    features: pd.DataFrame
    labels: NDArray[np.int32]
    classes: list[str]
    target: str
    positive: str | None
    group: str | None
    groups: NDArray[np.intp] | None
    columns: list[Column]
    findings: list[Finding]
    frame: pd.DataFrame
    label_type: LabelType = "text"
    class_of: dict[str, str] = field(default_factory=dict)
    missing_codes: dict[str, list[str]] = field(default_factory=dict)
    caveats: list[str] = field(default_factory=list)
    notations: dict[str, Notation] = field(default_factory=dict)
    header: list[str] = field(default_factory=list)
    sites: Sites | None = None
    periods: Periods | None = None
    follow_up: FollowUp | None = None
    codebook: Codebook = field(default_factory=Codebook)

    @property
    def outcome(self) -> Outcome:
        """What a study predicts."""
        if self.follow_up is not None:
            return Outcome.by_horizon(self.follow_up, self.classes)
        positive = None if self.positive is None else self.classes.index(self.positive)
        return Outcome(self.labels, self.classes, positive)

    @property
    def class_counts(self) -> dict[str, int]:
        """The number of rows in each class."""
        return dict(zip(self.classes, np.bincount(self.labels).tolist(), strict=True))

    @property
    def outcome_in_words(self) -> str:
        """The target, and the rows that are known to be in each class."""
        counts = zip(self.classes, self.outcome.counts, strict=True)
        classes = ", ".join(f"{name} ({count:,})" for name, count in counts)
        if self.follow_up is None:
            return f"{self.target}: {classes}"
        lost = f"censored earlier ({self.follow_up.is_lost.sum():,})"
        return f"{self.target} {self.follow_up.endpoint}: {classes}, {lost}"

    @property
    def exclusions(self) -> list[tuple[int, str]]:
        """How many of the table's rows were left out, and why."""
        return [finding.excluded for finding in self.findings if finding.excluded]

    def to_dict(self) -> dict[str, Any]:
        """What `medfast inspect --json` prints."""
        return {
            "rows": len(self.labels),
            "target": self.target,
            "classes": self.class_counts,
            "positive": self.positive,
            "group": self.group,
            "groups": None if self.groups is None else int(self.groups.max()) + 1,
            "columns": [vars(column).copy() for column in self.columns],
            "findings": [finding.to_dict() for finding in self.findings],
            "caveats": self.caveats,
            "labels": asdict(self.codebook)["legends"],
            "follow_up": self.follow_up and self.follow_up.to_dict(),
        }

    def __repr__(self) -> str:
        head = f"{len(self.labels):,} rows, {self.features.shape[1]:,} features"
        lines = [f"{head}, target {self.outcome_in_words}"]
        return "\n".join(lines + [f"- {finding.message}" for finding in self.findings])
