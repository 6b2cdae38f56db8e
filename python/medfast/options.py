"""Every option of a table or a study: its name, default and help, for Python and the command.

A field is a keyword in Python and, if it has help, a flag. This module imports nothing heavy,
because `medfast --help` reads it.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, fields
from typing import Any, TypeAlias, TypedDict, TypeVar

#: Several names or values: a list, or one text with commas between them.
Names: TypeAlias = str | float | Iterable[str | float] | None
#: Values that mean missing: `V` or `COL=V` as `Names`, or a mapping from columns to values.
Missing: TypeAlias = Names | Mapping[str, Names]
#: A data dictionary: a path, a frame, or a mapping from columns to their labels.
Labels: TypeAlias = Any
#: A column's name or, for a table in memory, the labels themselves.
Target: TypeAlias = str | int | Iterable[Any] | None
#: Names from the catalogue, a mapping from names to one's own estimators, or a list of both.
Models: TypeAlias = Names | Mapping[str, Any] | Iterable[str | Mapping[str, Any]]


@dataclass(frozen=True)
class Flag:
    """How the command takes an option. A `list` may be given several times."""

    metavar: str
    help: str
    type: type = str


def option(metavar: str, help: str, type: type = str, default: object = None) -> Any:
    """A field that is also a flag."""
    return field(default=default, metadata={"flag": Flag(metavar, help, type)})


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    """How to read a file, for training or for a saved model. `read_table` describes each."""

    missing: Missing = option("[COL=]V", "A value that means missing. Repeatable.", list)
    sheet: str | None = option("NAME", "The sheet of a workbook, or a member of a zip file.")
    encoding: str | None = option("NAME", "The text's encoding, as cp1250. Default: detected.")


@dataclass(frozen=True, kw_only=True)
class PredictOptions(ReadOptions):
    """How a saved model reads a new table. `Model.predict` describes each."""

    keep: Names = option("COL[,COL]", "Columns to copy, besides identifiers.", list)
    drop: Names = option("COL[,COL]", "Features to take as missing in every row.", list)
    extrapolate: bool = option("", "Go on though a column is outside its range.", bool, False)
    explain: bool = option("", "Add each column's contribution to the log-odds.", bool, False)


@dataclass(frozen=True)
class TableOptions(ReadOptions):
    """What to learn from a table. `inspect` describes each."""

    target: Target = option("COL", "The diagnosis. Default: last column.")
    positive: Names = option("V[,V]", "The labels that mean disease.", list)
    group: str | int | None = option("COL", "The patient, whose rows stay in one fold.")
    drop: Names = option("COL[,COL]", "Columns to leave out.", list)
    keep: Names = option("COL[,COL]", "Columns to use though they look like leaks.", list)
    time: str | int | None = option("COL", "The length of follow-up, which the target ended.")
    horizon: float | None = option("T", "Predict the event by this time.", float)
    censored: Names = option("V[,V]", "The labels that mean no event. Others compete.", list)
    site: str | int | None = option("COL", "The hospital: score each as a new site.")
    split_at: str | None = option("COL=VALUE", "Train on earlier rows and test on the rest.")
    categorical: Names = option("COL[,COL]", "Columns whose numbers are codes.", list)
    literal: Names = option("COL[,COL]", "Columns whose -9 or 999 is real, not missing.", list)
    labels: Labels = option("FILE", "Names, units and levels for reports.")


@dataclass(frozen=True)
class StudyOptions:
    """How to cross-validate. `compare` describes each."""

    models: Models = option("A[,B]", "Models beside majority and logistic. Default: all.", list)
    folds: int = option("N", "Folds of the cross-validation.", int, 5)
    repeats: int = option("N", "How often the folds are drawn.", int, 1)
    seed: int = option("N", "The seed of all that is random.", int, 0)
    metric: str = option("NAME", "Tune and rank by this metric, such as brier.", str, "auc")
    select: int | None = option("N", "Keep N columns, chosen in each training fold.", int)
    sensitivity: float | None = option("P", "Set a threshold for this sensitivity, as 0.9.", float)
    threshold: float | None = option("P", "Call a row positive from this probability.", float)
    baseline: Names = option("COL[,COL]", "Give the gain over a model on these alone.", list)
    time_limit: float | None = option("S", "Stop a model after this many seconds.", float)
    scheduler: str | None = option("ADDRESS", "Fit on this Dask scheduler's cluster.")
    n_threads: int | None = None


@dataclass(frozen=True)
class CompareOptions(StudyOptions):
    """What `compare` can say besides about the recommended model."""

    prevalence: float | None = option("P", "Give PPV and NPV at this prevalence, as 0.05.", float)
    subgroup: Names = option("COL[,COL]", "Score each level of these columns.", list)


Options = TypeVar("Options", bound=StudyOptions)


def split_options(
    kind: type[Options], target: Target, keywords: Mapping[str, Any], only: Any = None
) -> tuple[TableOptions, Options]:
    """A call's keywords: those about the table, and the rest as `kind`.

    A call that takes `only` some of them names its class of keywords.
    """
    if only and (unknown := keywords.keys() - only.__annotations__.keys()):
        raise TypeError(f"unexpected keyword argument {min(unknown)!r}")
    of_table = {option.name for option in fields(TableOptions)}
    table = TableOptions(target, **{k: v for k, v in keywords.items() if k in of_table})
    return table, kind(**{k: v for k, v in keywords.items() if k not in of_table})


# The same names as `**options`, for editors and type checkers.


class ReadKeywords(TypedDict, total=False):
    missing: Missing
    sheet: str | None
    encoding: str | None


class PredictKeywords(ReadKeywords, total=False):
    keep: Names
    drop: Names
    extrapolate: bool
    explain: bool


class TableKeywords(ReadKeywords, total=False):
    positive: Names
    group: str | int | None
    drop: Names
    keep: Names
    time: str | int | None
    horizon: float | None
    censored: Names
    site: str | int | None
    split_at: str | None
    categorical: Names
    literal: Names
    labels: Labels


class StudyKeywords(TableKeywords, total=False):
    models: Models
    folds: int
    repeats: int
    seed: int
    metric: str
    select: int | None
    sensitivity: float | None
    threshold: float | None
    baseline: Names
    time_limit: float | None
    scheduler: str | None
    n_threads: int | None


class CompareKeywords(StudyKeywords, total=False):
    prevalence: float | None
    subgroup: Names


class OutcomeKeywords(ReadKeywords, total=False):
    positive: Names
    group: str | int | None
    time: str | int | None
    horizon: float | None
    censored: Names
    seed: int
    threshold: float | None


class ValidateKeywords(OutcomeKeywords, total=False):
    site: str | int | None
    prevalence: float | None
    subgroup: Names


class UpdateKeywords(OutcomeKeywords, total=False):
    folds: int
    repeats: int
    sensitivity: float | None
