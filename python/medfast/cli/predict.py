"""`medfast predict`."""

import sys
from typing import Annotated

import typer

import medfast
from medfast.cli import flags
from medfast.tables.wording import printable

Output = Annotated[
    str | None,
    typer.Option(
        "--output",
        "-o",
        metavar="OUT.csv",
        help="A .csv, .tsv, .csv.gz or .parquet file. Default: standard output.",
    ),
]
Plot = Annotated[
    str | None,
    typer.Option(metavar="OUT.png", help="Draw the contributions, as a .png or .pdf file."),
]


def predict(
    context: typer.Context,
    model: flags.ModelFile,
    file: flags.File,
    output: Output = None,
    plot: Plot = None,
) -> None:
    """Write a prediction and probabilities for each row."""
    from medfast.files import check_output

    output = None if output == "-" else output
    check_output(output, model)
    check_output(plot, model)
    findings = medfast.load(model).predict_file(file, output, plot=plot, **context.obj)
    for finding in findings:
        print(printable(finding.message), file=sys.stderr)
