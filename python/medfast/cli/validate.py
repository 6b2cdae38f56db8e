"""`medfast validate`."""

from typing import TYPE_CHECKING, Annotated

import typer

import medfast
from medfast.cli import flags
from medfast.cli.inspect import print_findings
from medfast.cli.output import print_json
from medfast.tables.wording import printable

if TYPE_CHECKING:
    from medfast.deployment.validation import Validation

Target = Annotated[
    str | None, typer.Option(metavar="COL", help="The diagnosis. Default: as in training.")
]
Absent = Annotated[
    list[str] | None,
    typer.Option("--drop", metavar="COL[,COL]", help="Features to take as missing in every row."),
]
Negative = Annotated[
    list[str] | None, typer.Option(metavar="V[,V]", help="The labels that mean no disease.")
]


def validate(
    context: typer.Context,
    model: flags.ModelFile,
    file: flags.File,
    target: Target = None,
    negative: Negative = None,
    drop: Absent = None,
    report: flags.Report = None,
    as_json: flags.Json = False,
) -> None:
    """Score a saved model on another table, with intervals and each column's shift."""
    from medfast.files import check_output

    check_output(report, model)
    result = medfast.load(model).validate(
        file, target, negative=negative, drop=drop, report=report, **context.obj
    )
    print_validation(result, report, as_json)


def print_validation(result: "Validation", report: str | None, as_json: bool) -> None:
    """Print what `validate` or `score` found."""
    if as_json:
        print_json(result.to_dict())
        return
    print(result)
    print_findings([finding for finding in result.findings if finding.kind != "unit-change"])
    if report is not None:
        print(f"\nThe report is in {printable(report)}")
