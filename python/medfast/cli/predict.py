"""`medfast predict`."""

import sys
from typing import Annotated

import typer

import medfast
from medfast.cli import flags
from medfast.cli.output import printable

Absent = Annotated[
    list[str] | None,
    typer.Option("--drop", metavar="COL[,COL]", help="Features to take as missing in every row."),
]
Carried = Annotated[
    list[str] | None,
    typer.Option("--keep", metavar="COL[,COL]", help="Columns to copy, besides identifiers."),
]
Output = Annotated[
    str | None,
    typer.Option("--output", "-o", metavar="OUT.csv", help="Default: standard output."),
]


def predict(
    context: typer.Context,
    model: flags.ModelFile,
    file: flags.File,
    output: Output = None,
    keep: Carried = None,
    drop: Absent = None,
) -> None:
    """Write a prediction and probabilities for each row, as CSV."""
    from medfast.files import check_output

    output = None if output == "-" else output
    check_output(output, model)
    findings = medfast.load(model).predict_file(file, output, keep=keep, drop=drop, **context.obj)
    for finding in findings:
        print(printable(finding.message), file=sys.stderr)
