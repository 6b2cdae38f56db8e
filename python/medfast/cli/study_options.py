"""The options that `compare` and `train` share. Their values go to the Python calls as they are."""

from collections.abc import Callable
from inspect import Parameter, Signature, signature
from typing import Annotated, Any

import typer

from medfast.cli import table_options as table


def option(metavar: str, text: str) -> Any:
    return typer.Option(metavar=metavar, help=text)


Models = Annotated[
    list[str] | None, option("A[,B]", "Models beside majority and logistic. Default: all.")
]
Folds = Annotated[int, option("N", "Folds of the cross-validation.")]
Repeats = Annotated[int, option("N", "How often the folds are drawn.")]
Seed = Annotated[int, option("N", "The seed of all that is random.")]
Metric = Annotated[
    str,
    option(
        "NAME",
        "Tune and rank by auc, accuracy, balanced_accuracy, f1, brier, sensitivity or specificity.",
    ),
]
Select = Annotated[int | None, option("N", "Keep N columns, chosen in each training fold.")]
Sensitivity = Annotated[float | None, option("P", "Set a threshold for this sensitivity, as 0.9.")]
TimeLimit = Annotated[float | None, option("S", "Stop a model after this many seconds.")]
Report = Annotated[str | None, option("OUT.html", "Write the report.")]
Scheduler = Annotated[str | None, option("ADDRESS", "Fit on this Dask scheduler's cluster.")]


def _shared(
    target: table.Target = None,
    positive: table.Positive = None,
    group: table.Group = None,
    drop: table.Drop = None,
    keep: table.Keep = None,
    missing: table.Missing = None,
    sheet: table.Sheet = None,
    models: Models = None,
    folds: Folds = 5,
    repeats: Repeats = 1,
    seed: Seed = 0,
    metric: Metric = "auc",
    select: Select = None,
    sensitivity: Sensitivity = None,
    time_limit: TimeLimit = None,
    scheduler: Scheduler = None,
) -> None:
    """Only the signature is used."""


def with_study_options(command: Callable[..., None]) -> Callable[..., None]:
    """Have Typer fill a command's `**options`. Its help lists them before keyword-only ones."""
    own = signature(command).parameters.values()
    first = [item for item in own if item.kind is Parameter.POSITIONAL_OR_KEYWORD]
    last = [item for item in own if item.kind is Parameter.KEYWORD_ONLY]
    shared = signature(_shared).parameters.values()
    vars(command)["__signature__"] = Signature([*first, *shared, *last])
    return command
